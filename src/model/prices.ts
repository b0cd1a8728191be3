import type { Endpoint } from "./endpoint.ts";
import { type RegistryEntry, readDownloadedEntry, readRegistryEntry } from "./price-registry.ts";
import { findRecentEntry } from "./recent-prices.ts";
import type { ModelSettings } from "./settings.ts";
import type { Reply, Usage } from "./types.ts";

/** US dollars per million tokens. */
type Rates = NonNullable<ModelSettings["prices"]>;
type ListPrice = (usage: Usage) => { cost?: number; contextWindow?: number };
type CacheTtl = ModelSettings["cache_ttl"];

const MILLION = 1e6;
/** What Anthropic charges for a cache write, as a multiple of the input price. */
const CACHE_WRITE_MULTIPLIER = { "5m": 1.25, "1h": 2 };

/** Precedence: `billedCost`, `prices`, `litellm_model_registry`, then the lazily loaded list price. */
export function createPricer(endpoint: Endpoint, settings: ModelSettings) {
  const { prices, litellm_model_registry: registry, cache_ttl: ttl } = settings;
  const entry = registry ? readRegistryEntry(registry, endpoint) : undefined;
  const configuredWindow = settings.max_input_tokens || entry?.max_input_tokens;
  let listPrice: Promise<ListPrice | undefined> | undefined;
  return async (usage: Usage, billedCost?: number): Promise<Pick<Reply, "cost" | "contextWindow">> => {
    const rates = prices ?? (entry && getRegistryRates(entry, usage, ttl));
    const cost = billedCost ?? (rates && calculateCost(rates, usage, ttl));
    if (cost != null && configuredWindow) return { cost, contextWindow: configuredWindow };
    listPrice ??= loadListPrice(endpoint, ttl);
    const listed = (await listPrice)?.(usage);
    return { cost: cost ?? listed?.cost ?? null, contextWindow: configuredWindow ?? listed?.contextWindow };
  };
}

function calculateCost(rates: Rates, { input, cacheRead, cacheWrite, output }: Usage, ttl: CacheTtl): number {
  const { cache_read = rates.input, cache_write = rates.input * CACHE_WRITE_MULTIPLIER[ttl] } = rates;
  const uncached = input - cacheRead - cacheWrite;
  return (uncached * rates.input + cacheRead * cache_read + cacheWrite * cache_write + output * rates.output) / MILLION;
}

/** Precedence: the table that `tsugi update-prices` downloaded, the bundled table, then the recent models. */
async function loadListPrice(endpoint: Endpoint, ttl: CacheTtl): Promise<ListPrice | undefined> {
  if (!endpoint.priceProviderId) return undefined;
  const downloadedEntry = readDownloadedEntry(endpoint);
  const bundledPrice = downloadedEntry ? undefined : await loadBundledPrice(endpoint, ttl);
  const entry = downloadedEntry ?? findRecentEntry(endpoint);
  if (bundledPrice || !entry) return bundledPrice;
  return (usage) => {
    const rates = getRegistryRates(entry, usage, ttl);
    return { cost: rates && calculateCost(rates, usage, ttl), contextWindow: entry.max_input_tokens || undefined };
  };
}

async function loadBundledPrice({ id, priceProviderId }: Endpoint, ttl: CacheTtl): Promise<ListPrice | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const listPrice: ListPrice = (usage) => {
    const tokens = {
      input_tokens: usage.input,
      cache_read_tokens: usage.cacheRead,
      cache_write_tokens: usage.cacheWrite,
      ...(ttl === "1h" && { cache_write_1h_tokens: usage.cacheWrite }),
      output_tokens: usage.output,
    };
    const price = calcPrice(tokens, id, { providerId: priceProviderId });
    return { cost: price?.total_price, contextWindow: price?.model.context_window };
  };
  // The table lists some models without prices.
  return listPrice({ input: 1, cacheRead: 0, cacheWrite: 0, output: 1 }).cost ? listPrice : undefined;
}

function getRegistryRates(entry: RegistryEntry, usage: Usage, ttl: CacheTtl): Rates | undefined {
  // A long prompt is priced by keys such as input_cost_per_token_above_200k_tokens.
  const tiers = Object.keys(entry).map((key) => Number(/_above_(\d+)k_tokens$/.exec(key)?.[1]));
  const tier = Math.max(0, ...tiers.filter((thousands) => usage.input > thousands * 1000));
  const getRate = (key: string) => {
    const perToken = entry[`${key}_above_${tier}k_tokens`] ?? entry[key];
    return perToken === undefined ? undefined : perToken * MILLION;
  };
  const [input, output] = [getRate("input_cost_per_token"), getRate("output_cost_per_token")];
  if (input === undefined || output === undefined) return undefined;
  const cache_write = getRate(`cache_creation_input_token_cost${ttl === "1h" ? "_above_1hr" : ""}`);
  return { input, output, cache_read: getRate("cache_read_input_token_cost"), cache_write };
}
