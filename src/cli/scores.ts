import { computeWilsonInterval } from "../eval/compare/statistics.ts";
import type { Summary } from "../eval/grading/summary.ts";
import type { Grade } from "../eval/grading/test-report.ts";
import { sanitizeTerminalText } from "../util/terminal.ts";

export const formatPercent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;

export function describeGrade({ outcome, cause, message }: Grade): string {
  const details = `${cause ? ` (${cause.reason})` : ""}${message ? `: ${message}` : ""}`;
  return sanitizeTerminalText(outcome.replace("_", " ") + details);
}

export function formatScore(summary: Summary): string[] {
  const { resolved_instances: resolved, total_instances: total, attempts } = summary;
  const interval = computeWilsonInterval(resolved, total).map(formatPercent).join(" to ");
  const otherCounts = Object.entries({
    unresolved: summary.unresolved_instances,
    "with an empty patch": summary.empty_patch_instances,
    "with an error": summary.error_instances,
    [`not submitted (of the rest, ${formatPercent(resolved / (summary.submitted_instances || 1))} are resolved)`]:
      summary.incomplete_ids.length,
  }).flatMap(([label, count]) => (count > 0 ? [`${count} ${label}`] : []));
  const failureCount = summary.infra_failure_instances;
  return [
    `Resolved: ${resolved} of ${total}, ${attempts ? "selected" : "pass@1"} ${formatPercent(summary.resolve_rate)} (95% interval ${interval})`,
    attempts && formatAttempts(attempts),
    otherCounts.length > 0 && `Others:   ${otherCounts.join(", ")}`,
    failureCount > 0 && `Caution:  ${failureCount} of those could not be run or graded, so the score may be too low`,
  ].filter((line) => typeof line === "string");
}

function formatAttempts({ n, pass_at_1, pass_at_n, not_graded }: NonNullable<Summary["attempts"]>): string {
  const warning = not_graded > 0 ? ` (${not_graded} could not be graded)` : "";
  return `Attempts: pass@1 ${formatPercent(pass_at_1)}, pass@${n} ${formatPercent(pass_at_n)}${warning}`;
}
