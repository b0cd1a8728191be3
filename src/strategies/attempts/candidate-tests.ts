import { type Baselines, collectBaselines, compareWithBaselines, withLogging } from "../../checks/baseline.ts";
import { getConfiguredChecks } from "../../checks/check.ts";
import { createCheckRunner } from "../../checks/runner.ts";
import type { CheckResult } from "../../checks/verdict.ts";
import type { ReproductionEvent } from "../../events/events.ts";
import { filterEvents } from "../../events/log.ts";
import { SandboxError } from "../../sandbox/backend.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { openTaskWorkspace } from "../in-workspace.ts";
import type { StrategyContext } from "../strategy.ts";
import type { Attempt, TaskContext } from "./attempt.ts";
import { formatReproductionCommand, listReproductions, runReproduction } from "./reproduction.ts";

/** The tests to run on each patch: only the configured checks and the attempts' reproduction tests. */
interface CandidateTestPlan {
  baselines: Baselines;
  /** Each fails on the unchanged repository. */
  reproductions: ReproductionEvent[];
}

export interface TestResults {
  checks: CheckResult[];
  /** The number of named failures. Infinity if a check runs no test, or fails without naming one. */
  failureCount: number;
  reproductionsRun: number;
  reproductionsPassed: number;
  /** Why the patch could not be tested. */
  error?: string;
}

export const EMPTY_RESULTS: TestResults = { checks: [], failureCount: 0, reproductionsRun: 0, reproductionsPassed: 0 };

/** Applies `patch` in a new sandbox, so that build output and caches from one patch cannot affect another's result. */
export async function withPatch<T>(patch: Buffer, context: TaskContext, run: (workspace: Workspace) => Promise<T>) {
  const workspace = await openTaskWorkspace(context.task, context);
  try {
    const conflict = patch.length > 0 && (await workspace.snapshots.restore(patch));
    if (conflict) throw new SandboxError(`The patch does not apply: ${conflict}`);
    return await run(workspace);
  } finally {
    await workspace.close();
  }
}

/** Runs the baselines and validates the reproduction tests. Returns undefined if there are no tests. */
export async function planTests(attempts: Attempt[], context: TaskContext): Promise<CandidateTestPlan | undefined> {
  const { config, log, signal } = context;
  const logs = [log, ...attempts.map(({ store }) => store.log)];
  const getKey = ({ path, content, command }: ReproductionEvent) => JSON.stringify([path, content, command]);
  const reproductions = new Map(logs.flatMap(listReproductions).map((test) => [getKey(test), test]));
  const checks = getConfiguredChecks(config.checks);
  if (checks.length + reproductions.size === 0) return undefined;

  const loggedChecks = logs.flatMap(({ events }) => filterEvents(events, "tests"));
  return withPatch(Buffer.alloc(0), context, async (workspace) => {
    const runner = withLogging(await createCheckRunner(workspace, config.checks.timeout, signal), log);
    const baselines = await collectBaselines(checks, runner, loggedChecks);
    const plan: CandidateTestPlan = { baselines, reproductions: [] };
    const validateBaseline = async (test: ReproductionEvent) => {
      const baseline = await runReproduction(test, "before", workspace, context);
      log.append(baseline);
      if (baseline.passed) return "It passes with no change.";
      return baseline.notRun && baseline.exitCode === 0 ? `It ${baseline.notRun}.` : undefined;
    };
    for (const test of reproductions.values()) {
      const rejection = (await checkPermission(test, workspace, context)) ?? (await validateBaseline(test));
      if (rejection)
        log.append({ type: "note", text: `The test \`${formatReproductionCommand(test)}\` is not used. ${rejection}` });
      else plan.reproductions.push(test);
    }
    return plan;
  });
}

/** A reproduction test is model-written code, so it must pass the same action checks as a `bash` call. */
async function checkPermission(test: ReproductionEvent, workspace: Workspace, { checks }: StrategyContext) {
  const command = formatReproductionCommand(test);
  for (const check of checks) {
    const reason = await check({ tool: "bash", args: { command }, text: `${command}\n${test.content}` }, workspace);
    if (reason) return reason;
  }
  return undefined;
}

export function runCandidateTests({ outcome, store }: Attempt, plan: CandidateTestPlan, context: TaskContext) {
  return withPatch(outcome.patch, context, async (workspace) => {
    const runner = await createCheckRunner(workspace, context.config.checks.timeout, context.signal);
    const testResults = { ...EMPTY_RESULTS, reproductionsRun: plan.reproductions.length };
    testResults.checks = await compareWithBaselines(plan.baselines, async (check, phase) => {
      const result = await withLogging(runner, store.log)(check, phase);
      const { passed, notRun, failures } = result;
      if (!passed) testResults.failureCount += notRun || !failures?.length ? Number.POSITIVE_INFINITY : failures.length;
      return result;
    });
    for (const test of plan.reproductions) {
      const result = await runReproduction(test, "after", workspace, context);
      store.log.append(result);
      if (result.passed) testResults.reproductionsPassed++;
    }
    return testResults;
  }).catch((error): TestResults => ({ ...EMPTY_RESULTS, error: getErrorMessage(error) }));
}
