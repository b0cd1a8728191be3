import type { Diagnostic } from "./types.ts";

/** The `Diagnostic.code` of a parse error. */
export const SYNTAX_CODE = "syntax";
/** The `Diagnostic.code` of the warning that the parser itself failed. */
export const UNCHECKED_CODE = "unchecked";

/** Removes the byte-order mark and converts CRLF, which parsers treat inconsistently. Line numbers are unchanged. */
export function normalizeText(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

/** Returns a function from an offset in `text` to its 1-based line and column. */
export function createPositionLookup(text: string): (offset: number) => { line: number; column: number } {
  const lineOffsets = [0];
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) lineOffsets.push(end + 1);
  return (offset) => {
    let [low, high] = [0, lineOffsets.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((lineOffsets[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (lineOffsets[low] ?? 0) + 1 };
  };
}

export function toSyntaxDiagnostics(text: string, errors: { offset: number; message: string }[]): Diagnostic[] {
  if (errors.length === 0) return [];
  const locate = createPositionLookup(text);
  return errors.map(({ offset, message }) => ({ ...locate(offset), code: SYNTAX_CODE, message, severity: "error" }));
}

export function getIndent(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

/** Returns `defaultValue` if it ties for most frequent or `values` is empty. */
export function findMostFrequent<T>(values: readonly T[], defaultValue: T): T {
  const counts = new Map([[defaultValue, 0]]);
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].reduce((best, next) => (next[1] > best[1] ? next : best))[0];
}
