import { describe, expect, test } from "vitest";
import { callBash, callTool } from "../../support/cli.js";
import { callReplace, createEdit, FILES, runReplies } from "./support.js";

const callPatch = (...lines) =>
  callTool("apply_patch", { input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
const configureTools = (tools) => ({ config: { agent: { tools } } });
const LINT_FOR_TODO = configureTools({ registry_variables: { LINT_COMMAND: "! grep -Hn TODO {file_path}" } });

describe("apply_patch", () => {
  test("deleting and adding one path replaces its content", async () => {
    const { readFile } = await runReplies([callPatch("*** Delete File: notes.txt", "*** Add File: notes.txt", "+new")]);
    expect(readFile("notes.txt")).toBe("new\n");
  });

  test.each([
    ["deleted and added", ["*** Delete File: link", "*** Add File: link", "+new"]],
    ["moved", ["*** Update File: link", "*** Move to: moved"]],
  ])("a symbolic link is not %s", async (_, lines) => {
    const { outputs, readFile } = await runReplies([callBash("ln -s notes.txt link"), callPatch(...lines)]);
    expect(outputs[1]).toContain("is a symbolic link");
    expect(readFile("notes.txt")).toBe(FILES["notes.txt"]);
  });

  test("an anchor's indentation selects the definition", async () => {
    const source = "class A:\n    def run(x):\n        return 1\n\n\ndef run(x):\n    return 1\n";
    const patch = callPatch("*** Update File: a.py", "@@     def run(x):", "+        print(x)");
    const { readFile } = await runReplies([patch], { "a.py": source });
    expect(readFile("a.py")).toBe(source.replace("def run(x):\n", "$&        print(x)\n"));
  });

  test("a malformed header after a deletion is rejected", async () => {
    const { patch } = await runReplies([callPatch("*** Delete File: cart.py", "*** Add file: a.txt", "+a")]);
    expect(patch.length).toBe(0);
  });

  test("a refusal by LINT_COMMAND keeps the mode of a file to delete", async () => {
    const patch = callPatch("*** Delete File: notes.txt", "*** Add File: a.txt", "+TODO");
    const replies = [callBash("chmod +x notes.txt"), patch, callBash("test -x notes.txt")];
    const { statuses } = await runReplies(replies, FILES, LINT_FOR_TODO);
    expect(statuses.slice(1, 3)).toEqual(["refused", "ok"]);
  });

  test("a file that moves twice keeps its mode and its old LINT_COMMAND errors", async () => {
    const patch = callPatch("*** Update File: a", "*** Move to: b", "*** Update File: b", "*** Move to: c");
    const replies = [callBash("chmod +x a"), patch, callBash("test -x c")];
    const { statuses } = await runReplies(replies, { a: "TODO\n" }, LINT_FOR_TODO);
    expect(statuses.slice(1, 3)).toEqual(["ok", "ok"]);
  });
});

describe("replace_all", () => {
  const replaceAll = async (content, oldText, newText) => {
    const edit = createEdit("a.txt", oldText, newText, { replace_all: true });
    return (await runReplies([callReplace(edit)], { "a.txt": content })).readFile("a.txt");
  };

  test("replaces every match within indentation", async () => {
    expect(await replaceAll("\ta\n\t\tb\n", "\t", "  ")).toBe("  a\n    b\n");
  });

  test.each([
    ["exact", "a"],
    ["loose", "a  "],
  ])("replaces 20,000 %s matches within the test's timeout", async (_, oldText) => {
    expect(await replaceAll("a\n".repeat(20_000), oldText, "b")).toBe("b\n".repeat(20_000));
  });
});

describe("create", () => {
  test("keeps CRLF in a new file", async () => {
    const { readFile } = await runReplies([callTool("create", { path: "a.bat", content: "a\r\nb\r\n" })]);
    expect(readFile("a.bat")).toBe("a\r\nb\r\n");
  });

  test("does not empty a file when content is missing", async () => {
    const { patch } = await runReplies([callTool("Write", { file_path: "notes.txt" })]);
    expect(patch.length).toBe(0);
  });

  test("force has no effect with force_edit off", async () => {
    const create = callTool("create", { path: "a.py", content: "def f(:\n", force: true });
    const { statuses } = await runReplies([create], FILES, configureTools({ assists: { force_edit: false } }));
    expect(statuses[0]).toBe("refused");
  });
});
