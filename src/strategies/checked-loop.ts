import type { Agent } from "../agent/agent.ts";
import { checkLimits } from "../agent/limits.ts";
import { collectBaselines, compareWithBaselines, withLogging } from "../checks/baseline.ts";
import { type CheckEvent, getConfiguredChecks } from "../checks/check.ts";
import { type CheckRunner, createCheckRunner, requireRunnable } from "../checks/runner.ts";
import type { CheckResult } from "../checks/verdict.ts";
import type { Config } from "../config/schema.ts";
import type { Ending } from "../events/events.ts";
import { filterEvents } from "../events/log.ts";
import type { CheckedTermination } from "./strategy.ts";

const MAX_LISTED_FAILURES = 20;
/** Checks are skipped after these endings: the run was aborted, or the sandbox may be unusable. */
const ABORT_ENDINGS: Ending[] = ["exit_interrupted", "exit_environment_error", "exit_error"];

/**
 * Runs the checks before and after the agent loop. A submission with a regression is returned to the agent, at most
 * `max_returns` times. The returned `checks` always describe the final patch.
 */
export async function runCheckedLoop(agent: Agent, settings: Config["checks"]): Promise<CheckedTermination> {
  const { log, signal, context, settings: limits } = agent.session;
  const { snapshots } = context.workspace;
  const runner = await createCheckRunner(context.workspace, settings.timeout, signal);
  const appendNotice = (text: string) => log.append({ type: "message", kind: "notice", role: "user", text });

  const runWithoutPatch: CheckRunner = async (check, phase) => {
    // A resumed run may add a check when its patch is already applied.
    const { patch } = snapshots;
    if (patch.length > 0) await snapshots.restore(Buffer.alloc(0));
    const baseline = await runner(check, phase).finally(() => patch.length > 0 && snapshots.restore(patch));
    requireRunnable(baseline);
    return baseline;
  };
  const runBaseline: CheckRunner = async (check, phase) => {
    const baseline = await withLogging(runWithoutPatch, log)(check, phase);
    appendNotice(formatBaselineNotice(baseline));
    return baseline;
  };
  const loggedChecks = filterEvents(log.events, "tests");
  const baselines = await collectBaselines(getConfiguredChecks(settings), runBaseline, loggedChecks);

  for (let returnCount = 0; ; returnCount++) {
    // Mark ignored files that a check wrote as reported, so that the model gets no notice about them.
    for (const path of await snapshots.listLeftOut()) context.reportedExcludedPaths.add(path);
    const termination = await agent.run();
    if (ABORT_ENDINGS.includes(termination.ending) || snapshots.patch.length === 0) return termination;
    const checks = await compareWithBaselines(baselines, withLogging(runner, log));

    const regressions = checks.filter(({ verdict }) => verdict === "regressed");
    const canReturn = termination.ending === "submitted" && returnCount < settings.max_returns;
    if (regressions.length === 0 || !canReturn || checkLimits(log.events, limits)) return { ...termination, checks };
    const details = regressions.map(formatRegressionNotice).join("\n\n");
    appendNotice(`Your submission is not accepted yet.\n\n${details}\n\nFix the cause, then submit again.`);
  }
}

function formatBaselineNotice({ command, passed, notRun, timedOut }: CheckEvent): string {
  const status = notRun ?? (timedOut ? "times out" : passed ? "passes" : "fails");
  return `\`${command}\` is run when you submit. It ${status} before your changes.`;
}

function formatRegressionNotice({ command, description, newFailures, output }: CheckResult): string {
  const names = newFailures.slice(0, MAX_LISTED_FAILURES).map((name) => `  ${name}`);
  return [`\`${command}\` ${description}.`, ...names, "Its output ends:", output.trimEnd()].join("\n");
}
