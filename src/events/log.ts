import type { BilledCall, LoggedEvent, ObservationEvent, ReplyEvent, RunEvent } from "./events.ts";

/** The append-only event list from which the prompt, the limits and every report are derived. */
export interface EventLog {
  readonly events: readonly RunEvent[];
  append(event: RunEvent): void;
}

/** `record` stores the event, and returns it as stored. */
export function createLog(record: (event: RunEvent) => RunEvent, initialEvents: readonly RunEvent[] = []): EventLog {
  const events = [...initialEvents];
  return { events, append: (event) => void events.push(record(event)) };
}

/** Returns the events of `attempt`, or the run-level events if it is undefined. */
export function getAttemptEvents(events: readonly LoggedEvent[], attempt?: number): LoggedEvent[] {
  return events.filter((event) => event.attempt === attempt);
}

/** Returns the events of the selected attempt, or the run-level events if there was no selection. */
export function getWinnerEvents(events: readonly LoggedEvent[]): LoggedEvent[] {
  return getAttemptEvents(events, filterEvents(events, "selection").at(-1)?.winner);
}

export function filterEvents<Type extends RunEvent["type"]>(events: readonly RunEvent[], type: Type) {
  return events.filter((event): event is Extract<RunEvent, { type: Type }> => event.type === type);
}

/** Returns every model call in `events`: the replies, and the requests for a compaction's summary. */
export function listBilledCalls(events: readonly RunEvent[]): BilledCall[] {
  return events.flatMap((event) =>
    event.type === "reply" ? event : (event.type === "compaction" && event.call) || [],
  );
}

/** Returns the text that the model was sent for `observation`. */
export const getShownText = (observation: ObservationEvent): string => observation.shown ?? observation.output;

export function getReplyText({ parts }: Pick<ReplyEvent, "parts">): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}
