import { closest } from "fastest-levenshtein";
import type { TextFile } from "../text-file.ts";
import { formatLines } from "../view/window.ts";

const COMPARED_CHARACTERS = 120;
const MAX_LINES = 40;
/** A line with more occurrences, such as a closing brace, does not identify a location. */
const MAX_REPEATS = 20;

const toComparisonKey = (line: string) =>
  line
    .slice(0, 4 * COMPARED_CHARACTERS)
    .replace(/\s+/g, "")
    .slice(0, COMPARED_CHARACTERS);

/** Formats the lines of `file` most similar to `text`. For display only, never for editing. */
export function formatClosestMatch(file: TextFile, text: string): string[] {
  const linesByKey = new Map<string, number[]>();
  for (let line = 1; line <= file.lineCount; line++) {
    const key = toComparisonKey(file.getLine(line));
    if (key && !linesByKey.get(key)?.push(line)) linesByKey.set(key, [line]);
  }
  if (linesByKey.size === 0) return [];

  // Each distinctive line votes for a start line. If there is none, the closest match of the longest line votes.
  const searchKeys = text.split("\n").map(toComparisonKey);
  const isDistinctive = (key: string) => (linesByKey.get(key)?.length ?? Number.POSITIVE_INFINITY) <= MAX_REPEATS;
  const longest = searchKeys.reduce((a, b) => (b.length > a.length ? b : a));
  const votingKeys = searchKeys.some(isDistinctive)
    ? searchKeys.map((key) => (isDistinctive(key) ? key : ""))
    : searchKeys.with(searchKeys.indexOf(longest), closest(longest, [...linesByKey.keys()]));
  const votes = new Map<number, number>();
  for (const [offset, key] of votingKeys.entries()) {
    for (const line of linesByKey.get(key)?.slice(0, MAX_REPEATS) ?? [])
      votes.set(line - offset, (votes.get(line - offset) ?? 0) + key.length);
  }
  const [start] = [...votes].reduce((best, candidate) => (candidate[1] > best[1] ? candidate : best));
  return formatLines(file, start - 1, start + Math.min(searchKeys.length, MAX_LINES));
}
