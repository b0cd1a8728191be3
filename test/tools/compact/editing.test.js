import { describe, expect, test } from "vitest";
import { callBash, callTool } from "../../support/cli.js";
import { CART, callReplace, createEdit, FILES, FIX, runReplies } from "./support.js";

const FIXED_CART = CART.replace(" - 1", "");
const USE_MATH = callReplace(createEdit("cart.py", "sum(", "math.fsum("));
const IMPORT_MATH = callReplace(createEdit("cart.py", "class Cart:", "import math\n\n\nclass Cart:"));
const BREAK_SYNTAX = callReplace(createEdit("cart.py", "- 1", "- (1"));
const wrapPatch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n");
const FIX_PATCH = wrapPatch(
  "*** Update File: cart.py",
  "@@ class Cart:",
  "     def total(self):",
  "-        return sum(self.prices) - 1",
  "+        return sum(self.prices)",
);

describe("replace and create", () => {
  test("edits several files, and answers with one line for each", async () => {
    const edits = [...FIX.args.edits, createEdit("notes.txt", "one", "1", { replace_all: true })];
    const create = callTool("create", { path: "a/b.txt", content: "b\n" });
    const { outputs, readFile } = await runReplies([callReplace(...edits), create]);
    expect(outputs.slice(0, 2)).toEqual(["cart.py: line 7\nnotes.txt: lines 1-3", "a/b.txt: created"]);
    expect(["cart.py", "notes.txt", "a/b.txt"].map(readFile)).toEqual([FIXED_CART, "1\ntwo\n1\n", "b\n"]);
  });

  test.each([
    ["an ambiguous match", createEdit("notes.txt", "one", "1"), "Edit 2 failed, so none was applied. The text occurs"],
    ["a missing file", createEdit("none.txt", "a", "b"), "Edit 2 failed"],
    ["a syntax error", createEdit("cart.py", "not cart", "not (cart"), "Nothing was changed: it would add these"],
  ])("applies nothing after %s", async (_, edit, message) => {
    const { outputs, patch } = await runReplies([callReplace(...FIX.args.edits, edit)]);
    expect(outputs[0]).toContain(message);
    expect(patch.length).toBe(0);
  });

  test("the syntax only has to be valid after the last edit", async () => {
    const edits = [
      createEdit("cart.py", "not cart", "(not cart"),
      createEdit("cart.py", "cart.prices", "cart.prices)"),
    ];
    expect((await runReplies([callReplace(...edits)])).readFile("cart.py")).toContain("(not cart.prices)");
  });

  test("replace_all replaces every match and keeps CRLF", async () => {
    const edit = createEdit("a.txt", "a\n", "b\n", { replace_all: true });
    const { readFile } = await runReplies([callReplace(edit)], { "a.txt": "a\r\n".repeat(50) });
    expect(readFile("a.txt")).toBe("b\r\n".repeat(50));
  });

  test("create does not overwrite a file", async () => {
    const { outputs, patch } = await runReplies([callTool("create", { path: "cart.py", content: "" })]);
    expect([outputs[0], patch.length]).toEqual([expect.stringContaining("cart.py exists"), 0]);
  });

  test("two paths to one file are rejected", async () => {
    const edits = [createEdit("notes.txt", "two", "2"), createEdit("link", "two\none", "two\n1")];
    const { outputs } = await runReplies([callBash("ln -s notes.txt link"), callReplace(...edits)]);
    expect(outputs[1]).toContain("are the same file");
  });

  test("undo reverts a whole call", async () => {
    const edits = [...FIX.args.edits, createEdit("notes.txt", "two", "2")];
    expect((await runReplies([callReplace(...edits), callTool("undo")])).patch.length).toBe(0);
  });
});

describe("the guard", () => {
  test("a use may precede its import in a reply", async () => {
    const { outputs } = await runReplies([{ calls: [USE_MATH, callBash("true"), IMPORT_MATH] }]);
    expect(outputs.slice(0, 3)).toEqual(["cart.py: line 7", "(no output)", "cart.py: lines 1-3"]);
  });

  test("an undefined name is applied, and reported once", async () => {
    const { outputs, readFile } = await runReplies([USE_MATH, FIX]);
    expect(outputs[0]).toMatch(/^cart.py: line 7\nWarning, your changes add:\ncart.py:7: Undefined name `math`/);
    expect(outputs[1]).toBe("cart.py: line 7");
    expect(readFile("cart.py")).toContain("math.fsum");
  });

  test("the rest of a reply is skipped after a refused edit", async () => {
    const { outputs, patch, prompts } = await runReplies([{ calls: [BREAK_SYNTAX, callBash("touch a"), FIX] }]);
    expect(outputs.slice(1, 3)).toEqual(Array(2).fill("Skipped, because an earlier edit in this reply failed."));
    expect(patch.length).toBe(0);
    expect(prompts[1].messages.filter(({ role }) => role === "tool")).toHaveLength(3);
  });

  test.each([
    ["fails", callReplace(createEdit("cart.py", "no such text", "a"))],
    ["is invalid", callTool("replace", { edits: 1 })],
  ])("a deferred finding is reported when a later edit %s", async (_, edit) => {
    const { outputs } = await runReplies([{ calls: [USE_MATH, edit, IMPORT_MATH] }]);
    expect(outputs[1]).toContain("Undefined name `math`");
  });

  test("an error that a shell command adds is reported with that step, and an old one is not", async () => {
    const files = { ...FILES, "old.py": "print(missing)\n" };
    const calls = [callBash("echo 'def f(:' >>cart.py; echo 'x = 1' >>old.py"), callTool("create", { path: "a.txt" })];
    const { outputs } = await runReplies([{ calls }], files);
    expect(outputs[0]).toMatch(/Warning, your changes add:\ncart.py:12: /);
    expect(outputs.join()).not.toContain("old.py");
  });
});

describe("calls in the style of other agents", () => {
  const [oldText, newText] = ["sum(self.prices) - 1", "sum(self.prices)"];
  test.each([
    ["replace", { path: "cart.py", old_text: oldText, new_text: newText }],
    ["replace", { edits: JSON.stringify(FIX.args.edits) }],
    ["Edit", { file_path: "cart.py", old_string: oldText, new_string: newText, replace_all: false }],
    ["edit", { path: "cart.py", edits: [{ oldText, newText }] }],
    ["str_replace_based_edit_tool", { command: "str_replace", path: "cart.py", old_str: " - 1" }],
    ["str_replace_editor", { command: "create", path: "cart.py", file_text: FIXED_CART }],
    ["Write", { filePath: "cart.py", content: FIXED_CART }],
    ["apply_patch", { input: FIX_PATCH }],
    ["Bash", { command: `apply_patch <<'ANY'\n${FIX_PATCH}ANY`, description: "Fix", timeout: 120_000 }],
    ["shell", { command: ["apply_patch", FIX_PATCH] }],
  ])("%s %j", async (name, args) => {
    expect((await runReplies([callTool(name, args)])).readFile("cart.py")).toBe(FIXED_CART);
  });

  test("views and inserts", async () => {
    const callEditor = (args) => callTool("str_replace_based_edit_tool", { path: "notes.txt", ...args });
    const { outputs, readFile } = await runReplies([
      callEditor({ command: "view", view_range: [2, -1] }),
      callTool("Read", { file_path: "notes.txt", offset: 2, limit: 1 }),
      callEditor({ command: "insert", insert_line: 1, insert_text: "half\n" }),
    ]);
    expect(outputs.slice(0, 2)).toEqual(["== notes.txt:2-3 of 3\ntwo\none", "== notes.txt:2-2 of 3\ntwo"]);
    expect(readFile("notes.txt")).toBe("one\nhalf\ntwo\none\n");
  });

  test("two names for one argument are rejected", async () => {
    const { statuses } = await runReplies([callTool("create", { path: "a", file_path: "b", content: "" })]);
    expect(statuses[0]).toBe("invalid");
  });

  test("apply_patch adds, moves and deletes", async () => {
    const input = wrapPatch(
      ...["*** Add File: a.txt", "+a", "*** Delete File: cart.py", "*** Update File: notes.txt", "*** Move to: b.txt"],
      ...["@@", "-one", "+1", "*** End of File"],
    );
    const { outputs, readFile } = await runReplies([callTool("apply_patch", { input }), callBash("ls")]);
    expect(outputs[1]).toBe("a.txt\nb.txt");
    expect(["a.txt", "b.txt"].map(readFile)).toEqual(["a\n", "one\ntwo\n1\n"]);
  });

  test.each([
    ["a syntax error", FIX_PATCH.replace("+        return sum(self.prices)", "+        return sum(")],
    ["missing context", FIX_PATCH.replace("def total", "def sum")],
    ["an insertion by line number", wrapPatch("*** Update File: notes.txt", "@@ -1,0 +2 @@", "+half")],
    ["no end marker", FIX_PATCH.replace("*** End Patch", "")],
  ])("apply_patch in the shell changes nothing after %s", async (_, input) => {
    const { outputs, patch } = await runReplies([callBash(`apply_patch <<'EOF'\n${input}EOF`)]);
    expect(outputs[0]).toMatch(/^Nothing was changed[\s\S]*\(exit code 1\)$/);
    expect(patch.length).toBe(0);
  });
});
