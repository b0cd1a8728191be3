import { expect, test } from "vitest";
import { shuffleLikePython } from "../../src/eval/datasets/python-shuffle.ts";
import { selectInstances } from "../../src/eval/datasets/select.ts";

const selectIds = (ids, selection) =>
  selectInstances(
    [...ids].map((id) => ({ id })),
    selection,
  ).map(({ id }) => id);

// The expected orders are CPython 3.11's, from `random.seed(42); random.shuffle(list(range(n)))`.
test("shuffles as Python does, also past the generator's first 624 numbers", () => {
  expect(shuffleLikePython([...Array(10).keys()], 42)).toEqual([7, 3, 2, 8, 5, 6, 9, 4, 0, 1]);
  expect(shuffleLikePython([...Array(2294).keys()], 42).slice(0, 5)).toEqual([737, 1931, 1290, 1905, 314]);
});

test("sorts by id, shuffles, filters and then slices", () => {
  expect(selectIds("9876543210", { shuffle: true, filter: "[0-5]", slice: "3" })).toEqual(["3", "2", "5"]);
});

test("a filter is anchored at the start only, in each of its alternatives", () => {
  expect(selectIds(["ab-1", "b-ab", "c-1", "x-c"], { filter: "ab|c" })).toEqual(["ab-1", "c-1"]);
});

test.each([
  ["3", "012"],
  ["2:5", "234"],
  [":-7", "012"],
  ["-2:", "89"],
  ["1::4", "159"],
  ["8:99", "89"],
  ["::-3", "9630"],
  ["5:1:-2", "53"],
  ["-2:-5:-1", "876"],
  ["2:-99:-1", "210"],
])("applies the slice %s", (slice, expected) => {
  expect(selectIds("0123456789", { slice }).join("")).toBe(expected);
});

test("shards partition the selection", () => {
  const shards = [0, 1, 2].map((index) => selectIds("0123456789", { slice: "8", shard: `${index}/3` }).join(""));
  expect(shards).toEqual(["036", "147", "25"]);
  expect(selectIds("01", { shard: "2/3" })).toEqual([]);
});

test.each([
  [{ slice: "a:b" }, "must be STOP"],
  [{ slice: "::0" }, "step other than 0"],
  [{ filter: "(" }, "Invalid --filter ("],
  [{ filter: "z" }, "select 0 of 2 ids"],
  [{ shard: "3/3" }, "from 0 to N - 1"],
  [{ shard: "1" }, "must be I/N"],
])("rejects %o", (selection, message) => {
  expect(() => selectIds("01", selection)).toThrow(message);
});
