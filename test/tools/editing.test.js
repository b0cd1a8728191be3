import { execFile } from "node:child_process";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findUniqueMatch } from "../../src/tools/builtin/replace.ts";
import { applyChange, createLineChange } from "../../src/tools/edit/change.ts";
import { TextFile } from "../../src/tools/text-file.ts";
import { CLI, callBash, callTool, runWindowed, SUBMIT, serveScript } from "../support/cli.js";
import { hasBubblewrap } from "../support/host.js";
import { applyToCopy, createRepository, createTemporaryDirectory, listPatchPaths } from "../support/repositories.js";

const callOpen = (path) => callTool("open", { path });
const callEdit = (start_line, end_line, replacement_text, extraArgs) =>
  callTool("edit", { start_line, end_line, replacement_text, ...extraArgs });
const callReplace = (path, old_text, new_text) => callTool("replace", { path, old_text, new_text });
const createTextFile = (text) => new TextFile("/f", Buffer.from(text, "latin1"));
const readPatchedFile = ({ repo, patch }, path) => readFileSync(join(applyToCopy(repo, patch), path), "latin1");
const CART = "class Cart:\n    def total(self):\n        return 0\n";

describe("edit", () => {
  test.each([
    ["replaces", "a\nb\nc\n", 2, 2, "X\nY", "a\nX\nY\nc\n"],
    ["treats a trailing newline as a terminator", "a\nb\n", 1, 1, "X\n", "X\nb\n"],
    ["deletes", "a\nb\nc\n", 1, 2, "", "c\n"],
    ["inserts at the start", "a\n", 1, 0, "X", "X\na\n"],
    ["inserts after a line", "a\nb\n", 2, 1, "X", "a\nX\nb\n"],
    ["appends", "a\n", 2, 2, "X", "a\nX\n"],
    ["appends where the last newline is missing", "a\r\nb", 3, 3, "X", "a\r\nb\r\nX"],
    ["preserves a missing final newline", "a\nb", 2, 9, "X\n", "a\nX"],
    ["fills an empty file", "", 1, 1, "X", "X\n"],
    ["keeps a byte-order mark", "\xef\xbb\xbfa\r\nb\r\n", 1, 1, "X\nY", "\xef\xbb\xbfX\r\nY\r\nb\r\n"],
    ["keeps tabs, other encodings and dollars", "\t\xe9\nb\n", 2, 2, "$& $$ $1", "\t\xe9\n$& $$ $1\n"],
  ])("%s", (_, before, start, end, text, after) => {
    const file = createTextFile(before);
    expect(applyChange(file, createLineChange(file, start, end, text)).bytes.toString("latin1")).toBe(after);
  });

  test("any series of edits gives a patch that yields the same bytes as editing the lines", async () => {
    const line = fc.string({ unit: fc.constantFrom(..."a \t$&\\'-+@"), minLength: 1, maxLength: 6 });
    const lines = (minLength) => fc.array(line, { minLength, maxLength: 5 });
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), lines(1)), { minLength: 1, maxLength: 5 });
    const file = fc.record({
      start: lines(3),
      edits,
      ending: fc.constantFrom("\n", "\r\n"),
      bom: fc.constantFrom("", "\xef\xbb\xbf"),
    });
    const cases = fc.sample(file, { seed: 1, numRuns: 25 }).map(({ start, edits, ending, bom }, index) => {
      const expected = start.map((content) => `${content}\xe9`);
      const text = () => bom + expected.map((content) => content + ending).join("");
      const [path, before] = [`f${index}.txt`, text()];
      const steps = edits.map(([seed, length, added]) => {
        const startIndex = seed % expected.length;
        expected.splice(startIndex, length, ...added);
        return callEdit(startIndex + 1, startIndex + length, added.join("\n"));
      });
      return { path, before, after: text(), calls: [callOpen(path), ...steps] };
    });

    const files = Object.fromEntries(cases.map(({ path, before }) => [path, Buffer.from(before, "latin1")]));
    const { repo, patch } = await runWindowed(files, [...cases.map(({ calls }) => ({ calls })), SUBMIT]);
    const result = applyToCopy(repo, patch);
    for (const { path, after } of cases) expect(readFileSync(join(result, path), "latin1")).toBe(after);
  });

  test("a new error is refused with both versions, and the file is not touched", async () => {
    const script = [
      callOpen("a.py"),
      callBash("ls -l --full-time a.py"),
      callEdit(3, 3, "        return missing"),
      callBash("ls -l --full-time a.py"),
      SUBMIT,
    ];
    const { steps, outputs, patch } = await runWindowed({ "a.py": CART }, script);
    expect(steps[2].status).toBe("refused");
    expect(outputs[2]).toMatch(
      /line 3:16 F821.*missing.*would have looked:.*3\| +return missing.*The original:.*3\| +return 0/s,
    );
    expect(outputs[3]).toBe(outputs[1]);
    expect(patch.length).toBe(0);
  });

  test("an old error does not block, a refusal can be forced, and the mode is kept", async () => {
    const repo = createRepository({ "a.py": "x = 1\nprint(old)\n" });
    chmodSync(join(repo, "a.py"), 0o755);
    const result = await runWindowed(
      {},
      [callOpen("a.py"), callEdit(1, 1, "x = 1\ny = 2"), callEdit(1, 1, "x = new", { force: true }), SUBMIT],
      { repo },
    );
    expect(readPatchedFile(result, "a.py")).toBe("x = new\ny = 2\nprint(old)\n");
    expect(result.outputs[2]).toMatch(/forced past these errors:\n.*F821/);
    expect(statSync(join(applyToCopy(repo, result.patch), "a.py")).mode & 0o100).toBe(0o100);
  });

  test("lost indentation is repaired under default, and refused under paper", async () => {
    const repaired = await runWindowed({ "a.py": CART }, [
      callOpen("a.py"),
      callEdit(3, 3, "value = 1\nreturn value"),
      SUBMIT,
    ]);
    expect(repaired.outputs[1]).toContain("shifted 8 columns to the right");
    expect(readPatchedFile(repaired, "a.py")).toContain("\n        value = 1\n        return value\n");

    const commands = ["open a.py", "edit 3:3\nreturn 1\nend_of_edit", "submit"].map((text) => ({
      text: `\`\`\`\n${text}\n\`\`\``,
    }));
    const { outputs } = await runWindowed({ "a.py": CART }, commands, { config: "paper" });
    expect(outputs[1]).toMatch(/refused.*Compare the indentation/s);
  });

  test("a repository's own lint command refuses only what the edit adds", async () => {
    const LINT_COMMAND = "! grep -Hn TODO {file_path}";
    const script = [
      callOpen("a b.txt"),
      callEdit(1, 1, "fine\nstill fine"),
      callEdit(1, 1, "TODO later"),
      callTool("create", { filename: "n.txt", content: "TODO" }),
      SUBMIT,
    ];
    const result = await runWindowed({ "a b.txt": "x\nTODO old\n" }, script, {
      config: { agent: { tools: { registry_variables: { LINT_COMMAND } } } },
    });
    expect(result.steps.map(({ status }) => status)).toEqual(["ok", "ok", "refused", "refused", "ok"]);
    expect(readPatchedFile(result, "a b.txt")).toBe("fine\nstill fine\nTODO old\n");
    expect(listPatchPaths(result.patch)).toEqual(["a b.txt"]);
  });
});

describe("replace", () => {
  const applyReplace = (before, oldText, newText) =>
    applyChange(createTextFile(before), findUniqueMatch(createTextFile(before), oldText, newText)).bytes.toString(
      "latin1",
    );

  test.each([
    ["part of a line", "a = 1 # \xe9\n", "1", "$&", "a = $& # \xe9\n"],
    ["across CRLF", "a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"],
    ["from a line break, in CRLF", "a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n"],
    ["across mixed endings", "a\r\nb\nc\r\n", "a\nb\nc", "x", "x\r\n"],
    ["despite trailing space", "a  \nb\t\nc\n", "a\nb\n", "x\n", "x\nc\n"],
    ["under-indented text", "if a:\n    b\n      c\n", "b\n  c", "x\n\n  y", "if a:\n    x\n\n      y\n"],
    ["over-indented text", "a\n\tb\n", "\ta\n\t\tb", "\tx\n\t\ty", "x\n\ty\n"],
    ["the exact match before a loose one", "a\nb\n  a \n  b\n", "a\nb", "x", "x\n  a \n  b\n"],
  ])("matches %s", (_, before, oldText, newText, after) => {
    expect(applyReplace(before, oldText, newText)).toBe(after);
  });

  test.each([
    ["two matches", "a\nb\na\n", "a", "x", /more than once, at lines 1, 3/],
    ["overlapping matches", "aaa\n", "aa", "x", /more than once/],
    [
      "other spacing within a line",
      "x := 1\nname   string\ny := 2\n",
      "name string",
      "id int",
      /nearest lines are:.*2\| name {3}string/s,
    ],
    ["indentation that is not uniform", "a\n    b\n", "a\n  b", "x", /not in/],
    ["an approximate match", "one\nreturn total + 1\n", "return totl + 2", "x", /2\| return total \+ 1/],
    ["an already applied change", "value = 2\n", "value = 1", "value = 2", /already there, at line 1/],
  ])("changes nothing on %s", (_, before, oldText, newText, message) => {
    expect(() => applyReplace(before, oldText, newText)).toThrow(message);
  });

  test("is linted in every supported language", async () => {
    const files = { "a.ts": "const a = f(1);\n", "b.json": '{ "a": 1 }\n', "c.go": "package c\n\nfunc f() {}\n" };
    const script = [
      callReplace("a.ts", "1)", "2"),
      callReplace("b.json", "1", "1 2"),
      callReplace("c.go", "{}", "{"),
      callReplace("a.ts", "1", "'it\\'s'"),
      SUBMIT,
    ];
    const { steps } = await runWindowed(files, script);
    expect(steps.map(({ status }) => status)).toEqual(["refused", "refused", "refused", "ok", "ok"]);
  });
});

test("create makes parent directories, lints and never overwrites", async () => {
  const callCreate = (filename, content) => callTool("create", { filename, content });
  const result = await runWindowed({ "a.py": CART }, [
    callCreate("d/e/new.py", "x = 1\n"),
    callCreate("bad.py", "def f(:"),
    callCreate("a.py", "x"),
    SUBMIT,
  ]);
  expect(result.steps.map(({ status }) => status).slice(0, 3)).toEqual(["ok", "refused", "failed"]);
  expect(listPatchPaths(result.patch)).toEqual(["d/e/new.py"]);
});

test("undo reverts edits and shell changes, latest first", async () => {
  const changes = [
    callReplace("a", "1", "2"),
    callBash("echo 3 >>a; rm b; echo n >c"),
    callBash("ls"),
    callTool("create", { filename: "d" }),
  ];
  const undoAndList = [callTool("undo"), callBash("echo * $(cat a)")];
  const { outputs, patch } = await runWindowed({ a: "1\n", b: "b\n" }, [
    ...changes,
    ...undoAndList,
    ...undoAndList,
    ...undoAndList,
    callTool("undo"),
    SUBMIT,
  ]);
  expect([5, 7, 9].map((index) => outputs[index].split("\n")[0])).toEqual(["a c 2 3", "a b 2", "a b 1"]);
  expect(outputs[6]).toBe("Reverted the last change, to a, b, c.");
  expect(outputs[10]).toMatch(/no change to undo/);
  expect(patch.length).toBe(0);
});

test("moving methods out of their class is reported, and renaming the class is not", async () => {
  const script = [
    callEdit(2, 1, "    pass\ndef kind(self):\n    pass", { path: "a.py" }),
    callReplace("b.py", "class Cart:", "class Basket:"),
    callEdit(2, 1, "    def kind(self):\n        pass"),
    callReplace("b.py", "  1| class Basket:", "class Bag:"),
    SUBMIT,
  ];
  const { outputs } = await runWindowed({ "a.py": CART, "b.py": CART }, script);
  expect(outputs[0]).toContain("It turned Cart.total into kind.total.");
  for (const output of outputs.slice(1, 3)) expect(output).toMatch(/The edit was applied.$/);
  expect(outputs[3]).toContain("Leave out the line numbers");
});

test.runIf(hasBubblewrap)("on a full disk an edit fails atomically, or is checkpointed later", async () => {
  const fillDisk = callBash("cat /dev/zero >~/filler");
  const model = await serveScript([
    fillDisk,
    callReplace("a", "1", "2".repeat(9000)),
    callReplace("a", "1", "3"),
    callBash("rm ~/filler; cat a >&2"),
    SUBMIT,
  ]);
  const [repo, tmpfsDirectory] = [createRepository({ a: "1\n" }), createTemporaryDirectory()];
  const bwrapCommand = [
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--size",
    "8000000",
    "--tmpfs",
    tmpfsDirectory,
    "--setenv",
    "TMPDIR",
    tmpfsDirectory,
  ];
  const run = [
    process.execPath,
    CLI,
    "run",
    "--issue",
    "Go.",
    "--config",
    "windowed",
    "--repo",
    repo,
    "--output-dir",
    createTemporaryDirectory(),
  ];
  const { stdout } = await promisify(execFile)(bwrapCommand[0], [...bwrapCommand.slice(1), ...run, ...model.flags]);
  const observations = model.requests.map(({ body }) => body.messages.at(-1).content);
  expect(observations.slice(2, 5)).toEqual([
    expect.stringMatching(/^Cannot write/),
    expect.stringMatching(/edit was applied.*disk is full/s),
    "3\n(exit code 0)",
  ]);
  expect(stdout).toContain("a +1 -1");
});
