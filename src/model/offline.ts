import type { AssistantPart, Reply } from "./types.ts";

/** A zero-cost reply, from a human or a replayed log. */
export function createOfflineReply(parts: AssistantPart[]): Reply {
  return { parts, finish: "stop", usage: { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 }, cost: 0 };
}
