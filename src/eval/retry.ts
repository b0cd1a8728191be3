import { retry } from "../util/retry.ts";

const RETRY_DELAYS_MS = [1000, 4000];

/** Repeats `attempt` while `isTransient` accepts its outcome, up to twice. Returns or throws the last outcome. */
export function retryTransientFailures<T>(
  attempt: () => Promise<T>,
  isTransient: (outcome: PromiseSettledResult<T>) => boolean,
  signal: AbortSignal,
): Promise<T> {
  return retry(attempt, (outcome, index) => (isTransient(outcome) ? RETRY_DELAYS_MS[index] : undefined), signal);
}
