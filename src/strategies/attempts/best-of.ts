import { Budget } from "../../agent/budget.ts";
import type { AgentSettings } from "../../agent/settings.ts";
import { MAX_ATTEMPTS } from "../../agent/strategy-settings.ts";
import { getCostLimit, listAgents } from "../../config/attempts.ts";
import { listBilledCalls } from "../../events/log.ts";
import { runInParallel } from "../../util/parallel.ts";
import { classifyError } from "../in-workspace.ts";
import type { RunStore, Strategy, StrategyContext } from "../strategy.ts";
import { type Attempt, getMaxConcurrency, isFinal, loadAttempt, runAttempt, type TaskContext } from "./attempt.ts";
import { createJudge, type Judge } from "./judge.ts";
import { selectOutcome } from "./select.ts";

/** The remainder of the cost limit is reserved for selection. */
const ATTEMPT_BUDGET_FRACTION = 0.9;

/** Runs `strategy` several times in separate sandboxes, under one cost limit, and returns the best outcome. */
export function withBestOfN(strategy: Strategy): Strategy {
  return async (task, runContext) => {
    const context = { ...runContext, task };
    const judge = createJudge(context);
    const attempts = await runAttempts(strategy, judge, context);
    if (attempts.every(({ error }) => error)) throw attempts[0]?.error;

    const outcome = await selectOutcome(attempts, judge, context);
    return context.signal.aborted ? { ...outcome, ...classifyError(undefined, context.signal) } : outcome;
  };
}

async function runAttempts(strategy: Strategy, judge: Judge, context: TaskContext): Promise<Attempt[]> {
  const { config, signal } = context;
  const { max_attempts, min_budget_for_new_attempt: minBudget } = config.agent.retry_loop;
  const agents = listAgents(config);
  const stores = createAttemptStores(max_attempts || MAX_ATTEMPTS, context);
  const costLimit = Number((ATTEMPT_BUDGET_FRACTION * getCostLimit(config)).toPrecision(6));
  const sharedBudget = new Budget(costLimit, context.budget);
  for (const { log } of stores) for (const call of listBilledCalls(log.events)) sharedBudget.chargeLocally(call);

  let isDone = false;
  const canStart = () =>
    !isDone && !signal.aborted && !sharedBudget.checkLimit() && context.budget.remainingDollars >= minBudget;
  const attempts: Attempt[] = [];
  await runInParallel(stores.entries(), getMaxConcurrency(config), async ([index, store]) => {
    const number = index + 1;
    let attempt = store.log.events.length > 0 ? loadAttempt(number, store) : undefined;
    // Always run the first attempt, so that an outcome reports the exhausted limit or the abort.
    if (attempt ? !isFinal(attempt) && !signal.aborted : index === 0 || canStart()) {
      const agent = agents[index % agents.length] as AgentSettings;
      attempt = await runAttempt(strategy, { number, agent, store, sharedBudget }, context);
    }
    if (!attempt) return;
    attempts.push(attempt);
    // A startup error would recur in later attempts.
    if (attempt.error || (await judge.shouldStop(attempt))) isDone = true;
  });
  return attempts.sort((a, b) => a.number - b.number);
}

/** Until selection, saves the first non-empty attempt patch as the run's patch, so that one survives SIGKILL. */
function createAttemptStores(count: number, context: StrategyContext): RunStore[] {
  const stores = Array.from({ length: count }, (_, index) => context.getAttemptStore(index + 1));
  return stores.map((store) => ({
    ...store,
    savePatch(patch) {
      store.savePatch(patch);
      context.savePatch(stores.find((other) => other.getLastPatch().length > 0)?.getLastPatch() ?? patch);
    },
  }));
}
