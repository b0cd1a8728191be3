import * as z from "zod";

const amount = z.number().nonnegative();
const count = z.int().nonnegative();
/** Timers overflow past 24 days; a day is ample. */
const seconds = amount.max(86_400);

export const reasoningEffortSchema = z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]);

const endpointFields = {
  api_base: z.string().nullish(),
  api_version: z.string().nullish(),
  /** A key, `$VARIABLE`, or several of either joined by `:::`. */
  api_key: z.string().nullish(),
};

/** SWE-agent's `agent.model`, then Tsugi's additions from `prices` on. */
export const modelSettings = z.strictObject({
  name: z.string().min(1).optional(),
  per_instance_cost_limit: amount.default(3),
  total_cost_limit: amount.default(0),
  per_instance_call_limit: count.default(0),
  temperature: amount.nullish(),
  top_p: amount.max(1).nullish(),
  ...endpointFields,
  choose_api_key_by_thread: z.boolean().default(true),
  completion_kwargs: z.record(z.string(), z.unknown()).default({}),
  convert_system_to_user: z.boolean().default(false),
  retry: z
    .strictObject({ retries: count.default(20), min_wait: seconds.default(0.5), max_wait: seconds.default(60) })
    .prefault({}),
  delay: seconds.default(0),
  fallbacks: z.array(z.union([z.string(), z.strictObject({ model: z.string(), ...endpointFields })])).default([]),
  max_input_tokens: count.nullish(),
  max_output_tokens: count.nullish(),
  stop: z.array(z.string()).default([]),
  litellm_model_registry: z.string().nullish(),

  /** US dollars per million tokens. */
  prices: z
    .strictObject({
      input: amount,
      output: amount,
      cache_read: amount.optional(),
      cache_write: amount.optional(),
    })
    .nullish(),
  cache_ttl: z.enum(["5m", "1h"]).default("5m"),
  reasoning_effort: reasoningEffortSchema.nullish(),
  idle_timeout: seconds.positive().default(600),
});

export type ModelSettings = z.output<typeof modelSettings>;

/** Clears the settings that another model must not inherit: endpoint, credentials, prices and limits. */
export const NON_INHERITED_SETTINGS = {
  api_base: null,
  api_key: null,
  api_version: null,
  completion_kwargs: {},
  prices: null,
  max_input_tokens: null,
  max_output_tokens: null,
};
