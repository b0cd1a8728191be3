import type { Ending, LoggedEvent, Termination } from "../events/events.ts";
import { type EventLog, getReplyText } from "../events/log.ts";
import type { Delta, Model, ModelFailure, ModelRequest, Reply } from "../model/types.ts";
import type { Budget } from "./budget.ts";

export interface ModelCallContext {
  model: Model;
  budget: Budget;
  /** The conversation's log. A refusal is appended to it; the caller appends every other reply. */
  log: EventLog;
  signal: AbortSignal;
  onDelta?(delta: Delta): void;
}

const ENDING_BY_FAILURE: Record<ModelFailure["failure"], Ending> = {
  "context-overflow": "exit_context",
  unavailable: "exit_api",
  unauthorized: "exit_api",
  rejected: "exit_error",
};

/** Every strategy calls the model through this function, so the budget is checked and charged only here. */
export async function callModel(
  request: ModelRequest,
  { model, budget, log, signal, onDelta }: ModelCallContext,
): Promise<(Reply & { ms: number }) | Termination> {
  signal.throwIfAborted();
  const termination = budget.checkLimit();
  if (termination) return termination;
  const startTime = performance.now();
  const reply = await model.complete({ conversationId: getConversationId(log), ...request }, signal, onDelta);
  if ("failure" in reply) return { ending: ENDING_BY_FAILURE[reply.failure], reason: reply.message };
  budget.charge(reply);
  const ms = Math.round(performance.now() - startTime);
  if (reply.finish !== "refusal") return { ...reply, ms };
  const refusal = reply.refusal || "no cause given";
  // Logged without `parts`, so that neither a resume nor a replay executes them.
  log.append({ type: "reply", ...reply, parts: [], refusal, thought: getReplyText(reply), ms });
  return { ending: "exit_error", reason: `${reply.fallback ?? model.name} refused the request: ${refusal}` };
}

/** The task message is logged once, so its timestamp survives compaction and resume. */
function getConversationId({ events }: EventLog): string | undefined {
  const task = events.find((event) => event.type === "message" && event.kind === "task");
  return task?.type === "message" ? `${(task as LoggedEvent).time} ${task.text}` : undefined;
}
