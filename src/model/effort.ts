import type { ModelSettings } from "./settings.ts";
import { getClaudeVersion, getGeminiVersion, getGptVersion } from "./versions.ts";

export type Effort = NonNullable<ModelSettings["reasoning_effort"]>;

/** The providers' own defaults range from `none` to `high`. Older models keep theirs. */
export function getDefaultEffort(id: string): Effort | undefined {
  const isReasoningGpt = getGptVersion(id) >= 5 && !/-(chat|pro)\b/.test(id);
  return isReasoningGpt || getClaudeVersion(id) >= 5 || getGeminiVersion(id) >= 3.8 ? "medium" : undefined;
}

/** Maps `none` and `minimal` to the lowest effort that model `id` accepts. Unknown models get `effort` unchanged. */
export function toAcceptedEffort(id: string, effort?: Effort): Effort | undefined {
  if (effort !== "none" && effort !== "minimal") return effort;
  const [claude, gpt, gemini] = [getClaudeVersion(id), getGptVersion(id), getGeminiVersion(id)];
  if (claude) {
    // The provider packages turn `none` into `between_tools` for Sonnet 5.5; OpenRouter, which writes a dot, does not.
    const alwaysThinks = id.includes("fable") || (claude >= 5.5 && !/haiku-5.5|sonnet-5-5/.test(id));
    return alwaysThinks ? "low" : effort;
  }
  if (gemini >= 3) return gemini < 3.7 && id.includes("flash") ? "minimal" : "low";
  if (gemini) return id.includes("-pro") ? "minimal" : effort;
  if (/(^|\/)o\d|gpt-oss|codex/.test(id)) return "low";
  if (!gpt) return effort;
  if (gpt < 5 || id.includes("-chat")) return undefined;
  if (id.includes("-pro")) return gpt === 5 ? "high" : "medium";
  if (gpt === 5) return "minimal";
  const acceptsNone = gpt < 6 || /gpt-6-(sol|luna)|gpt-6\.1-terra/.test(id);
  return effort === "none" && acceptsNone ? "none" : "low";
}
