import { createRandomId } from "../../util/random.ts";
import { type Effort, getDefaultEffort } from "../effort.ts";
import { SHORT_CALL_ID } from "../prompt.ts";
import type { AssistantPart, ToolSchema } from "../types.ts";
import { getGptVersion } from "../versions.ts";
import { toChatMessages } from "./chat-messages.ts";
import { type ChatUsage, type Choice, type Completion, createCompletionParser } from "./chat-response.ts";
import { getTtlFields } from "./claude.ts";
import type { ConnectionOptions, Protocol, ProviderReply, SendCall } from "./protocol.ts";

// The OpenAI-compatible chat completions API. The AI SDK package would drop `reasoning_details` and token ids.

const ROUTERS = ["openrouter", "litellm_proxy"];
/** These reject a tool call in the history without `reasoning_content`, even one that came from a demonstration. */
const REQUIRE_REASONING = ["deepseek", "moonshot"];
const REJECTS_MAX_TOKENS = /^(o\d|gpt-[5-9])/;
const FINISH_REASONS: Record<string, "length" | "content-filter"> = {
  length: "length",
  content_filter: "content-filter",
  refusal: "content-filter",
};

export const connect: Protocol = (connection) => {
  const { id, prefix, baseURL, apiKey, options, post } = connection;
  const url = new URL(String(baseURL));
  url.pathname = `${url.pathname.replace(/\/$/, "")}/chat/completions`;
  const fields = buildStaticFields(connection);
  const headers = {
    "content-type": "application/json",
    "user-agent": "tsugi",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...options.call.headers,
  };
  // Other servers cache implicitly, and some reject unknown fields.
  const needsCacheMarker = ROUTERS.includes(prefix) && id.includes("claude");
  const dialect = {
    requiresReasoning: REQUIRE_REASONING.includes(prefix),
    cacheMarker: needsCacheMarker ? { type: "ephemeral", ...getTtlFields(options) } : undefined,
  };
  const acceptsCacheKey = /^(openai|litellm_proxy)/.test(prefix) && getGptVersion(id) >= 5;
  const sendCall: SendCall = async ({ prompt, tools, conversationKey, signal }, onText) => {
    const toolFields = tools.length > 0 && { tools: tools.map(toChatTool) };
    const cacheFields = acceptsCacheKey && { prompt_cache_key: conversationKey };
    const sessionHeaders = prefix === "openrouter" && { "x-session-id": conversationKey };
    const body = JSON.stringify({
      ...toolFields,
      ...cacheFields,
      ...fields,
      messages: toChatMessages(prompt, dialect),
    });
    const parser = createCompletionParser(onText);
    await post(url, { headers: { ...sessionHeaders, ...headers }, body, signal }, parser.write);
    return toProviderReply(parser.end());
  };
  return Object.assign(sendCall, { historyRules: { callIdPattern: getCallIdPattern(connection) } });
};

function getCallIdPattern({ id, prefix }: ConnectionOptions): RegExp {
  if (/(mi[sx]|dev|code|magi|mini)s?tral/i.test(id)) return /^[a-zA-Z0-9]{9}$/;
  // Kimi reads the tool's name from the id, and LiteLLM stores Gemini's signature in it.
  const needsOwnIds = prefix === "moonshot" || /kimi|gemini/i.test(id);
  return needsOwnIds ? /./ : SHORT_CALL_ID;
}

function toChatTool({ name, description, parameters }: ToolSchema) {
  return { type: "function", function: { name, description, parameters } };
}

function buildStaticFields({ id, prefix, options }: ConnectionOptions) {
  const { call, extraBody } = options;
  return {
    model: id,
    [REJECTS_MAX_TOKENS.test(id) ? "max_completion_tokens" : "max_tokens"]: call.maxOutputTokens,
    temperature: call.temperature,
    top_p: call.topP,
    stop: call.stopSequences,
    stream: true,
    ...(extraBody.stream !== false && { stream_options: { include_usage: true } }),
    ...buildEffortFields(id, prefix, options.effort),
    ...extraBody,
  };
}

/** Only OpenRouter gets a default: with tools, several GPT models reject an effort in chat completions. */
function buildEffortFields(id: string, prefix: string, effort?: Effort) {
  if (prefix === "deepseek" && effort === "none") return { thinking: { type: "disabled" } };
  if (prefix !== "openrouter") return { reasoning_effort: effort };
  const resolvedEffort = effort ?? getDefaultEffort(id);
  return resolvedEffort && { reasoning: { effort: resolvedEffort } };
}

function toProviderReply({ choices, usage, prompt_token_ids }: Completion): ProviderReply {
  const choice = choices[0] as Choice;
  const { finish_reason: raw, message } = choice;
  const textParts = [message.content, message.refusal].flatMap((text) => (text ? { type: "text" as const, text } : []));
  const sampled = {
    promptTokenIds: prompt_token_ids ?? undefined,
    tokenIds: choice.token_ids,
    logprobs: choice.logprobs?.content,
  };
  return {
    parts: [...toReasoningParts(choice), ...textParts, ...toToolCalls(choice)],
    finishReason: { unified: message.refusal ? "content-filter" : (FINISH_REASONS[raw ?? ""] ?? "stop"), raw },
    finishDetail: message.refusal,
    ...parseUsage(usage ?? {}),
    sampled: Object.values(sampled).some(Boolean) ? sampled : undefined,
  };
}

function toReasoningParts({ message }: Choice): AssistantPart[] {
  const field = (["reasoning_content", "reasoning"] as const).find((name) => message[name]);
  const details = message.reasoning_details?.length ? message.reasoning_details : undefined;
  if (!field && !details) return [];
  return [{ type: "reasoning", text: (field && message[field]) ?? "", providerData: { chat: { field, details } } }];
}

function toToolCalls({ message }: Choice): AssistantPart[] {
  return (message.tool_calls ?? []).map(({ id = createRandomId(), function: functionCall, extra_content }) => {
    const thoughtSignature = extra_content?.google?.thought_signature;
    const signatureFields = thoughtSignature ? { providerData: { google: { thoughtSignature } } } : {};
    return {
      type: "tool-call",
      id,
      name: functionCall?.name ?? "",
      arguments: functionCall?.arguments ?? "",
      ...signatureFields,
    };
  });
}

function parseUsage(usage: ChatUsage): Pick<ProviderReply, "usage" | "billedCost"> {
  const { prompt_tokens: input, completion_tokens, total_tokens, prompt_tokens_details: details, cost } = usage;
  // With the user's provider key (BYOK), OpenRouter's `cost` is only its fee.
  const upstreamCost = (usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0;
  return {
    usage: {
      input,
      cacheRead: details?.cached_tokens ?? usage.cached_tokens,
      cacheWrite: details?.cache_write_tokens ?? usage.cache_creation_input_tokens,
      // xAI and Gemini count reasoning only in the total.
      output: Math.max(completion_tokens ?? 0, input && total_tokens ? total_tokens - input : 0),
    },
    billedCost: typeof cost === "number" && cost >= 0 ? cost + upstreamCost : undefined,
  };
}
