import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSweConfig, listStockBundles } from "../bundles/helpers.js";
import { formatEditBlock } from "../strategies/helpers.js";
import { callTool, runWindowed, SUBMIT } from "../support/cli.js";
import { applyToCopy } from "../support/repositories.js";

// In Shift-JIS, 0x95 0x5c is one character, whose trail byte is an ASCII backslash.
const CONTENT = "caf\xe9 = 1\n\x95\x5c = 2\n";
const FILES = { "a.txt": Buffer.from(CONTENT, "latin1") };
const OPEN = callTool("open", { path: "a.txt" });

const callEdit = (text) => callTool("edit", { start_line: 1, end_line: 1, replacement_text: text, force: true });
const callReplace = (old_text, new_text) => callTool("replace", { path: "a.txt", old_text, new_text });
const callEditor = (command, args) => callTool("str_replace_editor", { command, path: "a.txt", ...args });
const useBundles = (...names) => ({ config: createSweConfig(listStockBundles(...names, "submit")) });

const NON_ASCII = /is not UTF-8, and the new text holds the non-ASCII character/;
const TRAIL_BYTE = /is not UTF-8, and the match at line 2 may start or end inside a multi-byte character/;

test.each([
  [
    "the built-in editors",
    {},
    [
      [callEdit("caf\ufffd = 3"), NON_ASCII],
      [callEdit("café = 3"), NON_ASCII],
      [callReplace("= 2", "= '日本'"), NON_ASCII],
      [callReplace("\\ = 2", "/ = 2"), TRAIL_BYTE],
      [callReplace("caf\ufffd = 1", "x"), /the old text is not in .* The file is not UTF-8/],
    ],
    callReplace(" = 1", " = 3"),
  ],
  [
    "str_replace_editor",
    useBundles("windowed", "edit_anthropic"),
    [
      [callEditor("insert", { insert_line: 1, new_str: "é" }), NON_ASCII],
      [callEditor("str_replace", { old_str: "\\", new_str: "/" }), TRAIL_BYTE],
    ],
    callEditor("str_replace", { old_str: "1", new_str: "3" }),
  ],
  [
    "the window editors",
    useBundles("windowed", "windowed_edit_replace"),
    [
      [callTool("insert", { text: "é" }), NON_ASCII],
      [callTool("edit", { search: "\\", replace: "/" }), TRAIL_BYTE],
      [callTool("edit", { search: "\\", replace: "/", "replace-all": true }), TRAIL_BYTE],
    ],
    callTool("edit", { search: "1", replace: "3" }),
  ],
])("%s keep the bytes of a non-UTF-8 file, or refuse with the cause", async (_, options, refusals, validEdit) => {
  const script = [OPEN, ...refusals.map(([step]) => step), validEdit, SUBMIT];
  const { outputs, repo, patch } = await runWindowed(FILES, script, options);
  expect(outputs.slice(1, -2)).toEqual(refusals.map(([, message]) => expect.stringMatching(message)));
  expect(readFileSync(join(applyToCopy(repo, patch), "a.txt"), "latin1")).toBe(CONTENT.replace("1", "3"));
});

test("a pipeline's edit block cannot mix UTF-8 into a non-UTF-8 file", async () => {
  const files = { "a.py": Buffer.from("# caf\xe9\nprice = 1\n", "latin1") };
  const script = [{ text: formatEditBlock("a.py", "price = 1\n", "price = '€'\n") }];
  const { outputs, patch } = await runWindowed(files, script, { config: "rag", issue: "The price is wrong." });
  expect(outputs).toEqual([expect.stringMatching(NON_ASCII)]);
  expect(patch.length).toBe(0);
});
