import type { TextFile } from "../tools/text-file.ts";

/** One-based and inclusive. */
export type LineRange = [first: number, last: number];

/** Formats `ranges` with `margin` context lines around each. `[...]` replaces omitted lines. */
export function formatExcerpt(file: TextFile, ranges: LineRange[], { margin = 0, numbered = false }): string {
  const rows: string[] = [];
  let nextLine = 1;
  for (const [first, last] of ranges.toSorted(([a], [b]) => a - b)) {
    const [from, to] = [Math.max(nextLine, first - margin), Math.min(file.lineCount, last + margin)];
    if (from > to) continue;
    if (from > nextLine) rows.push("[...]");
    for (nextLine = from; nextLine <= to; nextLine++)
      rows.push(numbered ? `${nextLine}:${file.getLine(nextLine)}` : file.getLine(nextLine));
  }
  if (nextLine <= file.lineCount) rows.push("[...]");
  return rows.join("\n");
}

export function formatFileTag(path: string, text: string): string {
  return `<file path="${path}">\n${text.replace(/\n$/, "")}\n</file>`;
}
