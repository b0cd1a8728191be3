import type { CompactionEvent, RunEvent } from "../../events/events.ts";
import { createLog, filterEvents, getReplyText } from "../../events/log.ts";
import { summarizePatch } from "../../workspace/patch.ts";
import { callModel } from "../model-call.ts";
import type { Session } from "../session.ts";
import { type CompactionPlan, getCurrentExtent } from "./compaction.ts";
import { renderRequest } from "./request.ts";

/** About twice the average, so that a summary somewhat over its word limit is not truncated. */
const CHARACTERS_PER_WORD = 14;
const MAX_ACTION_LENGTH = 160;

const formatSummaryPrompt = (maxWords: number): string =>
  "The context window is nearly full. Your earlier steps and any earlier summary will be replaced with a summary that " +
  "you write now; the task, the user's messages and your latest steps stay. State what you found, which files you " +
  "changed and why, what failed, how to run the tests and their results, and what remains. Give exact paths and names. " +
  `Reply with only the summary, in at most ${maxWords} words. Do not call a tool or write a command to run.`;

/** Returns the event for `plan` with a summary by the model, or one from the log if the model gives none. */
export async function compactWithModel(plan: CompactionPlan, session: Session): Promise<CompactionEvent> {
  const { events } = session.log;
  const fallback = compactFromLog(plan, session);
  const index = events.findLastIndex(({ type }) => type === "reply" || type === "compaction");
  const dropsReplies = plan.replies > getCurrentExtent(events).replies;
  const keepsLastReply = plan.replies < filterEvents(events, "reply").length;
  if (events[index]?.type !== "reply" || !dropsReplies || !keepsLastReply) return fallback;

  // The request for the last reply is known to fit, and is cached. That reply stays, so the summary need not cover it.
  const text = formatSummaryPrompt(Math.floor(plan.maxSummaryLength / CHARACTERS_PER_WORD));
  const prompt: RunEvent = { type: "message", kind: "notice", role: "user", text };
  const request = renderRequest([...events.slice(0, index), prompt], session);
  // A refused summary is not a turn of the conversation, so it goes to a copy of the log.
  const log = createLog((event) => event, events);
  const result = await callModel(request, { ...session, log, onDelta: undefined });
  const reply = "ending" in result ? filterEvents(log.events.slice(events.length), "reply")[0] : result;
  if (!reply) return fallback;

  const call = { usage: reply.usage, cost: reply.cost };
  const summary = truncateText(getReplyText(reply).trim(), plan.maxSummaryLength);
  const isUsable = summary && reply.finish === "stop" && reply.parts.every(({ type }) => type !== "tool-call");
  return isUsable ? { ...fallback, summary: { source: "model", text: summary }, call } : { ...fallback, call };
}

/** Returns the event for `plan` without calling a model. */
export function compactFromLog(plan: CompactionPlan, { log, context }: Session): CompactionEvent {
  const { observations, replies, maxSummaryLength } = plan;
  const summary: CompactionEvent["summary"] =
    replies > getCurrentExtent(log.events).replies
      ? { source: "log", text: summarizeLog(log.events, context.workspace.snapshots.patch, maxSummaryLength) }
      : filterEvents(log.events, "compaction").at(-1)?.summary;
  return { type: "compaction", observations, replies, reason: "context", summary };
}

/** Appends the changed files and the latest actions, within `maxLength`, to the model's last summary, which stays whole. */
function summarizeLog(events: readonly RunEvent[], patch: Buffer, maxLength: number): string {
  const { summary } = filterEvents(events, "compaction").findLast((event) => event.summary?.source === "model") ?? {};
  const paths = summarizePatch(patch.toString()).map(({ path }) => path);
  const lines = [
    truncateText(`Changed files: ${paths.join(", ") || "none"}`, maxLength / 4),
    "Latest actions, oldest first:",
  ];
  const actions = filterEvents(events, "observation")
    .filter(({ action }) => action)
    .map(({ action, status }) => `- ${truncateText(action.replace(/\s+/g, " "), MAX_ACTION_LENGTH)} (${status})`);
  let length = lines.join("\n").length;
  const lastOmittedIndex = actions.findLastIndex((line) => {
    length += line.length + 1;
    return length > (summary ? maxLength / 2 : maxLength);
  });
  return [...(summary ? [summary.text, ""] : []), ...lines, ...actions.slice(lastOmittedIndex + 1)].join("\n");
}

function truncateText(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 3)}...` : text;
}
