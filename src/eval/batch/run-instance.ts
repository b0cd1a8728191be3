import { Budget } from "../../agent/budget.ts";
import type { Config } from "../../config/schema.ts";
import type { LoggedEvent, RunEvent } from "../../events/events.ts";
import { isTransientFailure, parseExitStatus } from "../../events/termination.ts";
import { executeRun, type TaskHooks } from "../../run/execute.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { Instance } from "../instance.ts";
import { withInstanceWorkspace } from "../instance-workspace.ts";
import { retryTransientFailures } from "../retry.ts";
import { type RunRecord, toRunRecord } from "./run-records.ts";

/** Runs the agent on `instance`, and retries after a sandbox or model API failure. */
export function runInstance(instance: Instance, config: Config, hooks: TaskHooks & { signal: AbortSignal }) {
  const isTransient = (outcome: PromiseSettledResult<RunRecord>) =>
    outcome.status === "fulfilled" && isTransientFailure(parseExitStatus(outcome.value.status));
  return retryTransientFailures(() => runOnce(instance, config, hooks), isTransient, hooks.signal);
}

async function runOnce(instance: Instance, config: Config, hooks: TaskHooks): Promise<RunRecord> {
  const { id, problem, extraFields: fields } = instance;
  const recordEvents: RunEvent[] = [];
  const onEvent = (event: LoggedEvent) => {
    if (event.type === "sandbox_ready" || event.type === "run_ended") recordEvents.push(event);
    hooks.onEvent?.(event);
  };
  const failure = await withInstanceWorkspace(instance, config.env.deployment, async (options) => {
    const { deployment, repository, prepareForAgent } = options;
    const task = { id, problem, fields, repository, prepareRepository: prepareForAgent };
    await executeRun({ task, config: { ...config, env: { ...config.env, deployment } } }, { ...hooks, onEvent });
  }).catch((error) => error);
  // A run that fails to start still logs `run_ended`. `failure` is used only if it could not write that event.
  const reason = getErrorMessage(failure);
  return (
    toRunRecord(recordEvents) ?? { status: "exit_error", standing: "failed", reason, totals: new Budget(0).totals }
  );
}
