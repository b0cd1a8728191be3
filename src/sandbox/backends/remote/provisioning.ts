import { setTimeout as sleep } from "node:timers/promises";
import { getErrorMessage, UsageError } from "../../../util/errors.ts";
import { type BashStream, SandboxError } from "../../backend.ts";

const MAX_POLL_DELAY_MS = 5000;
const MAX_REASON_QUERIES = 6;

export type Readiness<T> = { ready: T } | { waitingFor: string };

/** Calls `check` at increasing intervals until it is ready. Throws after `seconds`. */
export async function pollUntilReady<T>(check: () => Promise<Readiness<T>>, seconds: number, signal: AbortSignal) {
  const startTime = performance.now();
  for (;;) {
    const result = await check();
    if ("ready" in result) return result.ready;
    const elapsedMs = performance.now() - startTime;
    if (elapsedMs > seconds * 1000) throw createTimeoutError(seconds, `: ${result.waitingFor}`);
    await sleep(Math.min(MAX_POLL_DELAY_MS, 250 + elapsedMs / 4), undefined, { signal });
  }
}

export function createProvisionTimeout(seconds: number): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(createTimeoutError(seconds, ".")), seconds * 1000).unref();
  return controller.signal;
}

const createTimeoutError = (seconds: number, suffix: string) =>
  new SandboxError(`The sandbox was not ready in ${seconds} s (env.deployment.provision_timeout)${suffix}`);

/** Rejects when `signal` aborts, for an SDK call that accepts no signal. */
export function raceWithAbort<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}

/** If `stream` closes unexpectedly, adds the cause from `queryReason`, such as an eviction or a deadline. */
export function addCloseReason(stream: BashStream, queryReason: () => Promise<string | undefined>): BashStream {
  let isCloseRequested = false;
  const closed = stream.closed.then(async (reason) => {
    // The service updates its status shortly after the stream closes.
    for (let count = 0; count < MAX_REASON_QUERIES && !isCloseRequested; count++) {
      const cause = await queryReason().catch(getErrorMessage);
      if (cause) return `${cause} (${reason})`;
      await sleep(1000);
    }
    return reason;
  });
  function close(): Promise<void> {
    isCloseRequested = true;
    return stream.close();
  }
  return { ...stream, closed, close };
}

/** If `start` rejects, calls `dispose` and wraps unexpected errors in a `SandboxError` prefixed with `service`. */
export async function provisionWithCleanup<T>(service: string, dispose: () => Promise<void>, start: () => Promise<T>) {
  try {
    return await start();
  } catch (error) {
    await dispose();
    const isExpected = error instanceof SandboxError || error instanceof UsageError;
    if (isExpected || (error as Error).name === "AbortError") throw error;
    throw new SandboxError(`${service}: ${getErrorMessage(error)}`, { cause: error });
  }
}
