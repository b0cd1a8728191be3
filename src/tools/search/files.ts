import { posix } from "node:path";
import { distance } from "fastest-levenshtein";
import type { FileContext } from "../tool.ts";
import { runSearch } from "./engine.ts";

const MAX_SUGGESTIONS = 3;

/** Returns the non-ignored files relative to `directory`, or undefined if it is not a directory. */
export async function listFiles(directory: string, context: FileContext): Promise<string[] | undefined> {
  // `git grep -L` with an unmatchable pattern lists every file.
  const result = await runSearch(directory, { ripgrep: ["--files"], gitGrep: ["-L", "-E", "-e", "$.^"] }, context);
  return result?.stdout.toString().split("\0").slice(0, -1).sort();
}

/** Returns a "Did you mean" suffix, or "". `missingPath` and `files` are relative to `directory`. */
export function suggestPaths(missingPath: string, files: string[], directory: string): string {
  const similar = findSimilarPaths(missingPath, files).map((file) => posix.join(directory, file));
  return similar.length > 0 ? ` Did you mean ${similar.join(" or ")}?` : "";
}

/** Returns the files with the base name of `missingPath` or, if there are none, with a similar one. */
function findSimilarPaths(missingPath: string, files: string[]): string[] {
  const name = posix.basename(missingPath).toLowerCase();
  const getBaseName = (file: string) => file.slice(file.lastIndexOf("/") + 1).toLowerCase();
  const exactMatches = files.filter((file) => getBaseName(file) === name);
  const isSimilar = (other: string) =>
    other.startsWith(`${name}.`) || distance(other, name) <= Math.min(2, name.length / 3);
  const candidates = exactMatches.length > 0 ? exactMatches : files.filter((file) => isSimilar(getBaseName(file)));
  const distances = new Map(candidates.map((file) => [file, distance(file, missingPath)]));
  return candidates.sort((a, b) => (distances.get(a) ?? 0) - (distances.get(b) ?? 0)).slice(0, MAX_SUGGESTIONS);
}
