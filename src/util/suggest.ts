import { closest } from "fastest-levenshtein";

/** Returns a sentence to append to an "unknown X" message, or "" if `candidates` is empty. */
export function suggestClosest(input: string, candidates: readonly string[]): string {
  if (candidates.length === 0) return "";
  const lowercased = candidates.map((candidate) => candidate.toLowerCase());
  return ` Did you mean ${candidates[lowercased.indexOf(closest(input.toLowerCase(), lowercased))]}?`;
}
