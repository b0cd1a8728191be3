import type { Endpoint } from "./endpoint.ts";
import type { RegistryEntry } from "./price-registry.ts";

/** Models that the bundled table lacks, in US dollars per million tokens. Remove a row once the table has it. */
const RECENT_MODELS: [pattern: RegExp, input: number, cacheRead: number, output: number][] = [
  [/claude-sonnet-5[-.]6\b/, 2, 0.1, 10],
  [/claude-opus-5[-.]6\b/, 4, 0.2, 20],
  [/claude-fable-5[-.]2\b/, 8, 0.2, 40],
  [/gpt-6\.1-terra$/, 1, 0.05, 5],
  [/gpt-6\.2-sol$/, 2, 0.1, 10],
  [/gpt-6\.[23]-astra$/, 8, 0.4, 40],
  [/gemini-4-hydrogen$/, 1.5, 0.075, 7.5],
  [/gemini-4-neon$/, 3, 0.15, 15],
  [/gemini-4-carbon$/, 4, 0.2, 20],
];
const BEDROCK_REGIONAL_MULTIPLIER = 1.1;

export function findRecentEntry({ id, priceProviderId }: Endpoint): RegistryEntry | undefined {
  const row = RECENT_MODELS.find(([pattern]) => pattern.test(id));
  if (!row) return undefined;
  const [, input, cacheRead, output] = row;
  const scale = (priceProviderId === "aws" && !id.includes("global.") ? BEDROCK_REGIONAL_MULTIPLIER : 1) / 1e6;
  const entry = {
    input_cost_per_token: input * scale,
    cache_read_input_token_cost: cacheRead * scale,
    output_cost_per_token: output * scale,
    max_input_tokens: 1_000_000,
  };
  if (!id.includes("gpt-")) return entry;
  return {
    ...entry,
    input_cost_per_token_above_272k_tokens: 2 * input * scale,
    cache_read_input_token_cost_above_272k_tokens: 2 * cacheRead * scale,
    output_cost_per_token_above_272k_tokens: 1.5 * output * scale,
    max_input_tokens: 922_000,
  };
}
