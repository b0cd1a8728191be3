import { type BatchResults, type RunUsage, readBatchResults } from "./batch-results.ts";
import { computePairedPValue, computeWilsonInterval } from "./statistics.ts";

/** One batch's metrics. A metric is null if the batch's files lack the data. */
export interface Comparison {
  run: string;
  instances: number;
  resolved: number;
  resolve_rate: number;
  /** The 95% Wilson score interval of `resolve_rate`. */
  interval: [low: number, high: number];
  infrastructure_failures: number;
  /** The comparison with the first batch. */
  paired: PairedComparison | null;
  total_cost: number | null;
  mean_cost: number | null;
  mean_steps: number | null;
  cache_hit_rate: number | null;
}

/** Covers the instances that both batches graded without an infrastructure failure. */
interface PairedComparison {
  instances: number;
  /** Resolved by this batch and not by the first. */
  wins: string[];
  losses: string[];
  /** McNemar's exact test, two-sided. */
  p_value: number;
}

export function compareRuns(paths: string[]): Comparison[] {
  let baseline: BatchResults | undefined;
  return paths.map((run) => {
    const results = readBatchResults(run);
    const paired = baseline ? comparePaired(baseline, results) : null;
    baseline ??= results;
    const { graded, resolved, infraFailures, usages } = results;
    const getMean = (total: number | null) => (total === null ? null : total / usages.length);
    const cost = sumUsage(usages, (usage) => usage.cost);
    const input = sumUsage(usages, (usage) => usage.tokens?.input);
    const cacheRead = sumUsage(usages, (usage) => usage.tokens?.cacheRead);
    return {
      run,
      instances: graded.size,
      resolved: resolved.size,
      resolve_rate: resolved.size / (graded.size || 1),
      interval: computeWilsonInterval(resolved.size, graded.size),
      infrastructure_failures: infraFailures.size,
      paired,
      total_cost: cost,
      mean_cost: getMean(cost),
      mean_steps: getMean(sumUsage(usages, (usage) => usage.steps)),
      cache_hit_rate: input && cacheRead !== null ? cacheRead / input : null,
    };
  });
}

function comparePaired(baseline: BatchResults, other: BatchResults): PairedComparison {
  const hasResult = (batch: BatchResults, id: string) => batch.graded.has(id) && !batch.infraFailures.has(id);
  const pairedIds = [...other.graded].filter((id) => hasResult(baseline, id) && hasResult(other, id));
  const wins = pairedIds.filter((id) => other.resolved.has(id) && !baseline.resolved.has(id));
  const losses = pairedIds.filter((id) => baseline.resolved.has(id) && !other.resolved.has(id));
  return { instances: pairedIds.length, wins, losses, p_value: computePairedPValue(wins.length, losses.length) };
}

/** Returns null if `usages` is empty or any value is unknown. */
function sumUsage(usages: RunUsage[], getValue: (usage: RunUsage) => number | null | undefined): number | null {
  const values = usages.flatMap((usage) => getValue(usage) ?? []);
  return values.length > 0 && values.length === usages.length ? values.reduce((a, b) => a + b) : null;
}
