import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createLinter } from "../../src/syntax/index.ts";

/** Returns the new diagnostics as "CODE@line", with a question mark on warnings. */
async function getNewCodes(before, after, path = "a.py") {
  const { errors, warnings } = await createLinter().review(path, before, after);
  return [
    ...errors.map(({ code, line }) => `${code}@${line}`),
    ...warnings.map(({ code, line }) => `${code}@${line}?`),
  ];
}

test.each([
  ["x = missing\n", "F821@1"],
  ["__all__ = ['missing']\n", "F822@1"],
  ["def f(a, a): pass\n", "F831@1"],
  ["if 1:\n    if 2:\n       pass\n", "E111@3"],
  ["if 1:\npass\n", "syntax@2"],
  ["x = 1\n    y = 2\n", "syntax@2"],
  ["def f(): pass\nreturn 1\n", "F706@2"],
  ["def f():\n    unused = 1\n", "F841@2?"],
  ["def f(): pass\ndef f(): pass\n", "F811@2?"],
])("%j gives %s", async (text, diagnostic) => {
  expect(await getNewCodes("", text)).toEqual([diagnostic]);
});

describe("existing diagnostics", () => {
  test("do not block when they move, or when their own line is rewritten", async () => {
    expect(await getNewCodes("x = missing\n", "import os\n\nx = missing\n")).toEqual([]);
    expect(await getNewCodes("x = missing\n", "if 1:\n    y = [missing]\n")).toEqual([]);
  });

  test("are recognised although the line number in their message changed", async () => {
    const text = "def f(): pass\ndef f(): pass\n";
    expect(await getNewCodes(text, `\n\n${text}`)).toEqual([]);
  });

  test("do not hide an inserted duplicate", async () => {
    expect(await getNewCodes("x = missing\n", "y = missing\nx = missing\n")).toEqual(["F821@1"]);
    const text = "a = 1\nmissing()\nb = 2\n";
    expect(await getNewCodes(text, `${text}missing()\n`)).toEqual(["F821@4"]);
    expect(await getNewCodes(text, `missing()\n${text}`)).toEqual(["F821@1"]);
  });

  test("never change which inserted lines are refused", async () => {
    const line = fc.record({ text: fc.constantFrom("a", "b()", "x = 1", "", "# c"), isOld: fc.boolean() });
    const joinLines = (lines) => lines.map(({ text }) => `${text}\n`).join("");
    const property = fc.asyncProperty(fc.array(line), async (lines) => {
      const invalidLines = lines.filter(({ text, isOld }) => !isOld && /^[ab]/.test(text));
      expect(await getNewCodes(joinLines(lines.filter(({ isOld }) => isOld)), joinLines(lines))).toHaveLength(
        invalidLines.length,
      );
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe("a file that did not parse", () => {
  test("can be fixed even if that reveals undefined names", async () => {
    expect(await getNewCodes("f(\nx = missing\n", "\nx = missing\n")).toEqual([]);
  });

  test("can be fixed one error at a time", async () => {
    expect(await getNewCodes("def f(:\n    pass\nx = = 1\n", "def f():\n    pass\nx = = 1\n")).toEqual([]);
  });

  test("still gets a warning about what the edit adds", async () => {
    expect(await getNewCodes("x = (\n", "x = missing\n")).toEqual(["F821@1?"]);
  });
});

test.each([
  ['print "a"\n', 'print "b"\n'],
  ["try:\n    pass\nexcept OSError, e:\n    pass\n", "try:\n    pass\nexcept KeyError, e:\n    print e\n"],
  ["a = unicode(1)\n", "b = unicode(xrange(2))\n"],
])("Python 2 stays editable: %j", async (before, addition) => {
  expect((await createLinter().review("a.py", before, before + addition)).errors).toEqual([]);
});

test("Python 2 is refused in a Python 3 file", async () => {
  expect(await getNewCodes("a = 1\n", "a = unicode(1)\n")).toEqual(["F821@1"]);
  expect(await getNewCodes("a = 1\n", 'print "a"\n')).toEqual(["syntax@1"]);
});

test("a star import may define any name, until it is removed", async () => {
  expect(await getNewCodes("from a import *\n", "from a import *\nb()\n")).toEqual([]);
  expect(await getNewCodes("from a import *\nb()\n", "b()\n")).toEqual(["F821@1"]);
});

describe("indentation", () => {
  const createBlock = (indent) => `if 1:\n${indent}pass\n`;

  test.each(["  ", "   ", "\t"])("a file's existing indentation of %j is accepted", async (indent) => {
    expect(await getNewCodes("", createBlock(indent))).toEqual([]);
    expect(await getNewCodes(createBlock(indent), createBlock(indent).repeat(3))).toEqual([]);
  });

  test("a block with a different indentation step is refused", async () => {
    expect(await getNewCodes(createBlock("    "), createBlock("    ") + createBlock("  ").repeat(2))).toEqual([
      "E111@4",
      "E111@6",
    ]);
    expect(await getNewCodes(createBlock("  "), createBlock("  ") + createBlock("   "))).toEqual(["E111@4"]);
  });

  test("lines can be added to an existing misindented block", async () => {
    const text = createBlock("    ").repeat(2) + createBlock("   ");
    expect(await getNewCodes(text, `${text}   x = 1\n   y = 2\n`)).toEqual([]);
  });

  test("continuation lines and strings are exempt", async () => {
    expect(
      await getNewCodes(
        createBlock("    "),
        `${createBlock("    ")}x = [1,\n     2]\ny = """\n a:\n  b"""\nz = \\\n 1\n`,
      ),
    ).toEqual([]);
  });
});

test("__init__.py and stubs are exempt from module-only rules", async () => {
  expect(await getNewCodes("", "__all__ = ['submodule']\nprint(__path__)\n", "pkg/__init__.py")).toEqual([]);
  expect(await getNewCodes("", "class A(B): ...\nclass B: ...\n", "a.pyi")).toEqual([]);
});
