import { loadEnvironment } from "../../config/environment.ts";
import { readConfigSources } from "../../config/load.ts";
import { buildConfig } from "../../config/options.ts";
import { parseIssueBranch } from "../../forge/branch.ts";
import { createForge } from "../../forge/connect.ts";
import { getCloneUrl, getIssueUrl } from "../../forge/reference.ts";
import { buildRunSummary, formatErrorComment, formatNoPullComment, formatSuccess } from "../../forge/report.ts";
import type { Review } from "../../forge/resolve-task.ts";
import { formatTokenHint } from "../../forge/servers.ts";
import type { Forge } from "../../forge/types.ts";
import type { Env } from "../../model/types.ts";
import type { RunReport } from "../../run/publish.ts";
import { resolveRun } from "../../run/resolve.ts";
import { type RunOptions, runPlan } from "../../run/run.ts";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { type Ignored, readTrigger, type Trigger, type TriggerOptions } from "./trigger.ts";

const COMMENT_TIMEOUT_MS = 180_000;

export interface EventResult {
  outcome: NonNullable<RunReport["pullRequest"]>["outcome"] | "ignored";
  /** Markdown for the job summary and the comment. */
  summary: string;
  report?: RunReport;
  /** The error that prevented the run or the posting of its result. */
  error?: unknown;
}

/** Handles the event that started this CI job. May open a pull request, push a follow-up commit or post a comment. */
export async function respondToEvent(flags: RunOptions & TriggerOptions): Promise<EventResult> {
  const options = { ...flags, config: readConfigSources(flags.config) };
  // Warnings are suppressed here because `resolveRun` emits them again.
  const { env_var_path } = await buildConfig({ ...options, onWarning() {} });
  const { env = loadEnvironment(env_var_path), signal } = options;
  const trigger = await readTrigger(env, options);
  if ("ignored" in trigger) return { outcome: "ignored", summary: trigger.ignored };
  const { server } = trigger.project;
  if (!server.token) throw new UsageError(`The job has no token: ${formatTokenHint(server)}.`);
  const request = await authorizeTrigger(createForge(trigger.project, signal), trigger);
  if ("ignored" in request) return { outcome: "ignored", summary: request.ignored };

  // Uses a fresh clone: the job's checkout may be on another branch and may contain the job's token.
  const issue = getIssueUrl({ ...trigger.project, number: request.issue });
  const repo = getCloneUrl(trigger.project);
  const response = await runAndSummarize({ ...options, env, issue, repo, openPr: true }, request.review);
  if (response.report?.pullRequest?.url) return response;
  try {
    // Uses a separate signal, so that a cancelled job still posts its result.
    const forge = createForge(trigger.project, AbortSignal.timeout(COMMENT_TIMEOUT_MS));
    await forge.postComment(trigger.thread, response.summary);
    return response;
  } catch (error) {
    return { ...response, outcome: "failed", error: response.error ?? error };
  }
}

/** Queries the API, because the event payload reports membership but not write permission. */
async function authorizeTrigger(
  forge: Forge,
  { user, thread, feedback }: Trigger,
): Promise<{ issue: number; review?: Review } | Ignored> {
  if (!(await forge.canWrite(user))) return { ignored: "Only someone with write access can start a run." };
  if (thread.kind === "issue") return { issue: thread.number };
  const pull = await forge.getPull(thread.number);
  const issue = parseIssueBranch(pull.branch);
  if (!issue || pull.fromFork || !pull.open) return { ignored: "This is not an open pull request of Tsugi's." };
  return { issue, review: { pull, feedback } };
}

async function runAndSummarize(options: RunOptions & { env: Env }, review: Review | undefined): Promise<EventResult> {
  try {
    const report = await runPlan(await resolveRun({ ...options, review }), options);
    const { outcome = "failed", url } = report.pullRequest ?? {};
    const runSummary = buildRunSummary(report, options.env);
    return { outcome, report, summary: url ? formatSuccess(runSummary) : formatNoPullComment(runSummary) };
  } catch (error) {
    return { outcome: "failed", error, summary: formatErrorComment(getErrorMessage(error), options.env) };
  }
}
