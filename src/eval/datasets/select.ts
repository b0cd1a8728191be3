import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { shuffleLikePython } from "./python-shuffle.ts";

const SHUFFLE_SEED = 42;

export interface Selection {
  shuffle?: boolean;
  /** A regular expression that ids must start with. */
  filter?: string | null;
  /** Python's `start:stop:step`; a lone number is `stop`. */
  slice?: string | null;
  /** `I/N`: every Nth instance, from the Ith, counting from 0. */
  shard?: string | null;
}

/** Uses SWE-agent's seed and order of operations, so that the same flags select the same instances. */
export function selectInstances<T extends { id: string }>(instances: T[], selection: Selection): T[] {
  const { shuffle, filter, slice, shard } = selection;
  const compareIds = (a: T, b: T) => Buffer.compare(Buffer.from(a.id), Buffer.from(b.id));
  let selected = shuffle ? shuffleLikePython(instances.toSorted(compareIds), SHUFFLE_SEED) : instances;
  if (filter) selected = applyFilter(selected, filter);
  if (slice) selected = applySlice(selected, slice);
  if (selected.length === 0)
    throw new UsageError(`--filter and --slice select 0 of ${instances.length} ids, such as ${instances[0]?.id}.`);
  return shard ? applyShard(selected, shard) : selected;
}

function applyFilter<T extends { id: string }>(instances: T[], filter: string): T[] {
  try {
    const pattern = new RegExp(filter);
    return instances.filter(({ id }) => id.search(pattern) === 0);
  } catch (error) {
    throw new UsageError(`Invalid --filter ${filter}: ${getErrorMessage(error)}`);
  }
}

function applySlice<T>(items: T[], slice: string): T[] {
  const parts = slice.split(":").map((part) => part.trim());
  const numbers = parts.map((part) => (part ? Number(part) : undefined));
  const [start, stop, step = 1] = numbers.length === 1 ? [undefined, ...numbers] : numbers;
  if (parts.length > 3 || step === 0 || !parts.every((part) => /^(-?\d+)?$/.test(part))) {
    throw new UsageError(`--slice ${slice} must be STOP, START:STOP or START:STOP:STEP, with a step other than 0.`);
  }
  // Index i of a list is index -i - 1 of its reverse.
  const reverseIndex = (index?: number) => (index === undefined ? undefined : -index - 1);
  const range = step > 0 ? items.slice(start, stop) : items.toReversed().slice(reverseIndex(start), reverseIndex(stop));
  return range.filter((_, index) => index % step === 0);
}

function applyShard<T>(items: T[], shard: string): T[] {
  const [index = 0, count = 0] = /^\d+\/\d+$/.test(shard) ? shard.split("/").map(Number) : [];
  if (index >= count) throw new UsageError(`--shard ${shard} must be I/N, with I from 0 to N - 1.`);
  return items.filter((_, position) => position % count === index);
}
