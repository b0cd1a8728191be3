import { expect, test } from "vitest";
import { computePairedPValue, computeWilsonInterval } from "../../src/eval/compare/statistics.ts";

// The expected values are SciPy's, from `binomtest`.
test.each([
  [54, 300, 0.1406583, 0.2274332],
  [0, 20, 0, 0.16112516],
  [20, 20, 0.83887484, 1],
  [1, 3, 0.061491945, 0.7923404],
])("computes the Wilson interval for %i of %i", (successes, trials, low, high) => {
  expect(computeWilsonInterval(successes, trials)).toEqual([expect.closeTo(low, 6), expect.closeTo(high, 6)]);
});

test.each([
  [9, 1, 0.021484375],
  [12, 25, 0.047031027],
  [4, 4, 1],
  [620, 560, 0.085834372],
])("computes the p-value for %i wins and %i losses", (wins, losses, expected) => {
  expect(computePairedPValue(wins, losses)).toBeCloseTo(expected, 6);
});

test("the p-value is 1 with no wins or losses", () => {
  expect(computePairedPValue(0, 0)).toBe(1);
});
