import { SHORT_CALL_ID } from "../prompt.ts";
import { toFetch } from "../transport.ts";
import type { Protocol, SendCall } from "./protocol.ts";
import { createResponsesSender } from "./responses.ts";
import { sendSdkCall } from "./stream.ts";

/** A dated `api_version` selects the deployment's chat completions; otherwise Responses on the v1 API. */
export const connect: Protocol = async (connection) => {
  const { id, apiKey, post, options, env, apiVersion = env.AZURE_API_VERSION ?? "" } = connection;
  const { createAzure } = await import("@ai-sdk/azure");
  const rootUrl = `${connection.baseURL?.replace(/\/openai(\/v1)?$/, "")}/openai`;
  if (!/^\d{4}-/.test(apiVersion)) {
    const baseURL = `${rootUrl}/v1`;
    return createResponsesSender((fetch) => createAzure({ apiKey, baseURL, fetch }).responses(id), connection);
  }
  const fetch = toFetch(post, options.extraBody);
  const model = createAzure({ apiKey, fetch, baseURL: rootUrl, apiVersion, useDeploymentBasedUrls: true }).chat(id);
  const callOptions = { ...options.call, providerOptions: { openai: { reasoningEffort: options.effort } } };
  const sendCall: SendCall = (call, onText) => sendSdkCall(model, call, callOptions, onText);
  return Object.assign(sendCall, { historyRules: { callIdPattern: SHORT_CALL_ID } });
};
