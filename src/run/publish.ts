import { getBlockingReason } from "../checks/verdict.ts";
import type { PullRequestPlan, PullRequestResult } from "../forge/pull-request.ts";
import { getErrorMessage } from "../util/errors.ts";
import type { RunResult } from "./execute.ts";
import type { RunPlan } from "./resolve.ts";

export interface RunReport extends RunResult {
  /** The user's checkout, unless the repository was in the image or a temporary clone. */
  checkout?: string;
  /** Set if applying was requested: true, or the reason why no file was changed. */
  applied?: true | string;
  /** Set when a pull request was requested. */
  pullRequest?: PullRequestResult;
}

/** Applies the patch and opens a pull request if `plan` requests them. Failures are returned in the report. */
export async function publishResult(plan: RunPlan, result: RunResult): Promise<RunReport> {
  const { config, checkout, branch, forgeTask } = plan;
  const report: RunReport = { ...result, checkout, applied: undefined };
  if (checkout && config.actions.apply_patch_locally && result.status === "submitted" && result.patch.length > 0) {
    const { applyToCheckout } = await import("../workspace/apply/apply.ts");
    report.applied = findBlockingReason(plan, result) ?? applyToCheckout(checkout, { ...result, branch }) ?? true;
  }
  if (forgeTask?.pullRequestPlan) report.pullRequest = await openPullRequest(forgeTask.pullRequestPlan, plan, result);
  return report;
}

function findBlockingReason({ config }: RunPlan, { checks }: Pick<RunResult, "checks">): string | undefined {
  return config.actions.allow_failing_checks ? undefined : getBlockingReason(checks);
}

/** Never rejects, so that the summary with the patch path is still printed. */
async function openPullRequest(target: PullRequestPlan, plan: RunPlan, result: RunResult): Promise<PullRequestResult> {
  if (result.patch.length === 0) return { outcome: "no-fix", reason: "Nothing was changed." };
  if (result.status !== "submitted") return { outcome: "no-fix", reason: "The agent did not submit its change." };
  try {
    const summary = (await import("../forge/report.ts")).buildRunSummary(result, plan.env);
    const blockingReason = findBlockingReason(plan, summary);
    if (blockingReason) return { outcome: "failed", reason: `The patch was not pushed. ${blockingReason}` };
    const { publishPullRequest } = await import("../forge/pull-request.ts");
    return await publishPullRequest(target, summary, plan.config.actions.allow_workflow_changes);
  } catch (error) {
    return { outcome: "failed", reason: getErrorMessage(error) };
  }
}
