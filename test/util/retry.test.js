import { expect, test } from "vitest";
import { retry } from "../../src/util/retry.ts";

const retryTwice = (_, retryCount) => [0, 0][retryCount];

test("returns the last result once getDelayMs returns undefined", async () => {
  let attemptCount = 0;
  expect(await retry(async () => ++attemptCount, retryTwice)).toBe(3);
});

test("throws the last error", async () => {
  let attemptCount = 0;
  const fail = () => Promise.reject(new Error(`Attempt ${++attemptCount}`));
  await expect(retry(fail, retryTwice)).rejects.toThrow("Attempt 3");
});

test("the signal aborts a delay", async () => {
  const getDelayMs = () => 60_000;
  await expect(retry(async () => 1, getDelayMs, AbortSignal.abort())).rejects.toThrow("aborted");
});
