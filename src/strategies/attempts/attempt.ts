import { Budget } from "../../agent/budget.ts";
import { provideTools } from "../../agent/session.ts";
import type { AgentSettings } from "../../agent/settings.ts";
import { MAX_ATTEMPTS } from "../../agent/strategy-settings.ts";
import type { Config } from "../../config/schema.ts";
import type { Ending, Termination } from "../../events/events.ts";
import { listBilledCalls } from "../../events/log.ts";
import { getTermination } from "../../events/termination.ts";
import { classifyError } from "../in-workspace.ts";
import type { Outcome, RunStore, Strategy, StrategyContext, Task } from "../strategy.ts";
import { createRunEndedEvent, withholdCredentials } from "../strategy.ts";
import { createKeepTestTool } from "./reproduction.ts";

/** One of several runs of a strategy on the same task. */
export interface Attempt {
  /** One-based. */
  number: number;
  store: RunStore;
  outcome: Outcome;
  /** Set if the attempt failed to start. */
  error?: unknown;
}

type AttemptPlan = { number: number; agent: AgentSettings; store: RunStore; sharedBudget: Budget };
export type TaskContext = StrategyContext & { task: Task };

const DEFAULT_CONCURRENCY = 8;
/** A resumed run does not continue attempts with these endings. */
const VOLUNTARY_ENDINGS: string[] = ["submitted", "exit_command", "exit_forfeit"] satisfies Ending[];

/** Stores a rejection of `strategy` in `Attempt.error`, so that the other attempts are unaffected. */
export async function runAttempt(strategy: Strategy, plan: AttemptPlan, { task, ...context }: TaskContext) {
  const { number, agent, store, sharedBudget } = plan;
  const budget = new Budget(agent.model.per_instance_cost_limit, sharedBudget);
  for (const call of listBilledCalls(store.log.events)) budget.chargeLocally(call);
  const prompts = [agent.templates.strategy_template, agent.retry_loop.attempt_template];
  const templates = { ...agent.templates, strategy_template: prompts.filter(Boolean).join("\n") };
  const attemptContext: StrategyContext = {
    ...context,
    ...store,
    attempt: number,
    config: { ...context.config, agent: { ...agent, templates } },
    model: context.getModel(agent.model),
    budget,
    toolProviders: [provideTools([createKeepTestTool(store.log)]), ...context.toolProviders],
  };
  const result = await strategy(task, attemptContext).then(
    (outcome) => ({ outcome }),
    (error) => ({ outcome: loadOutcome(classifyError(error, context.signal), store), error }),
  );
  result.outcome = withholdCredentials(result.outcome, context.secrets);
  store.savePatch(result.outcome.patch);
  store.log.append(createRunEndedEvent(result.outcome, budget.totals));
  return { number, store, ...result };
}

/** Reconstructs an attempt from `store` when a run is resumed. */
export function loadAttempt(number: number, store: RunStore): Attempt {
  const event = store.log.events.findLast(({ type }) => type === "run_ended" || type === "sandbox_ready");
  if (event?.type !== "run_ended")
    return { number, store, outcome: loadOutcome({ ending: "exit_interrupted" }, store) };
  const { patch: textPatch, leftOut } = event;
  return { number, store, outcome: { ...getTermination(event), patch: store.getLastPatch(), textPatch, leftOut } };
}

export const wasSubmitted = ({ outcome }: Attempt): boolean => outcome.ending === "submitted";
export const isFinal = ({ outcome }: Attempt): boolean => VOLUNTARY_ENDINGS.includes(outcome.ending);

/** Returns the maximum number of sandboxes open at once. */
export function getMaxConcurrency({ agent: { type, retry_loop: loop } }: Config): number {
  // In these modes, the results of earlier attempts determine whether another starts.
  const isSequential = type === "retry" || loop.type === "score" || loop.max_attempts === 0;
  return Math.min(loop.parallel ?? (isSequential ? 1 : DEFAULT_CONCURRENCY), MAX_ATTEMPTS);
}

function loadOutcome(termination: Termination, store: RunStore): Outcome {
  const patch = store.getLastPatch();
  return { ...termination, patch, textPatch: patch.toString(), leftOut: [] };
}
