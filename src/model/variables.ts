import type { Env } from "./types.ts";

export const AWS_REGION_VARIABLES = ["AWS_REGION", "AWS_REGION_NAME", "AWS_DEFAULT_REGION"];
export const VERTEX_PROJECT_VARIABLES = ["VERTEXAI_PROJECT", "GOOGLE_VERTEX_PROJECT", "GOOGLE_CLOUD_PROJECT"];

/** Returns the first non-blank value of `variables`, which are aliases of one setting. */
export function getFirstValue(variables: string[], env: Env): string | undefined {
  return variables.map((variable) => env[variable]?.trim()).find(Boolean);
}
