import type { ProviderReply } from "./protocols/protocol.ts";
import type { AssistantPart, ModelRequest } from "./types.ts";

export const CHARACTERS_PER_TOKEN = 4;

/** Returns the reported token counts, with estimates for missing ones so that no call counts as free. */
export function resolveUsage({ usage, parts }: ProviderReply, request: ModelRequest) {
  const { input, output } = usage;
  const [cacheRead, cacheWrite] = [usage.cacheRead ?? 0, usage.cacheWrite ?? 0];
  const counts = {
    input: Math.max(input || estimateInputTokens(request), cacheRead + cacheWrite),
    cacheRead,
    cacheWrite,
    output: output || estimateTokens(countCharacters(parts)),
  };
  return { usage: counts, ...((!input || (!output && counts.output > 0)) && { estimated: true as const }) };
}

export function estimateInputTokens({ messages, tools }: ModelRequest): number {
  const lengths = messages.map((entry) => ("parts" in entry ? countCharacters(entry.parts) : entry.text.length));
  return estimateTokens(lengths.reduce((sum, length) => sum + length, JSON.stringify(tools).length));
}

function countCharacters(parts: AssistantPart[]): number {
  return parts.reduce((sum, part) => sum + ("text" in part ? part.text : part.name + part.arguments).length, 0);
}

export function estimateTokens(characters: number): number {
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}
