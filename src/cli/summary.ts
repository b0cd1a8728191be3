import { type CheckResult, isBlocking } from "../checks/verdict.ts";
import type { Totals } from "../events/events.ts";
import { formatEvidence } from "../events/evidence.ts";
import { isTransientFailure } from "../events/termination.ts";
import type { RunReport } from "../run/publish.ts";
import { findProgram } from "../sandbox/process.ts";
import { quoteShell } from "../sandbox/quote.ts";
import { formatCount, formatDollars } from "../util/format.ts";
import { createStyler, sanitizeTerminalText } from "../util/terminal.ts";
import { formatLeftOutPaths } from "../workspace/generated-files.ts";
import { summarizePatch } from "../workspace/patch.ts";

const MAX_CHANGES = 20;

const getCacheHitRate = ({ usage }: RunReport) => (usage.input > 0 ? usage.cacheRead / usage.input : 0);

function toJsonCheck({ command, verdict, description, newFailures }: CheckResult): object {
  return { command, verdict, description, new_failures: newFailures };
}

export function toJsonSummary(report: RunReport): object {
  const { id, status, reason, textPatch, leftOut, calls, usage, cost, files, applied, evidence } = report;
  const usageFields = { steps: calls, cost, usage, cache_hit_rate: getCacheHitRate(report) };
  return {
    instance_id: id,
    exit_status: status,
    reason,
    summary: report.summary,
    evidence: evidence && { command: evidence.command, result: evidence.result, description: formatEvidence(evidence) },
    patch: textPatch,
    changes: summarizePatch(textPatch),
    left_out: leftOut,
    checks: report.checks?.map(toJsonCheck),
    ...usageFields,
    files,
    applied,
    pull_request: report.pullRequest,
  };
}

export function formatSpending({ cost, calls }: Totals): string {
  return `${cost === null ? "unknown (set agent.model.prices)" : formatDollars(cost)} for ${formatCount(calls, "step")}`;
}

export function printSummary(report: RunReport, stream: NodeJS.WriteStream): void {
  const { status, reason, leftOut, usage, files, pullRequest, summary, evidence } = report;
  const style = createStyler(stream);
  const changes = summarizePatch(report.textPatch);
  const sumLines = (key: "added" | "removed") => changes.reduce((total, change) => total + change[key], 0);
  const formatDelta = (added: number, removed: number) =>
    `${style("green", `+${added}`)} ${style("red", `-${removed}`)}`;
  const changeTotals = `${formatCount(changes.length, "file")} changed, ${formatDelta(sumLines("added"), sumLines("removed"))}`;
  const cacheLabel = `cache hit rate ${Math.round(100 * getCacheHitRate(report))}%`;

  const lines = [
    "",
    `Status:   ${style(status === "submitted" ? "green" : "yellow", status)}`,
    reason && `Reason:   ${sanitizeTerminalText(reason)}`,
    summary && `Summary:  ${sanitizeTerminalText(summary).replaceAll("\n", "\n          ")}`,
    `Changes:  ${changes.length > 0 ? changeTotals : "none"}`,
    ...changes
      .slice(0, MAX_CHANGES)
      .map(({ path, added, removed }) => `            ${sanitizeTerminalText(path)} ${formatDelta(added, removed)}`),
    leftOut.length > 0 && `Left out: ${sanitizeTerminalText(formatLeftOutPaths(leftOut, MAX_CHANGES))}`,
    evidence && `Evidence: ${sanitizeTerminalText(evidence.command)} ${formatEvidence(evidence)}`,
    ...(report.checks ?? []).map((check) => {
      const description = style(isBlocking(check) ? "red" : "reset", check.description);
      return `Check:    ${sanitizeTerminalText(check.command)} ${description}`;
    }),
    `Cost:     ${formatSpending(report)}, ${usage.input} tokens in, ${usage.output} out, ${cacheLabel}`,
    `Log:      ${files.log}`,
    ...(changes.length > 0 ? [`Patch:    ${files.patch}`, formatApplyStatus(report)] : []),
    pullRequest?.url && `Pull request ${pullRequest.outcome}: ${sanitizeTerminalText(pullRequest.url)}`,
    pullRequest && !pullRequest.url && `No pull request: ${sanitizeTerminalText(pullRequest.reason ?? "")}`,
  ];
  stream.write(`${lines.filter((line) => typeof line === "string").join("\n")}\n`);
}

/** Prints the resume command if a limit, an interrupt or a transient failure ended the run. */
export function printResumeCommand({ ending, limit, files }: RunReport, stream: NodeJS.WriteStream): void {
  if (!limit && ending !== "exit_interrupted" && !isTransientFailure(ending)) return;
  const advice = limit ? `  # with a higher ${limit === "steps" ? "--max-steps" : "--cost-limit"}` : "";
  stream.write(`To resume: tsugi run --resume ${quoteShell(files.directory)}${advice}\n`);
}

function formatApplyStatus({ applied, checkout, files }: RunReport): string {
  if (applied === true) return `Applied:  to ${checkout}`;
  // Unlike `git apply`, this merges with later edits and bypasses the checkout's filters.
  const command = checkout
    ? `cd ${quoteShell(checkout)} && ${findProgram("tsugi") ? "tsugi" : quoteShell(process.argv[1] ?? "")} apply ${quoteShell(files.directory)}`
    : `git apply ${quoteShell(files.patch)}`;
  return `${applied ? `Not applied, and no file was changed. ${sanitizeTerminalText(applied)}\n` : ""}To apply: ${command}`;
}
