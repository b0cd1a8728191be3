import { getIndent } from "../../syntax/text.ts";
import type { TextFile } from "../text-file.ts";
import type { TextChange } from "./change.ts";

// Strings here are decoded as Latin-1, so that an index equals a byte offset in any encoding.

const toByteString = (text: string) => Buffer.from(text).toString("latin1");
const isBlank = (line: string) => /^[ \t\r]*$/.test(line);
const MAX_MATCHES = 20;

/**
 * Returns one change per exact match of `oldText`. If there is none, matches may differ in line endings, trailing
 * whitespace and uniform indentation. Matching is never fuzzy.
 */
export function findReplacements(
  file: TextFile,
  oldText: string,
  newText: string,
  maxMatches = MAX_MATCHES,
): TextChange[] {
  const exact = findExactMatches(file, oldText, newText, maxMatches);
  return exact.length > 0 ? exact : findLooseMatches(file, oldText, newText, maxMatches);
}

function findOffsets(needle: string, haystack: string, maxMatches: number): number[] {
  const offsets: number[] = [];
  let offset = haystack.indexOf(needle);
  while (offset >= 0 && offsets.length < maxMatches) {
    offsets.push(offset);
    offset = haystack.indexOf(needle, offset + 1);
  }
  return offsets;
}

function findExactMatches(file: TextFile, oldText: string, newText: string, maxMatches: number): TextChange[] {
  const source = file.bytes.toString("latin1");
  const variants = new Set(["\r\n", "\n"].map((ending) => toByteString(oldText.replace(/\r?\n/g, ending))));
  const spans = [...variants].flatMap((needle) =>
    findOffsets(needle, source, maxMatches).map((from) => ({ from, to: from + needle.length })),
  );
  const isInsideCrlf = (offset: number) => source[offset - 1] === "\r" && source[offset] === "\n";
  return spans
    .filter(({ from }) => !isInsideCrlf(from))
    .map(({ from, to }, _, matches) => {
      if (matches.length > 1) return { from, to, text: newText };
      // A unique match includes the leading indentation, so that indentation repair can shift the first line too.
      const start = file.getLineOffset(file.getLineNumber(from));
      const prefix = source.slice(start, Math.max(start, from));
      return prefix && isBlank(prefix) ? { from: start, to, text: prefix + newText } : { from, to, text: newText };
    });
}

function findLooseMatches(file: TextFile, oldText: string, newText: string, maxMatches: number): TextChange[] {
  const oldLines = toByteString(oldText.replace(/\r?\n$/, "")).split("\n");
  if (oldLines.every(isBlank)) return [];
  const lines = file.bytes.toString("latin1", file.getLineOffset(1)).split("\n");
  const joinTrimmed = (textLines: string[]) => `\n${textLines.map(trimAsciiWhitespace).join("\n")}\n`;
  const haystack = joinTrimmed(lines);

  let [index, countedOffset] = [0, 0];
  return findOffsets(joinTrimmed(oldLines), haystack, maxMatches).flatMap((offset) => {
    index += haystack.slice(countedOffset, offset).split("\n").length - 1;
    countedOffset = offset;
    const shift = createIndentShifter(oldLines, lines.slice(index, index + oldLines.length));
    const shifted = shift && newText.split("\n").map((line) => (isBlank(line) ? line : shift(line)));
    if (!shifted || shifted.includes(undefined)) return [];
    const last = index + oldLines.length;
    const endOfText = file.getLineOffset(last) + (lines[last - 1] ?? "").replace(/\r$/, "").length;
    return {
      from: file.getLineOffset(index + 1),
      to: oldText.endsWith("\n") ? file.getLineOffset(last + 1) : endOfText,
      text: shifted.join("\n"),
    };
  });
}

/** `String.trim` would also remove 0xA0, which can be part of a multi-byte character. */
function trimAsciiWhitespace(line: string): string {
  let end = line.length;
  while (end > 0 && " \t\r".includes(line.charAt(end - 1))) end--;
  return line.slice(getIndent(line).length, end);
}

/** Returns a function that reindents a line, if one added or removed prefix maps `oldLines` to `fileLines`. */
function createIndentShifter(oldLines: string[], fileLines: string[]) {
  const pairs = oldLines.flatMap((line, index) =>
    isBlank(line) ? [] : [[getIndent(line), getIndent(fileLines[index] ?? "")] as const],
  );
  const [oldIndent = "", fileIndent = ""] = pairs[0] ?? [];
  const added = fileIndent.slice(0, Math.max(0, fileIndent.length - oldIndent.length));
  const removed = oldIndent.slice(0, Math.max(0, oldIndent.length - fileIndent.length));
  const shift = (line: string) => (line.startsWith(removed) ? added + line.slice(removed.length) : undefined);
  return pairs.every(([from, to]) => shift(from) === to) ? shift : undefined;
}
