import { join } from "node:path";
import { expect, test } from "vitest";
import { applyEditInput, revertEditInput } from "../../src/integrations/hook/edits.ts";
import { runCli } from "../support/cli.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const SILENT = { code: 0, stdout: "", stderr: "" };
const createReplacement = (old_string, new_string, overrides) => ({ old_string, new_string, ...overrides });

/** Sends events about one file, as Claude Code does. */
function createHookClient(name, content, env = { TMPDIR: createTemporaryDirectory() }) {
  const cwd = writeFiles(createTemporaryDirectory(), content === undefined ? {} : { [name]: content });
  const createSender = (hook_event_name) => (tool_name, input, overrides) => {
    const tool_input = { file_path: join(cwd, name), ...input };
    const event = { hook_event_name, session_id: "one", cwd, tool_name, tool_input, ...overrides };
    return runCli(["hook"], { input: JSON.stringify(event), env });
  };
  return { sendPreToolUse: createSender("PreToolUse"), sendPostToolUse: createSender("PostToolUse") };
}

const parseHookOutput = async (execution) => JSON.parse((await execution).stdout).hookSpecificOutput;

test("denies an edit that adds an error, and prints nothing for a valid edit", async () => {
  const { sendPreToolUse } = createHookClient("my café.py", "\ufeffa = old_fault\r\nb = 1\r\n");
  expect(
    await parseHookOutput(sendPreToolUse("Edit", createReplacement("fault\nb = 1", "fault\nb = missing"))),
  ).toEqual({
    hookEventName: "PreToolUse",
    permissionDecision: "deny",
    permissionDecisionReason: expect.stringMatching(/errors:\n- line 2:5 F821 Undefined name `missing`\nSend/),
  });
  expect(await sendPreToolUse("Edit", createReplacement("b = 1", "b = 2"))).toEqual(SILENT);
});

test("lints the final result of a MultiEdit, and the content of a Write", async () => {
  const edits = [createReplacement("[1", "[[1"), createReplacement("2]", "2]]")];
  const { sendPreToolUse } = createHookClient("a.json", "[1, 2]");
  expect(await sendPreToolUse("MultiEdit", { edits })).toEqual(SILENT);
  expect((await parseHookOutput(sendPreToolUse("MultiEdit", { edits: edits.slice(1) }))).permissionDecision).toBe(
    "deny",
  );
  expect(
    (await parseHookOutput(createHookClient("new.ts").sendPreToolUse("Write", { content: "let = ;" })))
      .permissionDecision,
  ).toBe("deny");
});

test("does not deny or approve a refused edit that the same session repeats", async () => {
  const { sendPreToolUse } = createHookClient("a.json", "[1]");
  expect((await sendPreToolUse("Edit", createReplacement("]", ""))).stdout).toContain("deny");
  expect((await sendPreToolUse("Edit", createReplacement("[", ""))).stdout).toContain("deny");
  expect((await sendPreToolUse("Edit", createReplacement("]", ""), { session_id: "two" })).stdout).toContain("deny");
  expect(await sendPreToolUse("Edit", createReplacement("]", ""))).toEqual(SILENT);
});

test("reports only the warnings that an edit added", async () => {
  const original = "def f():\n    old = 1\n    pass\n";
  const { sendPostToolUse } = createHookClient("a.py", original.replace("pass", "new = 2"));
  for (const originalFile of [original, null]) {
    expect(
      await parseHookOutput(
        sendPostToolUse("Edit", createReplacement("pass", "new = 2"), { tool_response: { originalFile } }),
      ),
    ).toEqual({
      hookEventName: "PostToolUse",
      additionalContext: expect.stringMatching(/warnings to .*a\.py:\n- line 3:5 F841 [^\n]*$/),
    });
  }
  const write = (type) => sendPostToolUse("Write", { content: "" }, { tool_response: { type, originalFile: null } });
  expect((await write("create")).stdout).toContain("`old`");
  expect(await write("update")).toEqual(SILENT);
});

test("ignores other tools and unsupported file types", async () => {
  expect(await createHookClient("a.json", "[]").sendPreToolUse("Bash", { content: "[" })).toEqual(SILENT);
  expect(await createHookClient("a.txt", "[]").sendPreToolUse("Write", { content: "[" })).toEqual(SILENT);
});

test("exits with the non-blocking code 1 on an internal failure", async () => {
  const failures = await Promise.all([
    runCli(["hook"], { input: "not JSON" }),
    runCli(["hook"], { input: "null" }),
    runCli(["hook", "--wrong"], { input: "{}" }),
    createHookClient("a.json", "[]", { TMPDIR: join(createTemporaryDirectory(), "missing") }).sendPreToolUse("Write", {
      content: "[",
    }),
  ]);
  for (const failure of failures)
    expect(failure).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("checked nothing") });
});

test.for([
  ["a a", createReplacement("a", "$&b", { replace_all: true }), "$&b $&b"],
  ["a a", createReplacement("a", "b"), undefined],
  ["a", createReplacement("c", "b"), undefined],
  ["", createReplacement("", "b"), "b"],
  ["a", createReplacement("", "b"), undefined],
  ["a", { edits: [createReplacement("a", "b"), createReplacement("b", "c")] }, "c"],
])("simulates and reverts an edit of %j with %j", ([before, input, after]) => {
  expect(applyEditInput(before, input)).toBe(after);
  if (after) expect(revertEditInput(after, input)).toBe(before);
});
