import type { ChooserSettings, ReviewerSettings } from "../../agent/strategy-settings.ts";
import { render } from "../../agent/template.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { completeSingleTurn, type SingleTurnRequest } from "../single-turn.ts";
import { type Attempt, type TaskContext, wasSubmitted } from "./attempt.ts";
import type { Candidate } from "./candidates.ts";
import { buildSubmissionVariables, formatTrajectory } from "./submission.ts";

/** Rates attempts with a model. Its methods never reject: a failure is logged, and expresses no preference. */
export interface Judge {
  /** The selection reason to log when this judge breaks a tie. */
  reason: string;
  /** Called after each attempt. Returns true if no more attempts should start. */
  shouldStop(latest: Attempt): Promise<boolean>;
  /** Returns a scoring function for the `tied` candidates. Higher is better. */
  rate(tied: Candidate[]): Promise<(candidate: Candidate) => number>;
}

const NO_SCORE = Number.NEGATIVE_INFINITY;

export function createJudge(context: TaskContext): Judge {
  const { type, reviewer_config: reviewer } = context.config.agent.retry_loop;
  return type === "score" && reviewer ? createReviewerJudge(reviewer, context) : createChooserJudge(context);
}

/** Compares the tied patches in one prompt, after the optional `preselector` has filtered them. */
function createChooserJudge(context: TaskContext): Judge {
  const settings = context.config.agent.retry_loop.chooser;

  async function pickCandidates(
    picker: ChooserSettings,
    candidates: Candidate[],
    parseReply: (text: string) => string[],
  ) {
    const submissions = [];
    for (const { attempt } of candidates) {
      const variables = await buildSubmissionVariables(attempt, picker, context);
      submissions.push(await render(picker.submission_template, variables));
    }
    const prompt = await render(picker.instance_template, { problem_statement: context.task.problem, submissions });
    const replyText = await queryJudge({ system: picker.system_template ?? "", prompt }, picker.model, context);
    const indexes = parseReply(replyText).map(Number);
    const picked = candidates.filter((_, index) => indexes.includes(index));
    return picked.length > 0 ? picked : candidates;
  }

  async function findPreferred(tied: Candidate[]): Promise<Candidate[]> {
    const { preselector } = settings;
    const parseLastLine = (text: string) => getLastLine(text).match(/\d+/g) ?? [];
    const shortlist = preselector && tied.length > 2 ? await pickCandidates(preselector, tied, parseLastLine) : tied;
    if (shortlist.length <= 1) return shortlist;
    return pickCandidates(settings, shortlist, (text) => text.match(/\d+/g)?.slice(-1) ?? []);
  }

  return {
    reason: "a model preferred it",
    shouldStop: async () => false,
    async rate(tied) {
      const preferred = await findPreferred(tied).catch((error) => logJudgeError(error, context) ?? tied);
      return (candidate) => Number(preferred.includes(candidate));
    },
  };
}

/** Scores each attempt when it ends, and stops once `max_accepts` attempts reach `accept_score`. */
function createReviewerJudge(reviewer: ReviewerSettings, context: TaskContext): Judge {
  const { model, accept_score, max_accepts } = context.config.agent.retry_loop;
  const scores = new Map<Attempt, number>();

  async function scoreAttempt(attempt: Attempt): Promise<number> {
    const settings = { submission_template: reviewer.instance_template, max_len_submission: 0 };
    const prompt = await render(reviewer.instance_template, {
      ...context.task.fields,
      ...(await buildSubmissionVariables(attempt, settings, context)),
      problem_statement: context.task.problem,
      traj: await formatTrajectory(attempt, reviewer.traj_formatter),
    });
    const [minScore, maxScore] = reviewer.score_range;
    const samples: number[] = [];
    for (let sampleIndex = 0; sampleIndex < reviewer.n_sample; sampleIndex++) {
      const request = { system: reviewer.system_template ?? "", prompt, sampleIndex };
      const numbers = getLastLine(await queryJudge(request, model, context)).match(/-?\d+(\.\d+)?/g);
      const sample = Number(numbers?.at(-1));
      if (sample >= (minScore ?? sample) && sample <= (maxScore ?? sample)) samples.push(sample);
    }
    if (samples.length === 0) return NO_SCORE;
    const average = computeMean(samples);
    const deviation = Math.sqrt(computeMean(samples.map((sample) => (sample - average) ** 2)));
    return average - reviewer.reduce_by_std * deviation - (wasSubmitted(attempt) ? 0 : reviewer.failure_score_penalty);
  }

  return {
    reason: "a model scored it highest",
    async shouldStop(attempt) {
      if (attempt.outcome.patch.length === 0) return false;
      const score = await scoreAttempt(attempt).catch((error) => logJudgeError(error, context) ?? NO_SCORE);
      scores.set(attempt, score);
      if (score > NO_SCORE)
        attempt.store.log.append({ type: "note", text: `The reviewer's score is ${score.toFixed(2)}.` });
      const accepted = [...scores.values()].filter((value) => value >= (accept_score ?? 0));
      return max_accepts > 0 && accepted.length >= max_accepts;
    },
    rate: async () => (candidate) => Math.max(...candidate.attempts.map((attempt) => scores.get(attempt) ?? NO_SCORE)),
  };
}

async function queryJudge(request: SingleTurnRequest, model: ChooserSettings["model"], context: TaskContext) {
  const reply = await completeSingleTurn(request, model ? { ...context, model: context.getModel(model) } : context);
  if ("ending" in reply) throw new Error(reply.reason);
  // The last number in a truncated reply is not its final answer.
  return reply.finish === "stop" ? reply.thought : "";
}

function logJudgeError(error: unknown, { log, signal }: TaskContext): undefined {
  if (!signal.aborted)
    log.append({ type: "note", text: `No model could judge the patches: ${getErrorMessage(error)}` });
}

const getLastLine = (text: string) => text.trim().split("\n").at(-1) ?? "";
const computeMean = (numbers: number[]) => numbers.reduce((sum, value) => sum + value, 0) / numbers.length;
