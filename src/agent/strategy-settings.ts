import * as z from "zod";
import { modelSettings } from "../model/settings.ts";

// The parts of `agent` that only some strategies read. Their prompts are in the presets.

export const templateSchema = z.string().nullish();
const nonNegative = z.number().nonnegative();
const scoreBound = z.number().nullable();

const chooserSchema = z.strictObject({
  /** By default, the model of the first attempt. */
  model: modelSettings.nullish(),
  system_template: templateSchema,
  instance_template: templateSchema,
  submission_template: templateSchema,
  /** A longer patch is truncated. 0 means no limit. */
  max_len_submission: z.int().nonnegative().default(20_000),
});

const reviewerSchema = z.strictObject({
  type: z.literal("reviewer").optional(),
  system_template: templateSchema,
  instance_template: z.string(),
  n_sample: z.int().positive().default(5),
  failure_score_penalty: z.number().default(0),
  reduce_by_std: nonNegative.default(0),
  score_range: z.tuple([scoreBound, scoreBound]).default([null, null]),
  traj_formatter: z
    .strictObject({
      filter: z.array(z.string()).default([]),
      output_filter: z.array(z.string()).default([]),
      item_template: z.string().default("{{response}}\n{{action}}\n{{observation}}"),
      only_show_last_n_output: z.int().nonnegative().default(0),
    })
    .prefault({}),
});

export const MAX_ATTEMPTS = 100;

/** SWE-agent's `agent.retry_loop`, with `parallel` and `attempt_template` added. */
export const retryLoopSchema = z
  .strictObject({
    type: z.enum(["chooser", "score"]).default("chooser"),
    /** 0 means that only the cost limit or the scores end the loop. */
    max_attempts: z.int().nonnegative().max(MAX_ATTEMPTS).default(1),
    /** The maximum number of concurrent attempts. */
    parallel: z.int().positive().nullish(),
    /** For the whole run; by default `model.per_instance_cost_limit`. */
    cost_limit: nonNegative.nullish(),
    min_budget_for_new_attempt: nonNegative.default(0),
    /** Added to the task of each attempt. */
    attempt_template: templateSchema,
    chooser: chooserSchema.extend({ preselector: chooserSchema.nullish() }).prefault({}),
    /** The remaining keys apply only to type `score`. */
    model: modelSettings.nullish(),
    reviewer_config: reviewerSchema.nullish(),
    accept_score: z.number().nullish(),
    max_accepts: z.int().nonnegative().default(1),
  })
  .refine(({ type, reviewer_config, accept_score }) => type !== "score" || (reviewer_config && accept_score != null), {
    error: 'type "score" needs reviewer_config and accept_score.',
  });

/** Settings of the pipeline strategies, which have no agent loop. */
export const pipelineSchema = z.strictObject({
  /** The maximum number of source code tokens in one prompt. */
  context_tokens: z.int().positive().default(27_000),
  max_files: z.int().positive().default(3),
  files_template: templateSchema,
  symbols_template: templateSchema,
  lines_template: templateSchema,
  reproduction_template: templateSchema,
});

export type ChooserSettings = z.output<typeof chooserSchema>;
export type ReviewerSettings = z.output<typeof reviewerSchema>;
