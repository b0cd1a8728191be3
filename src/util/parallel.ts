/**
 * Calls `processItem` on `concurrency` items at a time. After an error, starts no more and awaits those in progress.
 */
export async function runInParallel<T>(
  items: Iterable<T>,
  concurrency: number,
  processItem: (item: T) => Promise<void>,
): Promise<void> {
  // Unlike an array iterator, a generator closes for every worker when one worker's loop throws.
  const queue = (function* () {
    yield* items;
  })();
  const runWorker = async () => {
    for (const item of queue) await processItem(item);
  };
  for (const result of await Promise.allSettled(Array.from({ length: concurrency }, runWorker))) {
    if (result.status === "rejected") throw result.reason;
  }
}
