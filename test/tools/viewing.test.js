import fc from "fast-check";
import { expect, test } from "vitest";
import { TextFile } from "../../src/tools/text-file.ts";
import { Viewer } from "../../src/tools/view/viewer.ts";
import { callBash, callTool, runWindowed, SUBMIT } from "../support/cli.js";

const createLines = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
const getLineNumbers = (view) => Array.from(view.matchAll(/^ *(\d+)\| /gm), ([, line]) => Number(line));
const getLineRange = (view) => [getLineNumbers(view).at(0), getLineNumbers(view).at(-1)];

test("goto and scroll move the window and report its position", async () => {
  const script = [
    callTool("open", { path: "a.txt" }),
    callTool("scroll_down"),
    callTool("scroll_down"),
    callTool("scroll_up"),
  ];
  const { outputs, repo } = await runWindowed({ "a.txt": createLines(247) }, [
    ...script,
    callTool("goto", { line_number: 60 }),
    SUBMIT,
  ]);
  expect(outputs.slice(0, 5).map(getLineRange)).toEqual([
    [1, 100],
    [99, 198],
    [148, 247],
    [50, 149],
    [43, 142],
  ]);
  expect(outputs[0]).toMatch(
    /^\[File: \/.*a\.txt \(247 lines total\)\]\n\(this is the beginning of the file\)\n {2}1\| line 1\n/,
  );
  expect(outputs[0]).toContain(repo);
  expect(outputs[0]).toMatch(/\n\(147 more lines below\)$/);
  expect(outputs[2]).toMatch(/\n\(147 more lines above\)\n.*\n247\| line 247\n\(this is the end of the file\)$/s);
});

test("showLine gives a full window with consistent line counts", () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 400 }),
    fc.integer({ min: 1, max: 120 }),
    fc.nat(),
    fc.boolean(),
    (total, size, seed, isTerminated) => {
      const line = 1 + (seed % total);
      const text = isTerminated ? createLines(total) : createLines(total).trimEnd();
      const view = new Viewer(size).showLine(new TextFile("/f", Buffer.from(text)), line);
      const countHiddenLines = (side) => Number(new RegExp(`\\((\\d+) more lines ${side}`).exec(view)?.[1] ?? 0);
      expect(view).toContain(`${line}| line ${line}\n`);
      expect(getLineNumbers(view)).toHaveLength(Math.min(size, total));
      expect([countHiddenLines("above"), countHiddenLines("below")]).toEqual([
        getLineRange(view)[0] - 1,
        total - getLineRange(view)[1],
      ]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the window's size and overlap are settings", async () => {
  const config = { agent: { tools: { registry_variables: { WINDOW: 30, OVERLAP: 5 } } } };
  const { outputs } = await runWindowed(
    { a: createLines(99) },
    [callTool("open", { path: "a" }), callTool("scroll_down"), SUBMIT],
    {
      config,
    },
  );
  expect(outputs.slice(0, 2).map(getLineRange)).toEqual([
    [1, 30],
    [26, 55],
  ]);
});

test("opening a binary file, directory, missing path or long line reports the cause", async () => {
  const files = { "src/cart.py": "x = 1\n", "logo.png": Buffer.from([137, 0, 1]), "min.js": `${"x".repeat(9000)}\n` };
  const paths = ["logo.png", "src", "cart.py", "src/crat.py", "min.js"];
  const { outputs } = await runWindowed(files, [
    callTool("scroll_down"),
    ...paths.map((path) => callTool("open", { path })),
    SUBMIT,
  ]);
  expect(outputs[0]).toMatch(/No file is open.*the open command/);
  expect(outputs[1]).toMatch(/binary/);
  expect(outputs[2]).toMatch(/is a directory. It holds:\ncart.py/);
  expect(outputs[3]).toMatch(/does not exist. Did you mean .*\/src\/cart.py\?/);
  expect(outputs[4]).toMatch(/Did you mean .*\/src\/cart.py\?/);
  expect(outputs[5]).toContain("[... 8500 more characters]");
});

test("a symbol can be opened, and a long file's first view has an outline", async () => {
  const source = `${"# filler\n".repeat(300)}class Cart:\n    def total(self):\n        return 0\n`;
  const symbols = ["Cart.total", "total", "Cart.totl"].map((symbol) => callTool("open", { path: "a.py", symbol }));
  const { outputs } = await runWindowed({ "a.py": source }, [callTool("open", { path: "a.py" }), ...symbols, SUBMIT]);
  expect(outputs[0]).toContain("Outline (symbol, line): Cart 301, Cart.total 302");
  expect(outputs[1]).toMatch(/302\| {5}def total.*Cart.total is on lines 302-303.$/s);
  expect(outputs[2]).toBe(outputs[1]);
  expect(outputs[3]).toMatch(/does not define Cart.totl.\nMembers of Cart \(symbol, line\): total 302$/);
});

test("opening a class longer than the window lists its members", async () => {
  const source = `class Cart:\n${"    x = 1\n".repeat(120)}    def total(self): pass\ndef other(): pass\n`;
  const { outputs } = await runWindowed({ "a.py": source }, [
    callTool("open", { path: "a.py", symbol: "Cart" }),
    SUBMIT,
  ]);
  expect(outputs[0]).toMatch(/\nMembers of Cart \(symbol, line\): total 122$/);
});

test("an edit shows only the changed lines, and scrolling continues from them", async () => {
  const callEdit = (text) =>
    callTool("edit", { path: "a.txt", start_line: 150, end_line: 150, replacement_text: text });
  const create = callTool("create", { filename: "b.txt", content: createLines(200) });
  const [down, up] = [callTool("scroll_down"), callTool("scroll_up")];
  const script = [callEdit("a\nb"), down, create, down, callEdit("c"), up, callTool("exit")];
  const { outputs } = await runWindowed({ "a.txt": createLines(400) }, script);
  expect(outputs.slice(0, 6).map((view) => getLineRange(view).join("-"))).toEqual([
    "146-155",
    "154-253",
    "-",
    "1-100",
    "146-154",
    "48-147",
  ]);
  expect(outputs[2]).toMatch(/b.txt \(200 lines total\)\]\nThe file was created.$/);
});

test("paths resolve from the shell's directory, and tools work with an invalid PATH", async () => {
  const script = [
    callBash("cd sub; PATH=/nowhere"),
    callTool("open", { path: "a.txt" }),
    callTool("search_dir", { search_term: "needle" }),
    SUBMIT,
  ];
  const { outputs, prompts } = await runWindowed({ "sub/a.txt": "needle\n" }, script);
  expect(outputs[1]).toContain("  1| needle");
  expect(outputs[2]).toContain("\na.txt:1: needle");
  expect(outputs[0]).toMatch(/^\(exit code 0; the directory is now \S+\/sub\)$/);
  expect(prompts[2].messages.at(-1).content).toBe(outputs[1]);
});
