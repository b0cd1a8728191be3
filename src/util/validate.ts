import * as z from "zod";
import { UsageError } from "./errors.ts";
import { suggestClosest } from "./suggest.ts";

/** The `UsageError` starts with `subject`, names each invalid key and suggests the closest valid one. */
export function parseOrThrow<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  subject: string,
): z.output<Schema> {
  const { data, error } = schema.safeParse(value, { error: formatIssue, jitless: true });
  if (!error) return data;
  const problems = error.issues.map(
    ({ path, message }) => `\n  ${path.length > 0 ? `${path.join(".")}: ` : ""}${message}`,
  );
  throw new UsageError(`${subject} is not valid:${problems.join("")}`);
}

function formatIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    const knownKeys = Object.keys(issue.inst.shape);
    return issue.keys.map((key) => `unknown key "${key}".${suggestClosest(key, knownKeys)}`).join(" ");
  }
  if (issue.code === "invalid_value" && typeof issue.input === "string") {
    const choices = issue.values.map(String);
    return `"${issue.input}" is not one of ${choices.join(", ")}.${suggestClosest(issue.input, choices)}`;
  }
  return undefined;
}
