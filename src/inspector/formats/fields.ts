import * as z from "zod";
import { type Outcome, UNFINISHED } from "../run.ts";

export const optionalNumber = z.number().nullish();

/** A message's content as text. It is stored as a string or as a list of parts. */
export const content = z
  .union([z.string(), z.array(z.object({ text: z.string().nullish() }))])
  .nullish()
  .transform((value) => (Array.isArray(value) ? value.flatMap((part) => part.text ?? []).join("\n") : (value ?? "")));

export const info = z.object({
  exit_status: z.string().nullish(),
  submission: z.string().nullish(),
  model_stats: z
    .object({ instance_cost: optionalNumber, tokens_sent: optionalNumber, tokens_received: optionalNumber })
    .nullish(),
});

export function toOutcome({ exit_status, submission, model_stats }: z.infer<typeof info>): Outcome {
  // Both agents write a cost of 0 when the price is unknown.
  return { status: exit_status || UNFINISHED, patch: submission ?? "", cost: model_stats?.instance_cost || null };
}

/** Throws a one-line error that names the first invalid field. */
export function validateFile<T>(schema: z.ZodType<T>, data: unknown, format: string): T {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Error(`it is not ${format} (${issue?.path.join(".") || "top level"}: ${issue?.message})`);
}
