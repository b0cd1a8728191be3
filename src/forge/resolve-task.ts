import { mkdir } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Config } from "../config/schema.ts";
import { readProblemStatement } from "../config/task.ts";
import type { Env } from "../model/types.ts";
import { createTempDirectory } from "../sandbox/backends/host.ts";
import { UsageError } from "../util/errors.ts";
import { createForge } from "./connect.ts";
import { runHostGit } from "./git.ts";
import { type Location, resolveLocation } from "./locate.ts";
import { formatFollowUp, formatIssueStatement, SUMMARY_PROMPT } from "./problem.ts";
import { type PullRequestPlan, planPullRequest } from "./pull-request.ts";
import { getCloneUrl, getIssueUrl, isSameProject } from "./reference.ts";
import { formatTokenHint } from "./servers.ts";
import { openStaging } from "./staging.ts";
import type { Comment, Issue, IssueRef, Pull } from "./types.ts";

/** A maintainer's feedback on a pull request that Tsugi opened. */
export interface Review {
  pull: Pull;
  feedback: Comment[];
}

export interface ForgeTask {
  id: string;
  problem: string;
  issueUrl?: string;
  /** Undefined when the repository is in the image. */
  directory?: string;
  /** The clone URL, if `directory` is a temporary clone that `close` deletes. */
  clonedFrom?: string;
  pullRequestPlan?: PullRequestPlan;
  close(): Promise<void>;
}

interface ResolveContext {
  env: Env;
  signal: AbortSignal;
  review?: Review;
}

/** Fetches the issue, finds or clones its repository, and verifies the preconditions of `actions.open_pr`. */
export async function resolveForgeTask(config: Config, context: ResolveContext): Promise<ForgeTask> {
  const { problem_statement: statement, actions } = config;
  const { repo } = config.env;
  const location = await resolveLocation({
    issue: statement.github_url ?? undefined,
    directory: repo.path ?? undefined,
    projectUrl: repo.github_url ?? undefined,
    env: context.env,
  });
  const issue = location.issue && (await createForge(location.issue, context.signal).getIssue(location.issue.number));
  const task =
    location.issue && issue
      ? { id: statement.id ?? getInstanceId(location.issue), problem: formatIssueStatement(issue) }
      : readProblemStatement(statement);

  const isInImage = repo.repo_name && !repo.path && !repo.github_url;
  if (isInImage && actions.open_pr) {
    throw new UsageError("--open-pr needs a repository on this machine or on the forge, not one in the image.");
  }
  const baseTask = { ...task, issueUrl: location.issue && getIssueUrl(location.issue), close: async () => {} };
  if (isInImage) return baseTask;
  if (location.directory && !actions.open_pr) return { ...baseTask, directory: location.directory };

  // The set-up cache needs a stable path, because installed packages embed absolute paths.
  const scratch = createTempDirectory("clone");
  try {
    const repository = await prepareRepository(location, task, issue, { ...context, actions, scratch: scratch.path });
    return { ...baseTask, ...repository, close: scratch.remove };
  } catch (error) {
    await scratch.remove();
    throw error;
  }
}

/** Clones the project, or the branch to continue, into `scratch` unless the user has a checkout of it. */
async function prepareRepository(
  location: Location,
  task: Pick<ForgeTask, "id" | "problem">,
  issue: Issue | undefined,
  { signal, review, actions, scratch }: ResolveContext & { actions: Config["actions"]; scratch: string },
): Promise<Partial<ForgeTask>> {
  if (!location.project) {
    throw new UsageError(`--open-pr needs a remote on GitHub or GitLab, and ${location.directory} has none.`);
  }
  const { server } = location.project;
  if (actions.open_pr && !server.token) throw new UsageError(`--open-pr needs a token: ${formatTokenHint(server)}.`);
  const project = await createForge(location.project, signal).getProject();
  // After a rename only GET requests are redirected, so writes need the canonical path.
  const canonicalRef = { server, path: project.path };
  const isRenamed = !isSameProject(canonicalRef, location.project);
  const remote = { server, url: (!isRenamed && location.pushUrl) || getCloneUrl(canonicalRef) };

  async function cloneProject(branch?: string) {
    if (actions.apply_patch_locally) {
      throw new UsageError("--apply needs a local checkout, but this run uses a temporary clone.");
    }
    // The path includes the owner, so that projects with the same name do not share a set-up cache entry.
    const directory = join(scratch, branch ? "branch" : "default", posix.resolve("/", project.path));
    await mkdir(directory, { recursive: true });
    // The token is passed in the environment, so the clone's config does not contain it.
    const flags = branch ? ["--single-branch", `--branch=${branch}`] : [];
    await runHostGit(directory, ["clone", "--quiet", ...flags, "--", remote.url, "."], { server, signal });
    return { directory, clonedFrom: getCloneUrl(canonicalRef) };
  }

  const checkout = location.directory ? { directory: location.directory } : await cloneProject(review?.pull.branch);
  if (!actions.open_pr) return checkout;

  if (project.archived) throw new UsageError(`${project.path} is archived and does not accept pull requests.`);
  if (issue?.confidential) throw new UsageError(`${issue.url} is confidential, and a merge request would disclose it.`);
  const staging = await openStaging(join(scratch, "staging"), checkout.directory, remote, signal);
  const title = issue?.title ?? task.problem.split("\n", 1).join("");
  const target = { forge: createForge(canonicalRef, signal), project, staging, title, issue };
  const plan = await planPullRequest(target, checkout.directory, task.id, review?.pull);

  const { isFollowUp, name } = plan.branch;
  const problem = isFollowUp ? formatFollowUp(task.problem, review?.feedback ?? []) : task.problem;
  const workspace = isFollowUp && !review ? await cloneProject(name) : checkout;
  return { ...workspace, problem: `${problem}\n\n${SUMMARY_PROMPT}`, pullRequestPlan: plan };
}

/** Matches SWE-agent's instance id for an issue. */
function getInstanceId({ path, number }: IssueRef): string {
  return `${path.replaceAll("/", "__").replace(/^\W/, "_").slice(-150)}-i${number}`;
}
