import { isTestFile } from "../../workspace/file-kinds.ts";
import { parseFileDiffs, summarizePatch } from "../../workspace/patch.ts";
import { type Attempt, wasSubmitted } from "./attempt.ts";
import { EMPTY_RESULTS, type TestResults } from "./candidate-tests.ts";

/** A distinct patch and the attempts that produced it. */
export interface Candidate {
  /** The representative: the first attempt that submitted the patch, or else the first that produced it. */
  attempt: Attempt;
  attempts: Attempt[];
  testResults: TestResults;
}

export function groupByPatch(attempts: Attempt[]): Candidate[] {
  const byPatch = new Map<string, Candidate>();
  for (const attempt of attempts) {
    const bytes = attempt.outcome.patch.toString("latin1");
    const candidate = byPatch.get(bytes) ?? { attempt, attempts: [], testResults: EMPTY_RESULTS };
    byPatch.set(bytes, candidate);
    candidate.attempts.push(attempt);
    candidate.attempt = candidate.attempts.find(wasSubmitted) ?? candidate.attempt;
  }
  return [...byPatch.values()];
}

/** Counts the attempts with the same normalized patch. Test files are ignored, since they differ between equal fixes. */
export function createVoteCounter(candidates: Candidate[]): (candidate: Candidate) => number {
  const getKey = ({ attempt }: Candidate) => normalizePatch(attempt.outcome.textPatch);
  const votes = new Map<string, number>();
  for (const other of candidates) votes.set(getKey(other), (votes.get(getKey(other)) ?? 0) + other.attempts.length);
  return (candidate) => votes.get(getKey(candidate)) ?? 0;
}

/** Removes test files, index and hunk headers, added blank lines and trailing whitespace. */
function normalizePatch(patch: string): string {
  const sources = parseFileDiffs(patch).filter(({ path }) => !isTestFile(path));
  const lines = sources.flatMap(({ diff }) => diff.split("\n").map((line) => line.trimEnd()));
  return lines.filter((line) => !/^(index |@@ |\+$)/.test(line)).join("\n") || patch;
}

export function countChangedLines({ attempt }: Candidate): number {
  return summarizePatch(attempt.outcome.textPatch).reduce((sum, { added, removed }) => sum + added + removed, 0);
}
