import { expect, test } from "vitest";
import { createLinter, repairIndentation } from "../../src/syntax/index.ts";

/** Replaces the line that holds `old`, as the editor does, in the file's own line ending. */
function repairEdit(before, replacement, path = "a.py") {
  const ending = before.includes("\r\n") ? "\r\n" : "\n";
  const buildFile = (text) => before.replace(/^.*old.*/m, () => text.replaceAll("\n", ending));
  return repairIndentation(createLinter(), path, before, buildFile, replacement);
}

const METHOD = "class A:\n    def f(self):\n        old = 1\n        return self\n";

test("a replacement that lost its indentation is shifted right, and blank lines stay empty", async () => {
  expect(await repairEdit(METHOD, "if self:\n    pass\n\nself.a = 1")).toEqual({
    shift: 8,
    replacement: "        if self:\n            pass\n\n        self.a = 1",
  });
});

test("an over-indented or off-by-one replacement is reindented", async () => {
  expect(await repairEdit(METHOD, "            pass")).toEqual({ shift: -4, replacement: "        pass" });
  expect(await repairEdit(METHOD, "       pass")).toEqual({ shift: 1, replacement: "        pass" });
});

test("the shift follows the file's tabs, two spaces, CRLF and byte-order mark", async () => {
  expect(await repairEdit(METHOD.replaceAll("    ", "\t"), "pass")).toEqual({ shift: 2, replacement: "\t\tpass" });
  expect(await repairEdit(METHOD.replaceAll("    ", "  "), "pass")).toEqual({ shift: 4, replacement: "    pass" });
  expect((await repairEdit(`\uFEFF${METHOD.replaceAll("\n", "\r\n")}`, "pass\npass")).shift).toBe(8);
});

test("the content of a multi-line string is kept", async () => {
  const { replacement } = await repairEdit(METHOD, 'self.a = """x\n  y\n"""\nself.b = 1');
  expect(replacement).toBe('        self.a = """x\n  y\n"""\n        self.b = 1');
});

test("a replacement that starts inside a docstring moves only its code", async () => {
  const before = 'def f(a):\n    """Text\n    old"""\n    return a\n';
  expect((await repairEdit(before, '    new"""\na += 1')).replacement).toBe('    new"""\n    a += 1');
});

test("a statement dedented out of its function is reindented", async () => {
  expect(await repairEdit("def f(x):\n    pass\n    old = 1\n", "print(x)")).toEqual({
    shift: 4,
    replacement: "    print(x)",
  });
});

test("a leading comment does not set the depth", async () => {
  expect((await repairEdit(METHOD, "# why\npass")).replacement).toBe("        # why\n        pass");
});

test("YAML is repaired too", async () => {
  expect(await repairEdit("a:\n  b: 1\n  old: 2\n  d: 3\n", "c: 2", "a.yml")).toEqual({
    shift: 2,
    replacement: "  c: 2",
  });
});

test.each([
  ["is already clean", "def f():\n    pass\n    old = 1\n", "x = 1"],
  ["would be clean at two depths", "def f(a):\n    if a:\n        pass\n        old = 1\n", "return a"],
  ["uses a name defined only in the preceding function", "def f(x):\n    return x\nold = 1\n", "print(x)"],
  ["has an unrelated error", METHOD, "missing()"],
  ["would need negative indentation", METHOD, "            pass\npass"],
])("nothing is changed when the edit %s", async (_, before, replacement) => {
  expect(await repairEdit(before, replacement)).toBeUndefined();
});
