import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { listHunkRanges, parseFileDiffs, summarizePatch } from "../../src/workspace/patch.ts";
import { createRepository, git, writeFiles } from "../support/repositories.js";

test("parses git's quoted names, binary hunks, mode changes, renames and non-UTF-8 bytes", () => {
  const repo = createRepository({ mode: "m\n", old: "renamed\n" });
  const content = Buffer.from("caf\xe9\rdiff --git a/x b/x\r@@ -1 +9 @@\r\n++ b/x\n", "latin1");
  const names = ["back\\slash", "trailing ", "x b/y", 'é "q"\n'];
  writeFiles(repo, { binary: "\0", ...Object.fromEntries(names.map((name) => [name, content])) });
  git(repo, "mv", "old", "new name");
  git(repo, "add", "-A");
  git(repo, "update-index", "--chmod=+x", "mode");
  const patch = execFileSync("git", ["diff", "--cached", "--binary", "-M"], { cwd: repo, encoding: "latin1" });

  const diffs = parseFileDiffs(patch);
  expect(diffs.map(({ diff }) => diff).join("")).toBe(patch);
  expect(diffs.filter(({ path, oldPath }) => path !== oldPath)).toMatchObject([{ oldPath: "old", path: "new name" }]);
  expect(diffs.flatMap(listHunkRanges)).toEqual(names.map(() => [1, 2]));
  expect(Object.fromEntries(summarizePatch(patch).map(({ path, isNew, added }) => [path, [isNew, added]]))).toEqual({
    ...Object.fromEntries(names.map((name) => [name, [true, 2]])),
    binary: [true, 0],
    mode: [false, 0],
    "new name": [false, 0],
  });
});

test("parses a patch that has a preamble, no git headers and a wrong line count", () => {
  const patch = "Note\n--- /dev/null\n+++ b/new\n@@ -0,0 +1,7 @@\n+x\n--- a/old\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n";
  expect(summarizePatch(patch)).toEqual([
    { path: "new", isNew: true, added: 1, removed: 0 },
    { path: "old", isNew: false, added: 0, removed: 1 },
  ]);
});
