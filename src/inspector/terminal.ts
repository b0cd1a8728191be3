// Formats a run, or a table of runs, for `tsugi inspect`.
import { formatCount, formatDollars } from "../util/format.ts";
import { createStyler, type Style, sanitizeTerminalText } from "../util/terminal.ts";
import { splitDiff } from "./diff.ts";
import { describeTests, formatStepStats, formatStepTitle, getTone, STATUS_BADGES, type Tone } from "./labels.ts";
import { type Action, type Entry, getSteps, type Run, type RunRow } from "./run.ts";

const TONE_STYLES: Record<Tone, Style> = {
  success: "green",
  error: "red",
  warning: "yellow",
  pending: "blue",
  neutral: "dim",
};
const DIFF_STYLES: Record<string, Style> = { added: "green", removed: "red", hunk: "cyan", meta: "bold" };
const PREVIEW_LINES = 20;

/** With `full`, nothing is truncated, and prompts and reasoning are included. */
export function formatRun(run: Run, full: boolean): string {
  const formatLine = (text: string, style?: Style) => colorize(joinLines(text), style);
  const formatStatus = (text: string) => formatLine(text, TONE_STYLES[getTone(text)]);

  // `margin` prefixes every line, so that run output cannot be mistaken for a heading.
  function formatBlock(text: string, margin: string, style?: Style, limit = PREVIEW_LINES): string[] {
    if (!text.trim()) return [];
    const lines = text.replace(/^\n+/, "").trimEnd().split("\n");
    const visible = full ? lines : lines.slice(0, limit);
    const hiddenCount = lines.length - visible.length;
    const notice =
      hiddenCount > 0 ? [colorize(`… ${formatCount(hiddenCount, "more line")} (--full shows them)`, "dim")] : [];
    return [...visible.map((line) => colorize(line, style)), ...notice].map((line) => colorize(margin, "dim") + line);
  }
  const formatProse = (text: string, style?: Style) => formatBlock(text, "  ", style, Number.POSITIVE_INFINITY);

  function formatAction({ command, status, output }: Action): string[] {
    const badge = status !== "ok" && STATUS_BADGES[status];
    const statusLines = badge ? [colorize(`  ✕ ${badge.label}`, TONE_STYLES[badge.tone])] : [];
    const input = formatBlock(command, "  > ", "cyan").map((line, index) => (index ? line : line.replace(">", "$")));
    return [...input, ...statusLines, ...formatBlock(output, "  │ ")];
  }

  function formatEntry(entry: Entry): string[] {
    const prefix = entry.attempt === undefined ? "" : `Attempt ${entry.attempt} · `;
    const formatHeading = (text: string) => formatLine(prefix + text, "bold");
    switch (entry.kind) {
      case "step":
        return [
          `${formatHeading(formatStepTitle(entry))}  ${colorize(formatStepStats(entry), "dim")}`.trimEnd(),
          ...formatProse((full && entry.reasoning) || "", "dim"),
          ...formatProse(entry.thought),
          ...entry.actions.flatMap(formatAction),
        ];
      case "collapsed":
        return full ? [formatHeading(entry.title), ...formatProse(entry.text)] : [];
      case "note":
        return [formatHeading("Note"), ...formatBlock(entry.text, "  ")];
      case "tests": {
        const { title, label, tone } = describeTests(entry);
        const heading = `${formatHeading(title)}  ${colorize(label, TONE_STYLES[tone])}`;
        return [heading, ...formatAction({ ...entry, status: "ok" })];
      }
      case "selection":
        return [
          formatHeading(`Attempt ${entry.winner} was chosen`),
          ...formatProse(entry.reason),
          ...entry.candidates.flatMap((candidate) => [
            `${formatLine(`  Attempt ${candidate.attempt}`)}  ${formatStatus(candidate.status)}`,
            ...formatBlock(candidate.evidence.join("\n"), "    - "),
          ]),
        ];
    }
  }

  const diffLines = splitDiff(run.patch).flatMap((file) => file.lines);
  const diff = diffLines.map(({ text, kind }) => `  ${colorize(text, DIFF_STYLES[kind])}`);
  const failedTests = run.grade?.failedTests ?? [];
  const summary = [
    formatStatus(run.status),
    run.grade && formatStatus(run.grade.verdict),
    formatCount(getSteps(run.entries).length, "step"),
    `cost ${formatDollars(run.cost)}`,
    run.reason && formatLine(run.reason),
  ];
  const sections = [
    [`${formatLine(run.id, "bold")}  ${formatLine([run.agent, run.model].filter(Boolean).join(" · "), "dim")}`],
    run.problem ? [colorize("Problem", "bold"), ...formatBlock(run.problem, "  ")] : [],
    ...sortByAttempt(run.entries).map(formatEntry),
    diff.length > 0 ? [colorize("Final diff", "bold"), ...diff] : [],
    failedTests.length > 0 ? [colorize("Failed in grading", "bold"), ...formatBlock(failedTests.join("\n"), "  ")] : [],
    [summary.filter(Boolean).join(" · ")],
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
}

/** Parallel attempts interleave in a log. Makes each contiguous, starting at the first entry of any attempt. */
function sortByAttempt(entries: Entry[]): Entry[] {
  const firstIndex = entries.findIndex((entry) => entry.attempt !== undefined);
  const getRank = ({ attempt }: Entry) => attempt ?? Number.MAX_SAFE_INTEGER;
  return [...entries.slice(0, firstIndex), ...entries.slice(firstIndex).sort((a, b) => getRank(a) - getRank(b))];
}

export function formatTable(rows: RunRow[]): string {
  const sorted = rows.toSorted((a, b) => a.file.localeCompare(b.file));
  const cells = sorted.map(({ status, verdict = "", steps, cost, file }) =>
    [status, verdict, String(steps), formatDollars(cost), file].map((cell) => sanitizeTerminalText(joinLines(cell))),
  );
  const table = [["Status", "Verdict", "Steps", "Cost", "File"], ...cells];
  const getWidth = (column: number) => table.reduce((max, row) => Math.max(max, row[column]?.length ?? 0), 0);
  const widths = [0, 1, 2, 3].map(getWidth);
  const getStyle = (cell: string, column: number) => (column < 2 && cell ? TONE_STYLES[getTone(cell)] : undefined);
  const formatCell = (cell: string, column: number, isHeader: boolean) =>
    colorize(cell.padEnd(widths[column] ?? 0), isHeader ? "bold" : getStyle(cell, column));
  return table
    .map((row, index) => row.map((cell, column) => formatCell(cell, column, index === 0)).join("  "))
    .join("\n");
}

function joinLines(text: string): string {
  return text.replace(/[\r\n]+/g, " ");
}

function colorize(text: string, style?: Style): string {
  const sanitized = sanitizeTerminalText(text);
  return style && text ? createStyler(process.stdout)(style, sanitized) : sanitized;
}
