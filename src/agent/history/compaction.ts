import type { CompactionEvent, RunEvent } from "../../events/events.ts";
import { filterEvents, getShownText } from "../../events/log.ts";

// History is append-only, because any change invalidates the provider's prompt cache and the model's signed reasoning.
// The only exception is a compaction when the context window is at risk.

const MAX_CONTEXT_FRACTION = 0.8;
/** Freeing a smaller fraction would delay the next compaction by only a step or two. */
const MIN_FREED_FRACTION = 0.2;
/** The recent steps and the summary each get this fraction of the length of the steps that last fit. */
const KEPT_FRACTION = 0.2;
const [MIN_SUMMARY_LENGTH, MAX_SUMMARY_LENGTH] = [1000, 16_000];
const CHARACTERS_PER_TOKEN = 3;
const PLACEHOLDER_LENGTH = 32;
const IMAGE_LENGTH = 1500 * CHARACTERS_PER_TOKEN;

/** The numbers of oldest observations that are elided and of oldest replies that are dropped. */
type Extent = Required<Pick<CompactionEvent, "observations" | "replies">>;

export interface CompactionPlan extends Extent {
  /** In characters. */
  maxSummaryLength: number;
}

/** Returns a plan if the context window is nearly full and the provider does not manage it. */
export function planCompaction(events: readonly RunEvent[]): CompactionPlan | undefined {
  if (!isContextNearlyFull(events)) return undefined;
  const plan = planRecentSteps(events);
  const stepsLength = sum(measureSteps(events, getCurrentExtent(events)));
  const messagesLength = sum(filterEvents(events, "message").map(({ text }) => text.length));
  const freedLength = stepsLength - sum(measureSteps(events, plan));
  return freedLength >= MIN_FREED_FRACTION * (messagesLength + stepsLength) ? plan : undefined;
}

/** After a context overflow, returns the smallest compaction that frees significant space, if any remains. */
export function planOverflowCompaction(events: readonly RunEvent[]): CompactionPlan | undefined {
  const plan = planRecentSteps(events);
  const observationCount = filterEvents(events, "observation").length;
  const stages = [
    plan,
    { ...plan, observations: Math.max(plan.observations, observationCount - 1) },
    { ...plan, observations: observationCount },
    { ...plan, observations: observationCount, replies: filterEvents(events, "reply").length },
  ];
  const stepsLength = sum(measureSteps(events, getCurrentExtent(events)));
  return stages.find((stage) => sum(measureSteps(events, stage)) < (1 - MIN_FREED_FRACTION) * stepsLength);
}

export function getCurrentExtent(events: readonly RunEvent[]): Extent {
  const { observations = 0, replies = 0 } = events.findLast((event) => event.type === "compaction") ?? {};
  return { observations, replies };
}

/** Keeps the last step, whose results the model has not seen, and as many before it as fit `KEPT_FRACTION`. */
function planRecentSteps(events: readonly RunEvent[]): CompactionPlan {
  const current = getCurrentExtent(events);
  const lengths = measureSteps(events, current);
  const contextWindow = events.findLast((event) => event.type === "reply")?.contextWindow || Number.POSITIVE_INFINITY;
  // Under the provider's context management, the steps can be longer than the window.
  const maxLength = KEPT_FRACTION * Math.min(sum(lengths.slice(0, -1)), contextWindow * CHARACTERS_PER_TOKEN);
  let keptLength = 0;
  const lastDroppedIndex = lengths.findLastIndex((length) => {
    keptLength += length;
    return keptLength > maxLength;
  });
  return {
    observations: current.observations,
    replies: Math.max(current.replies, Math.min(lastDroppedIndex + 1, lengths.length - 1)),
    maxSummaryLength: Math.round(Math.min(Math.max(maxLength, MIN_SUMMARY_LENGTH), MAX_SUMMARY_LENGTH)),
  };
}

/** Uses the provider's token count for the last prompt, and estimates only the step after it. */
function isContextNearlyFull(events: readonly RunEvent[]): boolean {
  const index = events.findLastIndex(({ type }) => type === "reply" || type === "compaction");
  const reply = events[index];
  if (reply?.type !== "reply" || !reply.contextWindow || reply.contextManaged) return false;
  const addedLength = sum(measureSteps(events.slice(index), { observations: 0, replies: 0 }));
  return reply.usage.input + addedLength / CHARACTERS_PER_TOKEN > MAX_CONTEXT_FRACTION * reply.contextWindow;
}

/** Returns the length in characters of each reply with its observations, which is 0 for a dropped one. */
function measureSteps(events: readonly RunEvent[], extent: Extent): number[] {
  const steps: number[][] = [];
  let elideCount = extent.observations;
  for (const event of events) {
    if (event.type === "reply") {
      steps.push(event.parts.map((part) => (part.type === "tool-call" ? part.arguments : part.text).length));
    } else if (event.type === "observation") {
      const length = getShownText(event).length + (event.images?.length ?? 0) * IMAGE_LENGTH;
      steps.at(-1)?.push(elideCount-- > 0 ? Math.min(length, PLACEHOLDER_LENGTH) : length);
    }
  }
  return steps.map((lengths, index) => (index < extent.replies ? 0 : sum(lengths)));
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
