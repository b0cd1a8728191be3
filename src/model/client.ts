import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { loadHttpModule } from "../util/http.ts";
import type { Endpoint } from "./endpoint.ts";
import { CallError, type CallErrorKind, toCallError, toSingleLine } from "./failure.ts";
import { createOfflineReply } from "./offline.ts";
import { createPricer } from "./prices.ts";
import { toTurns } from "./prompt.ts";
import type { ProviderReply, SendCall } from "./protocols/protocol.ts";
import { HistoryRepair } from "./repair.ts";
import { resolveRequestOptions } from "./request-options.ts";
import type { ModelSettings } from "./settings.ts";
import { createPost } from "./transport.ts";
import type { Delta, Env, ModelRequest, Reply } from "./types.ts";
import { estimateInputTokens, resolveUsage } from "./usage.ts";

/** Makes one attempt with `endpoint.keys[keyIndex]`, and throws if it fails. */
export type RequestSender = ReturnType<typeof createRequestSender>;

/** Finish reasons that report a failure under HTTP 200. */
const ERROR_KIND_BY_FINISH_REASON = new Map<string | undefined, CallErrorKind>([
  ["model_context_window_exceeded", "context-overflow"],
  ["error", "transient"],
  ["abort", "transient"],
  ["network_error", "transient"],
  ["insufficient_system_resource", "transient"],
  ["MALFORMED_FUNCTION_CALL", "malformed-generation"],
  ["MALFORMED_RESPONSE", "malformed-generation"],
  ["OTHER", "malformed-generation"],
  ["malformed_model_output", "malformed-generation"],
  ["malformed_tool_use", "malformed-generation"],
  ["MISSING_THOUGHT_SIGNATURE", "rejected"],
  ["UNEXPECTED_TOOL_CALL", "rejected"],
  ["TOO_MANY_TOOL_CALLS", "rejected"],
]);
/** The fraction of the context window at which the provider is asked to shorten the prompt. */
const MANAGED_CONTEXT_FRACTION = 0.7;
const ZERO_USAGE = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };

export function createRequestSender(endpoint: Endpoint, settings: ModelSettings, env: Env) {
  const calculatePrice = createPricer(endpoint, settings);
  const connections = connectPerKey(endpoint, settings, env);
  // The first attempt reports a failure to load.
  connections.catch(() => {});
  const repairsByConversation = new Map<string, HistoryRepair>();
  return async (request: ModelRequest, keyIndex: number, signal: AbortSignal, onDelta?: (delta: Delta) => void) => {
    if (settings.max_input_tokens && estimateInputTokens(request) > settings.max_input_tokens) {
      throw new CallError("context-overflow", `The prompt exceeds max_input_tokens (${settings.max_input_tokens})`);
    }
    const sendCall = (await connections)[keyIndex] as SendCall;

    const { contextWindow } = request.manageContext ? await calculatePrice(ZERO_USAGE) : {};
    const contextThreshold = contextWindow && Math.round(contextWindow * MANAGED_CONTEXT_FRACTION);
    const call = { tools: request.tools, conversationKey: getConversationKey(request), contextThreshold, signal };
    const repair = repairsByConversation.get(call.conversationKey) ?? new HistoryRepair();

    async function toReply(reply: ProviderReply): Promise<Reply> {
      const { billedCost, sampled, contextManaged } = reply;
      const counts = resolveUsage(reply, request);
      const price = await calculatePrice(counts.usage, billedCost);
      const finish = toFinish(reply, price.cost);
      const parts = reply.parts.filter(({ type }) => finish.finish !== "refusal" || type !== "tool-call");
      return {
        parts,
        ...finish,
        ...counts,
        ...price,
        ...(sampled && { sampled }),
        ...(contextManaged && { contextManaged }),
      };
    }

    async function requestReply(): Promise<Reply> {
      const messages = repair.repairMessages(request.messages);
      const prompt = toTurns(messages, settings.convert_system_to_user, sendCall.historyRules);
      let hasPartialOutput = false;
      try {
        const reply = await sendCall({ ...call, prompt }, (type, text) => {
          hasPartialOutput ||= text !== "";
          if (text) onDelta?.({ type, text });
        });
        return await toReply(reply);
      } catch (error) {
        if (hasPartialOutput && !signal.aborted) onDelta?.({ type: "reset" });
        const { kind, message, usage } = toCallError(error);
        if (kind !== "refused") throw error;
        // A request that is blocked before generation is not billed.
        if (!usage && !hasPartialOutput) return { ...createOfflineReply([]), finish: "refusal", refusal: message };
        const finishReason = { unified: "content-filter", raw: undefined } as const;
        return toReply({ parts: [], finishReason, finishDetail: message, usage: usage ?? {} });
      }
    }

    for (;;) {
      try {
        return await requestReply();
      } catch (error) {
        if (!repair.recordError(toCallError(error), request.messages)) throw error;
        repairsByConversation.set(call.conversationKey, repair);
      }
    }
  };
}

/** Invalid settings throw synchronously; the provider's package loads in the background. */
function connectPerKey({ provider, keys, prefix, id, baseURL }: Endpoint, settings: ModelSettings, env: Env) {
  const options = resolveRequestOptions(settings, id);
  const post = createPost(settings.idle_timeout);
  const target = { prefix, id, baseURL, apiVersion: settings.api_version ?? undefined, env, options, post };
  const apiKeys = keys.length > 0 ? keys : [undefined];
  // Deferred by one event loop turn, so that loading overlaps the sandbox's start-up.
  return setImmediate().then(async () => {
    loadHttpModule(baseURL ?? "");
    const protocol = await provider.loadProtocol();
    return Promise.all(apiKeys.map((apiKey) => protocol.connect({ ...target, apiKey })));
  });
}

function getConversationKey({ conversationId, messages }: ModelRequest): string {
  const replyIndex = messages.findIndex(({ role }) => role === "assistant");
  const initialMessages = messages.slice(0, replyIndex < 0 ? undefined : replyIndex);
  const identity = conversationId ?? initialMessages.map((message) => "text" in message && message.text).join("\0");
  return createHash("sha256").update(identity).digest("hex").slice(0, 32);
}

/** Throws if the finish reason reports a failure. The error then carries `cost`. */
function toFinish(reply: ProviderReply, cost: number | null): Pick<Reply, "finish" | "refusal"> {
  const { unified, raw } = reply.finishReason;
  const errorKind = ERROR_KIND_BY_FINISH_REASON.get(raw);
  if (errorKind) {
    const message = [`The model stopped with finish reason "${raw}"`, reply.finishDetail].filter(Boolean).join(": ");
    const error = new CallError(errorKind, toSingleLine(message));
    if (errorKind === "malformed-generation") error.cost = cost ?? undefined;
    throw error;
  }
  if (unified !== "content-filter") return { finish: unified === "length" ? "length" : "stop" };
  const text = reply.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const cause = reply.finishDetail || (raw ? `finish reason "${raw}"` : text);
  return { finish: "refusal", refusal: toSingleLine(cause) };
}
