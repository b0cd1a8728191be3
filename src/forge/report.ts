import type { CheckResult, CheckVerdict } from "../checks/verdict.ts";
import type { Evidence, ExitStatus, LoggedEvent, RunStartedEvent, Totals } from "../events/events.ts";
import { formatEvidence } from "../events/evidence.ts";
import { filterEvents, getWinnerEvents } from "../events/log.ts";
import { readLog } from "../events/log-file.ts";
import type { Env } from "../model/types.ts";
import type { Outcome } from "../strategies/strategy.ts";
import { formatCostLabel, formatCount } from "../util/format.ts";
import { summarizePatch } from "../workspace/patch.ts";
import { formatCodeBlock, formatCodeSpan, formatQuote } from "./markdown.ts";
import { SIGNATURE } from "./problem.ts";
import type { PullRequestResult } from "./pull-request.ts";
import type { Issue } from "./types.ts";

// These limits keep every post under half of GitHub's maximum of 65,536 characters.
const MAX_SUMMARY_CHARS = 2000;
const MAX_LOG_CHARS = 3000;
const MAX_LIST_ITEMS = 20;

const VERDICT_ICONS: Record<CheckVerdict, string> = {
  passing: "✅",
  fixed: "✅",
  regressed: "❌",
  "still-failing": "⚠️",
  unclear: "⚠️",
  "not-run": "❌",
  unverified: "❌",
};

interface FinishedRun extends Outcome, Totals {
  status: ExitStatus;
  files: { log: string };
  pullRequest?: PullRequestResult;
}

export interface RunSummary extends FinishedRun {
  model: string;
  /** The agent's summary, or else its last text. */
  account: string;
  jobUrl?: string;
}

/** Reads all text from the event log, where secrets are already redacted. */
export function buildRunSummary(report: FinishedRun, env: Env): RunSummary {
  const events = readLog(report.files.log) as LoggedEvent[];
  const replies = filterEvents(getWinnerEvents(events), "reply");
  const lastThought = replies.findLast(({ thought }) => thought.trim())?.thought ?? "";
  const { reason, checks, summary, evidence, patch: textPatch = "" } = filterEvents(events, "run_ended").at(-1) ?? {};
  const { model } = events[0] as RunStartedEvent;
  return {
    ...report,
    reason,
    checks,
    evidence,
    textPatch,
    model,
    account: summary ?? lastThought,
    jobUrl: getJobUrl(env),
  };
}

export function formatPullBody(summary: RunSummary, issue: Issue | undefined): string {
  return joinWithSignature(issue && `Closes ${issue.url}`, ...formatSections(summary));
}

export function formatFollowUpComment(summary: RunSummary, commit: string, hasMoved: boolean): string {
  const warning = hasMoved && "The branch moved during the run, and the checks did not see its newer commits.";
  return joinWithSignature(`Pushed a follow-up commit, ${commit}.`, warning, ...formatSections(summary));
}

export function formatSuccess(summary: RunSummary): string {
  return joinWithSignature(
    `**Tsugi ${summary.pullRequest?.outcome} ${summary.pullRequest?.url}**`,
    ...formatSections(summary),
  );
}

export function formatNoPullComment(summary: RunSummary): string {
  const { pullRequest, status, reason, patch, textPatch } = summary;
  const ending =
    status === "submitted"
      ? "The agent ended without changing anything."
      : `The run ended with ${formatCodeSpan(status)}.`;
  const explanation =
    pullRequest?.outcome === "failed"
      ? ["**Tsugi made a change, but could not propose it.**", formatCodeBlock(pullRequest.reason ?? "", MAX_LOG_CHARS)]
      : [`**Tsugi found no fix.** ${ending}`, reason && formatCodeBlock(reason, MAX_LOG_CHARS)];
  const nextSteps = [
    patch.length > 0 &&
      `The patch (${formatCount(summarizePatch(textPatch).length, "file")}) is among the job's artifacts.`,
    "To try again, comment `/tsugi` followed by whatever would help, such as a failing command or where to look.",
  ];
  return joinWithSignature(...explanation, ...formatSections(summary), nextSteps.filter(Boolean).join(" "));
}

export function formatErrorComment(errorMessage: string, env: Env): string {
  const url = getJobUrl(env);
  return joinWithSignature(
    "**Tsugi could not do the run.**",
    formatCodeBlock(errorMessage, MAX_LOG_CHARS),
    url && `[The job's log](${url})`,
  );
}

function formatSections(summary: RunSummary): (string | false)[] {
  const { account, checks = [], evidence, textPatch, model, calls, cost, jobUrl } = summary;
  const changes = summarizePatch(textPatch).map(
    (file) => `${formatCodeSpan(file.path)} +${file.added} −${file.removed}`,
  );
  const checkList = [...checks.map(formatCheck), ...(evidence ? [formatEvidenceEntry(evidence)] : [])].join("\n\n");
  const jobLink = jobUrl ? ` · [log and trajectory](${jobUrl})` : "";
  return [
    account !== "" && `### The agent's account\n\n${formatQuote(account, MAX_SUMMARY_CHARS)}`,
    changes.length > 0 && `### Checks\n\n${checkList || "⚠️ No tests were run on this change."}`,
    changes.length > 0 && `### Changes\n\n${formatList(changes)}`,
    `<sub>Written by a model, with Tsugi · ${formatCodeSpan(model)} · ${formatCount(calls, "step")} · ${formatCostLabel(cost)}${jobLink}</sub>`,
  ];
}

function formatCheck({ command, verdict, description, newFailures, output }: CheckResult): string {
  return [
    `${VERDICT_ICONS[verdict]} ${formatCodeSpan(command)} ${description}.`,
    formatList(newFailures.map(formatCodeSpan)),
    formatOutput("Output", output),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function formatEvidenceEntry({ command, result, outputBefore, outputAfter }: Evidence): string {
  const icon = result === "fails-before" ? "✅" : "⚠️";
  return [
    `${icon} The agent's test command, ${formatCodeSpan(command)}, ${formatEvidence({ result })}.`,
    formatOutput("Output before", outputBefore),
    formatOutput("Output after", outputAfter),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function formatOutput(label: string, output: string): string {
  return (
    output.trim() && `<details><summary>${label}</summary>\n\n${formatCodeBlock(output, MAX_LOG_CHARS)}\n\n</details>`
  );
}

function formatList(items: string[]): string {
  const overflow = items.length > MAX_LIST_ITEMS ? [`and ${items.length - MAX_LIST_ITEMS} more`] : [];
  return [...items.slice(0, MAX_LIST_ITEMS), ...overflow].map((item) => `- ${item}`).join("\n");
}

function joinWithSignature(...paragraphs: (string | false | undefined)[]): string {
  return [...paragraphs.filter(Boolean), SIGNATURE].join("\n\n");
}

function getJobUrl(env: Env): string | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
  return server && repository && run ? `${server}/${repository}/actions/runs/${run}` : env.CI_JOB_URL;
}
