const Z_95 = 1.959963984540054;

/** The 95% Wilson score interval. Unlike the normal approximation, it is accurate near 0 and 1. */
export function computeWilsonInterval(successes: number, trials: number): [low: number, high: number] {
  if (trials === 0) return [0, 1];
  const zSquared = Z_95 ** 2;
  const centre = (successes + zSquared / 2) / (trials + zSquared);
  const radius = (Z_95 / (trials + zSquared)) * Math.sqrt((successes * (trials - successes)) / trials + zSquared / 4);
  return [successes === 0 ? 0 : centre - radius, successes === trials ? 1 : centre + radius];
}

/** The two-sided p-value of McNemar's exact test. */
export function computePairedPValue(wins: number, losses: number): number {
  const trials = wins + losses;
  // Uses logarithms because `2 ** -trials` underflows to 0 above 1074 trials.
  let logTerm = -trials * Math.LN2;
  let tail = 0;
  for (let count = 0; count <= Math.min(wins, losses); count++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((trials - count) / (count + 1));
  }
  return Math.min(1, 2 * tail);
}
