import { expect, test } from "vitest";
import { findNewDiagnostics, parseLintOutput } from "../../src/syntax/index.ts";

test.each([
  ["src/a b.py:3:7: E1 bad thing\nFound 1 error.", 3, 7, "E1 bad thing"],
  ["a.py:3: error: bad thing\r\n", 3, 1, "error: bad thing"],
  ["vet: ./é.go:3:7: bad thing", 3, 7, "bad thing"],
  ["a.ts(3,7): error TS1: bad thing", 3, 7, "error TS1: bad thing"],
  ["/repo/a.js\n  3:7  error  bad thing   some-rule\n\n1 problem", 3, 7, "error bad thing some-rule"],
  ["F821 bad thing\n --> a.py:3:7\n  |\n3 | x\n", 3, 7, "F821 bad thing"],
  ["started at 12:30:45 today\n\u001b[31ma.rb\u001b[0m:3:7: bad thing", 3, 7, "bad thing"],
])("parses %j", (output, line, column, message) => {
  expect(parseLintOutput(output)).toEqual([{ line, column, message, code: "lint", severity: "error" }]);
});

test("blank output has no diagnostics", () => {
  expect(parseLintOutput("\n \n")).toEqual([]);
});

const getNewMessages = (before, after) =>
  findNewDiagnostics("", "", parseLintOutput(before), parseLintOutput(after)).map(({ message }) => message);

test("a diagnostic is not new if only its position or a position in its message changed", () => {
  const before = "a.go:3:1: x redeclared, see a.go:1:5\na.go:4:1: y unused since line 2";
  const after = "a.go:5:1: x redeclared, see a.go:3:5\na.go:6:1: y unused since line 4\na.go:7:1: z unused";
  expect(getNewMessages(before, after)).toEqual(["z unused"]);
});

test("free-form output is compared by line, ignoring counts and timings", () => {
  expect(getNewMessages("bad tab near 3\n1 found in 0.25s", "bad tab near 4\nbad quote\n2 found in 0.31s")).toEqual([
    "bad quote",
  ]);
});
