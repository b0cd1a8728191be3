import { expect, test } from "vitest";
import { formatLeftOutPaths } from "../../src/workspace/generated-files.ts";

const CACHES = [".pytest_cache/", "a.pyc", ...["a", "b", "c", "d"].map((name) => `${name}/__pycache__/`)];

test.each([
  [[...CACHES, "dist/", "my_cache/"], "dist/, my_cache/, 6 caches"],
  [["__pycache__/"], "1 cache"],
  [[..."abcdefg", "__pycache__/"], "a, b, c, d, e, 2 more, 1 cache"],
])("formatLeftOutPaths names paths and counts caches: %j", (paths, expected) => {
  expect(formatLeftOutPaths(paths)).toBe(expected);
});
