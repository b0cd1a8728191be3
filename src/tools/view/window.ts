import { formatCount } from "../../util/format.ts";
import type { TextFile } from "../text-file.ts";

const MAX_LINE_CHARACTERS = 500;

/** Clamps `firstLine` so that a window of `size` lines is as full as possible. */
export function clampFirstLine(firstLine: number, size: number, lineCount: number): number {
  return Math.max(1, Math.min(firstLine, lineCount - size + 1));
}

export function truncateLine(text: string, limit = MAX_LINE_CHARACTERS): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit).toWellFormed()} [... ${text.length - limit} more characters]`;
}

export function formatLines(file: TextFile, first: number, last: number): string[] {
  const width = Math.max(3, String(file.lineCount).length);
  const formatLine = (line: number) => `${String(line).padStart(width)}| ${truncateLine(file.getLine(line))}`;
  return file.listLineNumbers(first, last).map(formatLine);
}

/** Formats lines `first` to `last`, which must exist in `file`, with their position in it. */
export type WindowFormat = (file: TextFile, first: number, last: number) => string;

export const formatFileHeader = (file: TextFile): string => `[File: ${file.path} (${file.lineCount} lines total)]`;

export const formatWindow: WindowFormat = (file, first, last) =>
  [
    formatFileHeader(file),
    first > 1 ? `(${first - 1} more lines above)` : "(this is the beginning of the file)",
    ...formatLines(file, first, last),
    last < file.lineCount ? `(${file.lineCount - last} more lines below)` : "(this is the end of the file)",
  ].join("\n");

export function formatLineRangeError(file: TextFile, line: number): string {
  return `There is no line ${line}: ${file.path} has ${formatCount(file.lineCount, "line")}.`;
}
