import type { JSONObject, LanguageModelV3 } from "@ai-sdk/provider";
import { getDefaultEffort } from "../effort.ts";
import type { RequestOptions } from "../request-options.ts";
import { getClaudeVersion } from "../versions.ts";
import type { ConnectionOptions, SendCall } from "./protocol.ts";
import { sendSdkCall } from "./stream.ts";

/** Models up to 4.5 take a budget of thinking tokens; later ones take an effort. */
const USES_THINKING_BUDGET = /claude-(3-7|\w+-4(-[015]\b|[-@]\d{8}|$))/;
const THINKING_BUDGETS = { minimal: 1024, low: 2048, medium: 8192, high: 16_384, xhigh: 24_576, max: 30_000 };
const KEPT_TOOL_USES = 10;

/** Anthropic's Messages API, wherever it is hosted. */
export function createClaudeSender(model: LanguageModelV3, { id, prefix, options }: ConnectionOptions): SendCall {
  const cacheMarker = { anthropic: { cacheControl: { type: "ephemeral", ...getTtlFields(options) } } };
  const version = getClaudeVersion(id);
  const anthropic = getThinkingOptions(id, options);
  const isFable = id.includes("fable");
  if (prefix === "anthropic" && anthropic.thinking?.type === "adaptive" && version >= (isFable ? 5.1 : 5.5)) {
    // These models sign a thinking block with the preceding history, and reject it once an older message changes.
    anthropic.thinking.blockBinding = { prefixMismatchBehavior: "drop_block" };
    // Their notes between tool calls arrive as thinking blocks, which are otherwise empty.
    if (!id.includes("haiku")) anthropic.thinking.display = "updates";
  }
  const callOptions = {
    ...options.call,
    // The package limits unknown model ids, such as a gateway's aliases, to 4,096 tokens.
    maxOutputTokens: options.call.maxOutputTokens ?? (/claude-(?!3)/.test(id) ? undefined : getMaxOutputTokens(id)),
    cacheMarker,
  };
  return async (call, onText) => {
    const threshold = version >= 4 ? call.contextThreshold : undefined;
    const contextManagement = threshold ? { edits: [createClearingEdit(threshold)] } : undefined;
    const providerOptions = { anthropic: { ...anthropic, contextManagement } };
    const reply = await sendSdkCall(model, call, { ...callOptions, providerOptions }, onText);
    return { ...reply, contextManaged: !!threshold };
  };
}

function createClearingEdit(threshold: number): JSONObject {
  return {
    type: "clear_tool_uses_20250919",
    trigger: { type: "input_tokens", value: threshold },
    keep: { type: "tool_uses", value: KEPT_TOOL_USES },
    // Clearing invalidates the prompt cache, so it must free enough to be rare.
    clearAtLeast: { type: "input_tokens", value: Math.round(threshold / 4) },
  };
}

/** Five minutes is the default, and not every host accepts the field. */
export function getTtlFields({ cacheTtl }: RequestOptions) {
  return cacheTtl === "1h" ? { ttl: cacheTtl } : {};
}

export function getThinkingOptions(id: string, options: RequestOptions): { thinking?: JSONObject; effort?: string } {
  const effort = options.effort ?? (options.hasOwnThinking ? undefined : getDefaultEffort(id));
  if (!effort) return {};
  if (effort === "none") return { thinking: { type: "disabled" } };
  if (USES_THINKING_BUDGET.test(id)) return { thinking: { type: "enabled", budgetTokens: THINKING_BUDGETS[effort] } };
  return { thinking: { type: "adaptive" }, effort: effort === "minimal" ? "low" : effort };
}

/** The largest `max_tokens` that every model of the generation accepts. */
export function getMaxOutputTokens(id: string): number {
  if (/claude-3-[a-z]/.test(id)) return 4096;
  return id.includes("claude-3-5") ? 8192 : 32_000;
}
