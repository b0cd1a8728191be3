import { formatCount } from "../util/format.ts";
import { type CheckCommands, type CheckEvent, getConfiguredChecks } from "./check.ts";

/**
 * - `still-failing`: every failure is also in the baseline.
 * - `unclear`: the check fails, and the baseline has no failure list to compare with.
 * - `not-run`: the command ended without running a test.
 * - `unverified`: the check has no result for the patch.
 */
export type CheckVerdict = "passing" | "fixed" | "regressed" | "still-failing" | "unclear" | "not-run" | "unverified";

export interface CheckResult {
  command: string;
  verdict: CheckVerdict;
  /** Completes a sentence that starts with `command`. */
  description: string;
  newFailures: string[];
  /** The tail of the output after the change. */
  output: string;
}

export function compareCheckResults(before: CheckEvent, after: CheckEvent): CheckResult {
  const newFailures = subtractMultiset(after.failures ?? [], before.failures ?? []);
  const [verdict, description] = classifyChange(before, after, newFailures.length);
  const { command, output } = after;
  return { command, verdict, description, newFailures: verdict === "regressed" ? newFailures : [], output };
}

function classifyChange(before: CheckEvent, after: CheckEvent, newFailureCount: number): [CheckVerdict, string] {
  if (after.passed) {
    if (before.passed) return ["passing", "passes, as it did before"];
    return ["fixed", before.notRun ? `passes, and ${before.notRun} before` : "passes, and failed before"];
  }
  const baselineHasFailures = !before.notRun && Boolean(before.failures?.length);
  if (after.notRun) {
    return before.passed || baselineHasFailures
      ? ["regressed", `${after.notRun}, but ran before the change`]
      : ["not-run", `${after.notRun}, so the change is unverified`];
  }
  const regression: [CheckVerdict, string] = [
    "regressed",
    newFailureCount > 0 ? `fails, with ${formatCount(newFailureCount, "new failure")}` : "fails in a new way",
  ];
  if (before.passed || (before.notRun && before.exitCode === 0)) return regression;
  if (after.timedOut)
    return before.timedOut || before.notRun ? ["unverified", "timed out, so the change is unverified"] : regression;
  if (before.notRun) {
    return after.failures?.length
      ? ["unclear", `fails, and ${before.notRun} before; whether the change causes a failure could not be told`]
      : ["unverified", `fails without a report, and ${before.notRun} before, so the change is unverified`];
  }
  if (before.timedOut || !baselineHasFailures)
    return ["unclear", "fails, as it did before; whether any failure is new could not be told"];
  // A suite that listed failures before and lists none now has crashed.
  if (newFailureCount > 0 || !after.failures?.length) return regression;
  return ["still-failing", "fails, as it did before, with no new failure"];
}

/** Returns the results of `outcome`, or `unverified` for each configured check if it has a patch and no results. */
export function resolveCheckResults(
  outcome: { patch: Uint8Array | string; checks?: CheckResult[] },
  commands: CheckCommands,
): CheckResult[] | undefined {
  return outcome.checks ?? (outcome.patch.length > 0 ? createUnverifiedResults(commands) : undefined);
}

/** Returns undefined if no check is configured. */
export function createUnverifiedResults(commands: CheckCommands): CheckResult[] | undefined {
  const checks = getConfiguredChecks(commands);
  if (checks.length === 0) return undefined;
  const description = "has no result for this patch, so the change is unverified";
  return checks.map(({ command }) => ({ command, verdict: "unverified", description, newFailures: [], output: "" }));
}

export function isBlocking({ verdict }: CheckResult): boolean {
  return verdict === "regressed" || verdict === "not-run" || verdict === "unverified";
}

/** Returns why a patch with these `results` must not be applied or pushed, or undefined if it may be. */
export function getBlockingReason(results: readonly CheckResult[] | undefined): string | undefined {
  const reasons = (results ?? []).filter(isBlocking).map(({ command, description }) => `"${command}" ${description}.`);
  return reasons.length > 0 ? `${reasons.join(" ")} Pass --allow-failing-checks to override.` : undefined;
}

/** Each element of `removed` cancels one equal element of `items`. */
function subtractMultiset(items: string[], removed: string[]): string[] {
  const counts = new Map<string, number>();
  for (const name of removed) counts.set(name, (counts.get(name) ?? 0) + 1);
  return items.filter((name) => {
    const remainingCount = counts.get(name) ?? 0;
    counts.set(name, remainingCount - 1);
    return remainingCount <= 0;
  });
}
