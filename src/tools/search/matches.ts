import type { FileContext } from "../tool.ts";
import { runSearch } from "./engine.ts";

export interface SearchQuery {
  term: string;
  regex?: boolean;
  directory: string;
  /** Restricts the search to this file of `directory`. */
  file?: string;
}

export interface SearchMatch {
  /** Relative to the query's directory. */
  path: string;
  line: number;
  text: string;
}

/** The number of matching lines, by path. */
export type MatchCounts = Map<string, number>;

/** Larger output is truncated, and the matches are counted in a second search. */
const MAX_LISTED_BYTES = 1024 * 1024;

function buildPatternArgs({ term, regex }: SearchQuery) {
  return { ripgrep: [...(regex ? [] : ["-F"]), "-e", term], gitGrep: ["-I", regex ? "-P" : "-F", "-e", term] };
}

/** `isPartial` means that the output was truncated. Returns undefined if `query.directory` is not a directory. */
export async function findMatches(query: SearchQuery, context: FileContext) {
  const { ripgrep, gitGrep } = buildPatternArgs(query);
  const options = {
    ripgrep: ["--line-number", "--max-columns=1000", "--max-columns-preview", ...ripgrep],
    gitGrep: ["--line-number", ...gitGrep],
    file: query.file,
    maxBytes: MAX_LISTED_BYTES,
  };
  const result = await runSearch(query.directory, options, context);
  if (!result) return undefined;
  const rows = result.stdout.toString().matchAll(/^(?:\.\/)?([^\0\n]+)\0(\d+)[:\0]([^\n]*)\n/gm);
  const matches: SearchMatch[] = Array.from(rows, ([, path = "", line, text = ""]) => ({
    path,
    line: Number(line),
    text,
  }));
  return { matches, isPartial: result.truncated };
}

/** Returns undefined if `query.directory` is not a directory. */
export async function countMatches(query: SearchQuery, context: FileContext): Promise<MatchCounts | undefined> {
  const { ripgrep, gitGrep } = buildPatternArgs(query);
  const options = { ripgrep: ["-c", ...ripgrep], gitGrep: ["-c", ...gitGrep], file: query.file };
  const result = await runSearch(query.directory, options, context);
  const rows = result?.stdout.toString().matchAll(/^(?:\.\/)?([^\0\n]+)\0(\d+)\n/gm);
  return rows && new Map(Array.from(rows, ([, path = "", count]) => [path, Number(count)]));
}
