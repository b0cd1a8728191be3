import type { Diagnostic } from "../../syntax/index.ts";
import type { TextFile } from "../text-file.ts";
import type { FileContext } from "../tool.ts";
import { formatTruncatedList } from "../truncated-list.ts";
import { formatLines, truncateLine } from "../view/window.ts";
import type { TextChange } from "./change.ts";

const MAX_DIAGNOSTICS = 8;
export const CONTEXT_LINES = 4;
const MAX_LINES = 60;

export function formatDiagnostics(heading: string, diagnostics: Diagnostic[]): string[] {
  if (diagnostics.length === 0) return [];
  const formatDiagnostic = ({ line, column, code, message }: Diagnostic) =>
    `line ${line}:${column} ${code} ${truncateLine(message)}`;
  return [heading, ...formatTruncatedList(diagnostics, MAX_DIAGNOSTICS, formatDiagnostic).map((entry) => `- ${entry}`)];
}

interface RefusedEdit {
  before: TextFile;
  after: TextFile;
  change: TextChange;
  errors: Diagnostic[];
}

export function formatRefusal({ before, after, change, errors }: RefusedEdit, { settings }: FileContext): string {
  const first = before.getLineNumber(change.from);
  const last = before.getLineNumber(Math.max(change.from, change.to - 1));
  const isIndentation = errors.some(({ code, message }) => /^E11|indent/i.test(`${code} ${message}`));
  const advice = [
    isIndentation && "Compare the indentation of your text with the lines around it.",
    errors.some(({ code }) => code === "F821") && "An import or definition must go in before its use.",
    "Send a corrected edit: the same one will be refused again.",
    settings.assists.force_edit && "If the linter is wrong, repeat it with force.",
  ];
  return [
    ...formatDiagnostics(`The edit was refused, and ${before.path} is unchanged. It would add these errors:`, errors),
    "\nHow it would have looked:",
    ...formatContext(after, first, last + after.lineCount - before.lineCount, errors[0]?.line ?? first),
    ...(before.lineCount > 0 ? ["\nThe original:", ...formatContext(before, first, last, first)] : []),
    `\n${advice.filter(Boolean).join(" ")}`,
  ].join("\n");
}

/** Formats lines `first` to `last` with context, limited to about `MAX_LINES` around `focusLine`. */
function formatContext(file: TextFile, first: number, last: number, focusLine: number): string[] {
  const [from, to] = [first - CONTEXT_LINES, Math.max(first, last) + CONTEXT_LINES];
  const start = Math.max(from, Math.min(focusLine - MAX_LINES / 2, to - MAX_LINES));
  return formatLines(file, start, Math.min(to, start + MAX_LINES));
}
