import { type CheckVerdict, isBlocking } from "../../checks/verdict.ts";
import type { SelectionEvent } from "../../events/events.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { formatCount } from "../../util/format.ts";
import { runInParallel } from "../../util/parallel.ts";
import { getExitStatus, type Outcome } from "../strategy.ts";
import { type Attempt, getMaxConcurrency, type TaskContext, wasSubmitted } from "./attempt.ts";
import { planTests, runCandidateTests, type TestResults } from "./candidate-tests.ts";
import { type Candidate, countChangedLines, createVoteCounter, groupByPatch } from "./candidates.ts";
import type { Judge } from "./judge.ts";

/** `getScore` is higher for better candidates. `reason` is logged if the criterion eliminates any. */
type Criterion = [reason: string, getScore: (candidate: Candidate) => number];

const hasPatch = ({ attempt }: Candidate) => attempt.outcome.patch.length > 0;
const countVerdicts = ({ testResults }: Candidate, ...verdicts: CheckVerdict[]) =>
  testResults.checks.filter(({ verdict }) => verdicts.includes(verdict)).length;

/** In descending priority. */
const CRITERIA: Criterion[] = [
  ["it has a patch", (candidate) => Number(hasPatch(candidate))],
  ["it could be tested", ({ testResults }) => Number(!testResults.error)],
  ["it breaks the fewest checks", (candidate) => -countVerdicts(candidate, "regressed")],
  ["the most checks ran to a result", ({ testResults }) => -testResults.checks.filter(isBlocking).length],
  ["it passes the most checks", (candidate) => countVerdicts(candidate, "passing", "fixed")],
  ["it passes the most reproduction tests", ({ testResults }) => testResults.reproductionsPassed],
  ["it leaves the fewest failures", ({ testResults }) => -testResults.failureCount],
  ["it was submitted, not terminated early", ({ attempt }) => Number(wasSubmitted(attempt))],
];

/** Selects by `CRITERIA`. Ties are broken by vote count, then `judge`, then patch size, then attempt number. */
export async function selectOutcome(attempts: Attempt[], judge: Judge, context: TaskContext): Promise<Outcome> {
  const candidates = groupByPatch(attempts);
  await testCandidates(candidates.filter(hasPatch), attempts, context);

  let tied = candidates;
  const reasons: string[] = [];
  const applyCriterion = ([reason, getScore]: Criterion) => {
    const bestScore = Math.max(...tied.map(getScore));
    const remaining = tied.filter((candidate) => getScore(candidate) === bestScore);
    if (remaining.length < tied.length) reasons.push(reason);
    tied = remaining;
  };
  for (const criterion of CRITERIA) applyCriterion(criterion);
  applyCriterion(["the most attempts agree on it", createVoteCounter(tied)]);
  if (tied.length > 1) applyCriterion([judge.reason, await judge.rate(tied)]);
  applyCriterion(["it is the smallest", (candidate) => -countChangedLines(candidate)]);
  applyCriterion(["it came first", ({ attempt }) => -attempt.number]);

  const [winner] = tied as [Candidate];
  const defaultReason = hasPatch(winner) ? "no attempt made a different patch" : "no attempt made a patch";
  context.log.append({
    type: "selection",
    winner: winner.attempt.number,
    candidates: candidates.flatMap(describeCandidate).sort((a, b) => a.attempt - b.attempt),
    reason: reasons.join("; then ") || defaultReason,
  });
  const { outcome } = winner.attempt;
  return winner.testResults.checks.length > 0 ? { ...outcome, checks: winner.testResults.checks } : outcome;
}

/** Sets each candidate's `testResults`. Sets none if preparation fails or the run is aborted. */
async function testCandidates(candidates: Candidate[], attempts: Attempt[], context: TaskContext) {
  const { config, log, signal } = context;
  if (candidates.length === 0 || signal.aborted) return;
  try {
    const plan = await planTests(attempts, context);
    if (!plan || plan.baselines.size + plan.reproductions.length === 0) return;
    const results = new Map<Candidate, TestResults>();
    await runInParallel(candidates, getMaxConcurrency(config), async (candidate) => {
      signal.throwIfAborted();
      results.set(candidate, await runCandidateTests(candidate.attempt, plan, context));
    });
    signal.throwIfAborted();
    for (const [candidate, testResults] of results) candidate.testResults = testResults;
  } catch (error) {
    if (!signal.aborted)
      log.append({ type: "note", text: `The patches could not be tested: ${getErrorMessage(error)}` });
  }
}

function describeCandidate(candidate: Candidate): SelectionEvent["candidates"] {
  return candidate.attempts.map(({ number, outcome }) => {
    const duplicates = candidate.attempts.map((attempt) => attempt.number).filter((other) => other !== number);
    const duplicateNote = duplicates.length > 0 ? [`the same patch as attempt ${duplicates.join(", ")}`] : [];
    const details = hasPatch(candidate)
      ? [...formatTestResults(candidate.testResults), ...duplicateNote]
      : ["no patch"];
    return { attempt: number, status: getExitStatus(outcome), evidence: details };
  });
}

function formatTestResults({ error, checks, reproductionsRun, reproductionsPassed }: TestResults): string[] {
  if (error) return [`could not be tested: ${error}`];
  const lines = checks.map(({ command, description }) => `\`${command}\` ${description}`);
  if (reproductionsRun === 0) return lines;
  return [...lines, `passes ${reproductionsPassed} of ${formatCount(reproductionsRun, "reproduction test")}`];
}
