import * as z from "zod";
import { UsageError } from "../util/errors.ts";
import { toAcceptedEffort } from "./effort.ts";
import { type ModelSettings, reasoningEffortSchema } from "./settings.ts";

/** Options of the LiteLLM library itself, which are not request fields. */
const LITELLM_ONLY = ["drop_params", "allowed_openai_params", "num_retries", "max_retries", "timeout"];

/** Per-request options. `completion_kwargs` overrides the top-level settings. */
export type RequestOptions = ReturnType<typeof resolveRequestOptions>;

export function resolveRequestOptions(settings: ModelSettings, id: string) {
  const schema = z.looseObject({
    temperature: z.number().nullish(),
    top_p: z.number().nullish(),
    max_tokens: z.int().nullish(),
    max_completion_tokens: z.int().nullish(),
    reasoning_effort: reasoningEffortSchema.nullish(),
    extra_headers: z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/)).optional(),
    extra_body: z.record(z.string(), z.unknown()).optional(),
  });
  const { data: kwargs, error } = schema.safeParse(settings.completion_kwargs, { jitless: true });
  if (error) throw new UsageError(`Invalid completion_kwargs:\n${z.prettifyError(error)}`);
  const excludedKeys = [...Object.keys(schema.shape), ...LITELLM_ONLY];
  const passthrough = Object.entries(kwargs).filter(([key]) => !excludedKeys.includes(key));
  const extraBody = { ...Object.fromEntries(passthrough), ...kwargs.extra_body };
  return {
    call: {
      temperature: kwargs.temperature ?? settings.temperature ?? undefined,
      topP: kwargs.top_p ?? settings.top_p ?? undefined,
      maxOutputTokens: kwargs.max_tokens || kwargs.max_completion_tokens || settings.max_output_tokens || undefined,
      stopSequences: settings.stop.length > 0 ? settings.stop : undefined,
      headers: kwargs.extra_headers,
    },
    effort: toAcceptedEffort(id, kwargs.reasoning_effort ?? settings.reasoning_effort ?? undefined),
    /** `completion_kwargs` configures thinking in the provider's spelling, which a default effort could contradict. */
    hasOwnThinking: /"thinking\w*":/.test(JSON.stringify(extraBody)),
    cacheTtl: settings.cache_ttl,
    extraBody,
  };
}
