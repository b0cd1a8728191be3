import { setMaxListeners } from "node:events";
import { createRequestSender } from "./client.ts";
import { resolveEndpoint } from "./endpoint.ts";
import { collectModelSecrets } from "./keys.ts";
import { type Backoff, createBackoff, LOW_RETRY_LIMIT, withRetries } from "./retry.ts";
import { type ModelSettings, NON_INHERITED_SETTINGS } from "./settings.ts";
import type { Env, Model } from "./types.ts";

export { type Backoff, createBackoff } from "./retry.ts";

interface ModelOptions {
  env: Env;
  backoff?: Backoff;
  /** Receives a one-line notice of each retry or fallback. */
  onRetry?(text: string): void;
}

/** Throws a UsageError for invalid settings, and starts loading the provider's package. */
export function createModel(settings: ModelSettings, options: ModelOptions): Model {
  const { env, backoff = createBackoff() } = options;
  // Servers echo rejected API keys in error messages.
  const redact = (text: string) =>
    collectModelSecrets(settings, env).reduce((rest, key) => rest.replaceAll(key, "[key]"), text);
  const onRetry = (text: string) => options.onRetry?.(redact(text));
  const openModel = (entry: ModelSettings): Model => {
    const endpoint = resolveEndpoint(entry, env);
    const send = createRequestSender(endpoint, entry, env);
    return { name: endpoint.name, complete: withRetries(send, { endpoint, settings: entry, backoff, onRetry }) };
  };
  const [primary, ...fallbacks] = buildFallbackChain(settings).map(openModel) as [Model, ...Model[]];
  return {
    name: primary.name,
    async complete(request, signal, onDelta) {
      // Every worker of a batch may be listening to this one signal.
      setMaxListeners(0, signal);
      const result = await primary.complete(request, signal, onDelta);
      if (!("failure" in result)) return result;
      let { message } = result;
      for (const { name, complete } of fallbacks) {
        onRetry(`${message}; trying ${name}`);
        const fallbackResult = await complete(request, signal, onDelta);
        if (!("failure" in fallbackResult)) return { ...fallbackResult, fallback: name };
        message += `; ${name}: ${fallbackResult.message}`;
      }
      // The caller acts on the primary model's failure kind: a fallback's error must not hide a context overflow.
      return { failure: result.failure, message: redact(message) };
    },
  };
}

/** The model and its fallbacks, in order. All but the last are limited to `LOW_RETRY_LIMIT`. */
function buildFallbackChain(settings: ModelSettings): ModelSettings[] {
  const fallbacks = settings.fallbacks.map((fallback) => {
    const { model, ...endpoint } = typeof fallback === "string" ? { model: fallback } : fallback;
    return { ...settings, ...NON_INHERITED_SETTINGS, ...endpoint, name: model };
  });
  const retry = { ...settings.retry, retries: Math.min(settings.retry.retries, LOW_RETRY_LIMIT) };
  return [settings, ...fallbacks].map((entry, index) => (index < fallbacks.length ? { ...entry, retry } : entry));
}
