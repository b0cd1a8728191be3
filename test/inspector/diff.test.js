import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { expect, it } from "vitest";
import { splitDiff } from "../../src/inspector/diff.ts";
import { PATCH } from "./samples.js";

it("assigns source line numbers, including to lines that resemble diff headers", () => {
  const file = fc.array(fc.constantFrom("a", "b", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x"));
  const property = fc.property(file, file, (before, after) => {
    const joinLines = (lines) => lines.map((line) => `${line}\n`).join("");
    const [diff, ...others] = splitDiff(createTwoFilesPatch("a/f", "b/f", joinLines(before), joinLines(after)));
    expect([diff.path, diff.added - diff.removed, others]).toEqual(["f", after.length - before.length, []]);
    for (const line of diff.lines) {
      if (line.before) expect(line.text.slice(1)).toBe(before[line.before - 1]);
      if (line.after) expect(line.text.slice(1)).toBe(after[line.after - 1]);
    }
  });
  fc.assert(property, { seed: 1 });
});

it("parses the paths of deleted, binary and non-ASCII files", () => {
  const patch = [
    "diff --git a/old name.py b/old name.py\n--- a/old name.py\t\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone",
    "diff --git a/logo.png b/logo.png\nGIT binary patch\nliteral 0",
    'diff --git "a/caf\\303\\251" "b/caf\\303\\251"\n--- /dev/null\n+++ "b/caf\\303\\251"\n@@ -0,0 +1 @@\n+new',
    'diff --git "a/\\303\\251.png" "b/\\303\\251.png"\nGIT binary patch\nliteral 0',
  ];
  expect(splitDiff(patch.join("\n")).map(({ path, added, removed }) => [path, added, removed])).toEqual([
    ["old name.py", 0, 1],
    ["logo.png", 0, 0],
    ["café", 1, 0],
    ["é.png", 0, 0],
  ]);
});

it("parses a patch with CRLF and a leading blank line", () => {
  expect(splitDiff(`\n${PATCH}`.replaceAll("\n", "\r\n"))).toEqual(splitDiff(PATCH));
});

it("preserves a submission that is not a diff", () => {
  expect(splitDiff("All done!")).toMatchObject([{ path: "", lines: [{ text: "All done!" }] }]);
});
