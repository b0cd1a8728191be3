import { getErrorMessage, UsageError } from "../util/errors.ts";
import { type Branch, chooseBranch, getBranchName } from "./branch.ts";
import { runHostGit } from "./git.ts";
import { formatLine } from "./markdown.ts";
import { formatFollowUpComment, formatPullBody, type RunSummary } from "./report.ts";
import type { Staging } from "./staging.ts";
import type { Forge, Issue, Project, Pull } from "./types.ts";

/** Files that CI or a later run would execute with the project's secrets before any review. */
const CI_CONFIG = /^(\.github(\/(workflows|actions)(\/|$)|$)|\.gitlab(\/ci\/|$)|\.gitlab-ci\.ya?ml$|\.tsugi\.yaml$)/i;

/** The target of a patch. It is resolved, and push access is verified, before the run. */
export interface PullRequestPlan {
  forge: Forge;
  project: Project;
  staging: Staging;
  branch: Branch;
  /** The commit that the agent starts from. */
  start: string;
  title: string;
  issue?: Issue;
}

/** Has `url` if a pull request was opened or updated, and `reason` if publishing failed. */
export interface PullRequestResult {
  outcome: "opened" | "updated" | "no-fix" | "failed";
  url?: string;
  reason?: string;
}

/** `pull` is the pull request to update, if the caller already knows it. */
export async function planPullRequest(
  target: Omit<PullRequestPlan, "branch" | "start">,
  checkout: string,
  taskId: string,
  pull?: Pull,
): Promise<PullRequestPlan> {
  const { forge, project, staging, issue } = target;
  const branch = pull
    ? { name: pull.branch, head: await staging.fetch(pull.branch), pull, isFollowUp: true }
    : await chooseBranch(forge, staging, getBranchName(issue?.number ?? taskId));
  const start =
    (branch.isFollowUp && branch.head) || (await requirePublishedHead(checkout, staging, project.defaultBranch));
  await staging.requirePushAccess(start, branch.name, branch.head);
  return { ...target, branch, start };
}

/**
 * Rejects uncommitted changes, which would be tested but not pushed, and unpushed commits, which would be published.
 */
async function requirePublishedHead(checkout: string, staging: Staging, base: string): Promise<string> {
  const [head, remoteHead] = await Promise.all([runHostGit(checkout, ["rev-parse", "HEAD"]), staging.fetch(base)]);
  if (!remoteHead || !(await staging.contains(remoteHead, head))) {
    throw new UsageError(
      `A pull request starts from ${base}, and ${checkout} has commits that are not on the server's ${base}. ` +
        `Switch to ${base}, or push them first.`,
    );
  }
  const status = await runHostGit(checkout, ["status", "--porcelain", "--untracked-files=no"]);
  if (status) {
    throw new UsageError(`--open-pr cannot include uncommitted changes in ${checkout}. Stash them:\n${status}`);
  }
  return head;
}

/** Pushes the patch, then opens or updates the pull request. */
export async function publishPullRequest(
  plan: PullRequestPlan,
  summary: RunSummary,
  allowWorkflowChanges: boolean,
): Promise<PullRequestResult> {
  const { forge, project, staging, branch, start, issue } = plan;
  const title = formatLine(plan.title, 200) || "Untitled change";
  const head = branch.isFollowUp ? await staging.fetch(branch.name) : branch.head;
  if (branch.isFollowUp && !head) throw new UsageError(`The branch ${branch.name} was deleted during the run.`);
  const parent = (branch.isFollowUp && head) || start;

  const message = `${branch.isFollowUp ? "Follow up" : "Fix"}: ${title}${issue ? `\n\nFor ${issue.url}` : ""}`;
  const commit = await staging.commit({ ...summary, start }, parent, message, !branch.isFollowUp);
  const ciPaths = commit.paths.filter((path) => CI_CONFIG.test(path) || path === project.pipelineFile);
  if (ciPaths.length > 0 && !allowWorkflowChanges) {
    throw new UsageError(
      `The patch was not pushed, as it changes what CI runs: ${ciPaths.slice(0, 5).join(", ")}. ` +
        "Review and push it manually, or pass --allow-workflow-changes.",
    );
  }
  await staging.push(commit.id, branch.name, head);

  try {
    const pull = await forge.findOpenPull(branch.name);
    const body = formatPullBody(summary, issue);
    if (!pull) {
      const { url } = await forge.openDraft(branch.name, project.defaultBranch, `Fix: ${title}`, body);
      return { outcome: "opened", url };
    }
    const thread = { kind: "pull", number: pull.number } as const;
    if (branch.isFollowUp) await forge.postComment(thread, formatFollowUpComment(summary, commit.id, parent !== start));
    else await forge.updatePullBody(pull.number, body);
    return { outcome: "updated", url: pull.url };
  } catch (error) {
    throw new UsageError(`${branch.name} was pushed, but the pull request API call failed: ${getErrorMessage(error)}`);
  }
}
