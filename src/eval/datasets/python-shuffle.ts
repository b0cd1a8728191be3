const STATE_SIZE = 624;
const TWIST_OFFSET = 397;

/** Reproduces Python's `random.seed(seed); random.shuffle(items)`, for a `seed` below 2³². */
export function shuffleLikePython<T>(items: readonly T[], seed: number): T[] {
  const nextUint32 = createMersenneTwister(seed);
  const shuffled = [...items];
  for (let index = shuffled.length - 1; index > 0; index--) {
    let swapIndex: number;
    do swapIndex = nextUint32() >>> Math.clz32(index + 1);
    while (swapIndex > index);
    [shuffled[index], shuffled[swapIndex]] = [shuffled[swapIndex] as T, shuffled[index] as T];
  }
  return shuffled;
}

/** MT19937, seeded by `init_by_array` with `[seed]` as the key. */
function createMersenneTwister(seed: number): () => number {
  const state = new Uint32Array(STATE_SIZE);
  const getState = (index: number) => state[index % STATE_SIZE] as number;
  const mixPrevious = (index: number, factor: number) =>
    Math.imul(getState(index - 1) ^ (getState(index - 1) >>> 30), factor);

  state[0] = 19650218;
  for (let index = 1; index < STATE_SIZE; index++) state[index] = mixPrevious(index, 1812433253) + index;
  for (let round = 0; round < 2 * STATE_SIZE - 1; round++) {
    const index = (round % (STATE_SIZE - 1)) + 1;
    const [factor, offset] = round < STATE_SIZE ? [1664525, seed] : [1566083941, -index];
    state[index] = (getState(index) ^ mixPrevious(index, factor)) + offset;
    if (index === STATE_SIZE - 1) state[0] = getState(index);
  }
  state[0] = 0x80000000;

  let position = 0;
  return () => {
    const joined = (getState(position) & 0x80000000) | (getState(position + 1) & 0x7fffffff);
    let value = getState(position + TWIST_OFFSET) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    state[position] = value;
    position = (position + 1) % STATE_SIZE;
    value ^= value >>> 11;
    value ^= (value << 7) & 0x9d2c5680;
    value ^= (value << 15) & 0xefc60000;
    return (value ^ (value >>> 18)) >>> 0;
  };
}
