import type { MessageEvent, ObservationEvent, RunEvent } from "../../events/events.ts";
import { getShownText } from "../../events/log.ts";
import { removeReasoning } from "../../model/prompt.ts";
import type { Message, ToolCall } from "../../model/types.ts";
import { formatCount } from "../../util/format.ts";
import { memoizeByIdentity } from "../../util/memoize.ts";

/** A prompt message, with the metadata that history processors use. */
export type Turn = Message & {
  kind: MessageEvent["kind"] | "action" | "observation";
  /** The tool that an observation came from. */
  tool?: string;
  tags?: string[];
};

const MISSING_RESULT_NOTICE = "This call has no result: the run was cut short. Check whether it took effect.";
const DROPPED_REPLIES_NOTICE =
  "(Your earliest steps were left out here to make room. Their changes to files still stand.)";
const SUMMARY_HEADING = "\n\nSummary of your progress, which may overlap the steps that follow:\n";

/** Returns the placeholder for an old observation, or `text` if that is shorter. */
export function elideText(text: string): string {
  const placeholder = `(old output left out: ${formatCount(text.split("\n").length, "line")})`;
  return placeholder.length < text.length ? placeholder : text;
}

const elideObservation = memoizeByIdentity((observation: ObservationEvent) => elideText(getShownText(observation)));

/** Builds the conversation from `events`. Every function call gets exactly one result, even if it never ran. */
export function buildConversation(events: readonly RunEvent[]): Turn[] {
  const compaction = events.findLast((event) => event.type === "compaction");
  let elideCount = compaction?.observations ?? 0;
  let dropCount = compaction?.replies ?? 0;
  const droppedNotice = [DROPPED_REPLIES_NOTICE, compaction?.summary?.text].filter(Boolean).join(SUMMARY_HEADING);
  let isDropping = false;
  // Reasoning is bound to the messages before it, so a compaction invalidates that of every earlier reply.
  let isReasoningStale = compaction !== undefined;
  let pendingCalls: ToolCall[] = [];
  const turns: Turn[] = [];

  function flushPendingCalls(): void {
    const kind = turns.at(-1)?.kind === "demonstration" ? "demonstration" : "observation";
    const text = kind === "demonstration" ? "(The example ends here.)" : MISSING_RESULT_NOTICE;
    for (const { id, name } of pendingCalls) turns.push({ kind, role: "tool", callId: id, name, text });
    pendingCalls = [];
  }

  for (const event of events) {
    if (event === compaction) {
      isReasoningStale = false;
    } else if (event.type === "message") {
      const isResult = event.kind === "demonstration" && event.role === "user";
      const call = isResult ? pendingCalls.shift() : undefined;
      if (call) {
        turns.push({ kind: event.kind, role: "tool", callId: call.id, name: call.name, text: event.text });
        continue;
      }
      flushPendingCalls();
      turns.push(toTurn(event));
      pendingCalls = [...(event.calls ?? [])];
    } else if (event.type === "reply") {
      flushPendingCalls();
      isDropping = dropCount-- > 0;
      if (dropCount === 0) turns.push({ kind: "notice", role: "user", text: droppedNotice });
      if (isDropping) continue;
      const message: Message = { role: "assistant", parts: event.parts };
      turns.push({ kind: "action", ...(isReasoningStale ? removeReasoning(message) : message) });
      pendingCalls = event.parts.filter((part) => part.type === "tool-call");
    } else if (event.type === "observation") {
      const isElided = elideCount-- > 0;
      if (isDropping) continue;
      const { callId, tool } = event;
      const [text, images] = isElided ? [elideObservation(event)] : [getShownText(event), event.images];
      const turn = { kind: "observation", text, images, tool } as const;
      if (callId === undefined) turns.push({ ...turn, role: "user" });
      else turns.push({ ...turn, role: "tool", callId, name: pendingCalls.shift()?.name ?? tool });
    }
  }
  flushPendingCalls();
  return turns;
}

function toTurn({ kind, role, text, images, calls = [] }: MessageEvent): Turn {
  if (role === "assistant") return { kind, role, parts: [{ type: "text", text }, ...calls] };
  return role === "user" ? { kind, role, text, images } : { kind, role, text };
}
