import type { JSONObject } from "@ai-sdk/provider";
import { toFetch } from "../transport.ts";
import { AWS_REGION_VARIABLES, getFirstValue } from "../variables.ts";
import { getMaxOutputTokens, getThinkingOptions, getTtlFields } from "./claude.ts";
import type { Protocol } from "./protocol.ts";
import { sendSdkCall } from "./stream.ts";

/** Other models reject a request that has a cache point. */
const SUPPORTS_CACHE = /claude-(?!3-(haiku|sonnet|opus|5-sonnet)|v2|instant)/;

export const connect: Protocol = async ({ id, baseURL, apiKey, post, options, env }) => {
  const { createAmazonBedrock } = await import("@ai-sdk/amazon-bedrock");
  const model = createAmazonBedrock({
    baseURL,
    apiKey,
    region: getFirstValue(AWS_REGION_VARIABLES, env),
    accessKeyId: env.AWS_ACCESS_KEY_ID,
    secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
    sessionToken: env.AWS_SESSION_TOKEN,
    fetch: toFetch(post),
  })(id);
  const isClaude = id.includes("claude");
  const { thinking, effort } = isClaude ? getThinkingOptions(id, options) : { effort: options.effort };
  const bedrock = {
    reasoningConfig: { ...thinking, maxReasoningEffort: effort },
    // The body is signed before it reaches our fetch, so extra fields cannot be added there.
    additionalModelRequestFields: options.extraBody as JSONObject,
  };
  const callOptions = {
    ...options.call,
    maxOutputTokens: options.call.maxOutputTokens ?? (isClaude ? getMaxOutputTokens(id) : undefined),
    providerOptions: { bedrock },
  };
  const cachePoint = SUPPORTS_CACHE.test(id) ? { type: "default", ...getTtlFields(options) } : undefined;
  return (call, onText) =>
    sendSdkCall(model, call, { ...callOptions, cacheMarker: { bedrock: { cachePoint } } }, onText);
};
