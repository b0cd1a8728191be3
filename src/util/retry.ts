import { setTimeout as sleep } from "node:timers/promises";

/**
 * Calls `attempt` until `getDelayMs` returns undefined, then returns or throws that attempt's outcome.
 * `retryCount` starts at 0. `signal` aborts a delay.
 */
export async function retry<T>(
  attempt: () => Promise<T>,
  getDelayMs: (outcome: PromiseSettledResult<T>, retryCount: number) => number | undefined,
  signal?: AbortSignal,
): Promise<T> {
  for (let retryCount = 0; ; retryCount++) {
    const result = attempt();
    const [outcome] = await Promise.allSettled([result]);
    const delayMs = getDelayMs(outcome, retryCount);
    if (delayMs === undefined) return result;
    await sleep(delayMs, undefined, { signal });
  }
}
