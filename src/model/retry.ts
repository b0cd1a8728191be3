import { setTimeout as sleep } from "node:timers/promises";
import type { RequestSender } from "./client.ts";
import type { Endpoint } from "./endpoint.ts";
import { type CallErrorKind, toCallError } from "./failure.ts";
import type { ModelSettings } from "./settings.ts";
import type { Model } from "./types.ts";

/** Shared between workers, so that a rate limit on one delays all. */
export interface Backoff {
  /** Blocks `wait` calls for `service` for the next `ms`. */
  block(service: string, ms: number): void;
  wait(service: string, signal: AbortSignal): Promise<void>;
}

/** Without jitter, all waiters would hit the rate limit again together. */
const JITTER_RATIO = 0.25;

export function createBackoff(): Backoff {
  const blockedUntil = new Map<string, number>();
  const getRemainingMs = (service: string) => (blockedUntil.get(service) ?? 0) - performance.now();
  return {
    block(service, ms) {
      if (ms > getRemainingMs(service)) blockedUntil.set(service, performance.now() + ms);
    },
    async wait(service, signal) {
      for (let ms = getRemainingMs(service); ms > 0; ms = getRemainingMs(service)) {
        await sleep(ms * (1 + JITTER_RATIO * Math.random()), undefined, { signal });
      }
    },
  };
}

interface RetryOptions {
  endpoint: Endpoint;
  settings: ModelSettings;
  backoff: Backoff;
  onRetry(text: string): void;
}

export const LOW_RETRY_LIMIT = 2;
/** A longer Retry-After is an exhausted daily quota, so the call fails instead. */
const MAX_RETRY_AFTER_MS = 15 * 60_000;

export function withRetries(send: RequestSender, options: RetryOptions): Model["complete"] {
  const { endpoint, settings, backoff, onRetry } = options;
  const keyCount = endpoint.keys.length || 1;
  // A run keeps its key as long as possible, because prompt caches are not shared between accounts.
  let keyIndex = Math.floor(Math.random() * keyCount);
  let hasResponded = false;
  // A server that has never responded suggests a wrong URL, and each stall has already taken `idle_timeout`.
  // A malformed generation is billed.
  const hasLowRetryLimit = (kind: CallErrorKind) =>
    kind === "stalled" || kind === "malformed-generation" || (kind === "unreachable" && !hasResponded);

  return async (request, signal, onDelta) => {
    if (!settings.choose_api_key_by_thread) keyIndex = (keyIndex + 1) % keyCount;
    let failedAttemptsCost = 0;
    for (let failureCount = 0, lowLimitCount = 0, rejectedKeyCount = 0; ; ) {
      const service = `${endpoint.baseURL} ${endpoint.name} ${keyIndex}`;
      await backoff.wait(service, signal);
      if (settings.delay) await sleep(settings.delay * 1000, undefined, { signal });
      try {
        const reply = await send(request, keyIndex, signal, onDelta);
        hasResponded = true;
        return { ...reply, cost: reply.cost === null ? null : reply.cost + failedAttemptsCost };
      } catch (error) {
        signal.throwIfAborted();
        const { kind, message, retryAfterMs = 0, cost = 0 } = toCallError(error);
        failedAttemptsCost += cost;
        if (kind === "busy" || kind === "unauthorized") keyIndex = (keyIndex + 1) % keyCount;
        if (kind === "unauthorized" && ++rejectedKeyCount < keyCount) continue;
        if (kind === "stale-reasoning") return { failure: "rejected", message };
        if (kind === "unauthorized" || kind === "rejected" || kind === "context-overflow") {
          return { failure: kind, message };
        }
        if (retryAfterMs > MAX_RETRY_AFTER_MS) {
          const minutes = Math.round(retryAfterMs / 60_000);
          return { failure: "unavailable", message: `${message} (Retry-After: ${minutes} min)` };
        }
        if (++failureCount > settings.retry.retries || (hasLowRetryLimit(kind) && ++lowLimitCount > LOW_RETRY_LIMIT)) {
          return { failure: "unavailable", message };
        }
        const waitMs = Math.max(retryAfterMs, getJitteredWaitMs(failureCount, settings.retry));
        if (kind === "busy") backoff.block(service, waitMs);
        onRetry(`${message}; retry ${failureCount} in ${(waitMs / 1000).toFixed(1)} s`);
        if (kind !== "busy") await sleep(waitMs, undefined, { signal });
      }
    }
  };
}

function getJitteredWaitMs(failureCount: number, { min_wait, max_wait }: ModelSettings["retry"]): number {
  const maxSeconds = Math.min(max_wait, min_wait * 2 ** Math.min(failureCount, 30));
  const minSeconds = Math.max(min_wait, maxSeconds / 2);
  return 1000 * (minSeconds + (maxSeconds - minSeconds) * Math.random());
}
