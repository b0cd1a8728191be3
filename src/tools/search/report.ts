import { posix } from "node:path";
import { createDefinitionMatcher } from "../../syntax/index.ts";
import { formatCount } from "../../util/format.ts";
import type { MatchCounts, SearchMatch, SearchQuery } from "./matches.ts";

const MAX_LINES = 40;
const MAX_COUNTED_FILES = 20;
const EXCERPT_CHARACTERS = 160;
export const MAX_FILES = 100;
const REGEX_SYNTAX = /\.[*+]|\\[\w(.]|\w\|\w|^\^|\$$/;

const comparePaths = (a: string, b: string) => (a < b ? -1 : Number(a > b));
const isTestOrDocs = (path: string) => /(^|[/_.-])(tests?|specs?|docs?|examples?)([/_.-]|$)/i.test(path);

function formatSummary(counts: MatchCounts, { term, directory, file }: SearchQuery): string {
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  const scope = posix.join(directory, file ?? "");
  if (total === 0) return `No matches for "${term}" in ${scope}.`;
  const files = file ? "" : `${formatCount(counts.size, "file")} under `;
  return `Found ${formatCount(total, "match", "matches")} for "${term}" in ${files}${scope}`;
}

function formatCountRows(counts: [string, number][], prefix: string): string[] {
  return counts.map(([path, count]) => `${prefix}${path} (${formatCount(count, "match", "matches")})`);
}

/** The SWE-agent paper's format: match counts by file, or a request to narrow the search. */
export function formatMatchCounts(counts: MatchCounts, query: SearchQuery): string {
  if (counts.size > MAX_FILES)
    return `${formatSummary(counts, query)}: more than ${MAX_FILES} files. Narrow the search.`;
  const sorted = [...counts].sort(([a], [b]) => comparePaths(a, b));
  return [formatSummary(counts, query), ...formatCountRows(sorted, `${query.directory}/`)].join("\n");
}

/** Formats the top-ranked matches, then the remaining counts by file. `prefix` is prepended to each path. */
export function formatMatchLines(
  matches: SearchMatch[],
  counts: MatchCounts,
  query: SearchQuery,
  prefix: string,
): string {
  if (counts.size === 0 && !query.regex && REGEX_SYNTAX.test(query.term))
    return `${formatSummary(counts, query)} The term was taken literally; set regex for a pattern.`;
  const shown = selectMatches(matches, query.term);
  const remainingCounts = new Map(counts);
  for (const { path } of shown) remainingCounts.set(path, (remainingCounts.get(path) ?? 0) - 1);
  const omitted = [...remainingCounts]
    .filter(([, count]) => count > 0)
    .sort(([a, countA], [b, countB]) => countB - countA || comparePaths(a, b));
  const extraFileCount = omitted.length - MAX_COUNTED_FILES;
  const advice = "A longer term or a deeper directory will narrow it.";
  return [
    formatSummary(counts, query),
    ...shown.map(({ path, line, text }) => `${prefix}${path}:${line}: ${truncateAroundTerm(text, query.term)}`),
    ...(omitted.length > 0 ? ["Not shown:", ...formatCountRows(omitted.slice(0, MAX_COUNTED_FILES), prefix)] : []),
    ...(extraFileCount > 0 ? [`and ${formatCount(extraFileCount, "more file")}. ${advice}`] : []),
  ].join("\n");
}

/** Selects up to `MAX_LINES` by rank. Within a rank, every file's first match precedes any file's second. */
function selectMatches(matches: SearchMatch[], term: string): SearchMatch[] {
  const isDefinitionLine = createDefinitionMatcher(term);
  const files = new Map<string, { matchCount: number; isSecondary: boolean }>();
  const buckets: (SearchMatch & { indexInFile: number })[][] = [[], [], [], [], []];
  for (const { path, line, text } of matches) {
    const file = files.get(path) ?? { matchCount: 0, isSecondary: isTestOrDocs(path) };
    files.set(path, file);
    const rank = rankMatch(text, term, isDefinitionLine(text), file.isSecondary);
    buckets[rank]?.push({ path, line, text, indexInFile: file.matchCount++ });
  }
  const compareLocations = (a: SearchMatch, b: SearchMatch) => comparePaths(a.path, b.path) || a.line - b.line;
  const selected: SearchMatch[] = [];
  for (const bucket of buckets) {
    if (selected.length === MAX_LINES) break;
    bucket.sort((a, b) => a.indexInFile - b.indexInFile || compareLocations(a, b));
    selected.push(...bucket.slice(0, MAX_LINES - selected.length).sort(compareLocations));
  }
  return selected;
}

/** Lower is better: exact definitions, definitions of longer names, then uses. Other matches in tests rank last. */
function rankMatch(text: string, term: string, isDefinition: boolean, isSecondary: boolean): number {
  const isWholeName = isDefinition && isWholeIdentifier(text, term);
  if (isSecondary) return isWholeName ? 1 : 4;
  if (isWholeName) return 0;
  return isDefinition ? 2 : 3;
}

/** Whether the first occurrence of `term` in `text` is not part of a longer identifier. */
function isWholeIdentifier(text: string, term: string): boolean {
  const offset = text.indexOf(term);
  const isInsideIdentifier = (index: number) => /^\w\w$/.test(text.slice(Math.max(0, index - 1), index + 1));
  return !isInsideIdentifier(offset) && !isInsideIdentifier(offset + term.length);
}

export function truncateAroundTerm(line: string, term: string): string {
  const text = line.trim();
  if (text.length <= EXCERPT_CHARACTERS) return text;
  const from = Math.max(0, text.indexOf(term) - EXCERPT_CHARACTERS / 4);
  const to = from + EXCERPT_CHARACTERS;
  return `${from > 0 ? "..." : ""}${text.slice(from, to).toWellFormed()}${to < text.length ? "..." : ""}`;
}
