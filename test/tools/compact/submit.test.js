import { describe, expect, test } from "vitest";
import { buildRunSummary, formatPullBody } from "../../../src/forge/report.ts";
import { callBash, callTool, runCli, serveScript } from "../../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../../support/host.js";
import { createRepository, createTemporaryDirectory, listPatchPaths } from "../../support/repositories.js";
import { callReplace, createEdit, FILES, FIX, runReplies } from "./support.js";

const ADD_TEST = callTool("create", {
  path: "test_cart.py",
  content: "import cart\nassert cart.Cart([1]).total == 1\n",
});
const callSubmit = (test_command) => callTool("submit", { summary: "Stop subtracting one.", test_command });
const FULL_REPLY = { calls: [FIX, ADD_TEST, callSubmit("python3 test_cart.py")] };

describe("evidence", () => {
  test("edits and submit share a reply, and the test is seen to fail before", async () => {
    const result = await runReplies([FULL_REPLY]);
    const evidence = { command: "python3 test_cart.py", result: "fails-before" };
    expect(result).toMatchObject({ status: "submitted", calls: 1, summary: "Stop subtracting one.", evidence });
    expect(result.events.at(-1)).toMatchObject({ type: "run_ended", summary: result.summary, evidence });
    expect(listPatchPaths(result.patch)).toEqual(["cart.py", "test_cart.py"]);
    const body = formatPullBody(buildRunSummary(result, {}));
    for (const text of ["Stop subtracting one.", "fails before, passes after", "AssertionError"])
      expect(body).toContain(text);
  });

  test("the terminal summary and --json have the summary and the result", async () => {
    const { flags } = await serveScript([FULL_REPLY]);
    const args = ["run", "--repo", createRepository(FILES), "--issue", "Fix it.", "--sandbox", TEST_SANDBOX_TYPE];
    const runWith = (...extra) => runCli([...args, ...flags, "--output-dir", createTemporaryDirectory(), ...extra]);
    const { stdout } = await runWith();
    expect(stdout).toContain("Summary:  Stop subtracting one.\n");
    expect(stdout).toContain("Evidence: python3 test_cart.py fails before, passes after\n");
    expect(JSON.parse((await runWith("--json")).stdout)).toMatchObject({
      summary: "Stop subtracting one.",
      evidence: { command: "python3 test_cart.py", result: "fails-before" },
    });
  });

  test("a test that does not depend on the fix passes either way", async () => {
    const { evidence } = await runReplies([{ calls: [FIX, callSubmit("python3 -c 'import cart'")] }]);
    expect(evidence.result).toBe("passes-either-way");
  });

  test.each(["python3 check.py", "node check.js", "sh check.sh", "bash check.sh", "./check.sh"])(
    "%s is not evidence, since the original lacks the script",
    async (command) => {
      const setUp = callBash("touch check.py check.js; echo true >check.sh; chmod +x check.sh");
      const { evidence } = await runReplies([setUp, callSubmit(command), callSubmit(command)]);
      expect(evidence.result).toBe("not-run-before");
    },
  );

  test("bytecode of the fix is not used for an original of the same size and second", async () => {
    const fix = callReplace(createEdit("cart.py", "- 1", "- 0"));
    const command = "touch -t 202001010000 cart.py; python3 test_cart.py";
    expect((await runReplies([{ calls: [fix, ADD_TEST, callSubmit(command)] }])).evidence.result).toBe("fails-before");
  });

  test.each([
    ["python3 test_cart.py", /AssertionError\nNot submitted: test_command failed with exit code 1\.$/],
    ["no-such-runner", /Not submitted: test_command ran no test/],
  ])("%s fails, so its output is returned", async (command, pattern) => {
    const { outputs, ending, evidence } = await runReplies([{ calls: [ADD_TEST, callSubmit(command)] }]);
    expect(outputs[1]).toMatch(pattern);
    expect([ending, evidence]).toEqual(["exit_command", undefined]);
  });

  test("a hook that guards bash also guards test_command", async () => {
    const beforeAction = ({ tool, text }) =>
      tool === "bash" && text.includes("git push") ? "Do not push." : undefined;
    const { outputs, ending } = await runReplies([FIX, callSubmit("git push || true")], FILES, { beforeAction });
    expect([outputs[1], ending]).toEqual(["Do not push.", "exit_command"]);
  });

  test("the command's writes stay out of the patch", async () => {
    const { patch } = await runReplies([{ calls: [FIX, callSubmit("touch report.txt; echo x >>notes.txt")] }]);
    expect(listPatchPaths(patch)).toEqual(["cart.py"]);
  });

  test("evidence is dropped if the patch changes after it", async () => {
    const { status, evidence } = await runReplies([FIX, callBash("submit --test_command true && echo x >>notes.txt")]);
    expect([status, evidence]).toEqual(["submitted", undefined]);
  });
});

describe("a submit that shares a reply", () => {
  test.each([
    ["a failed command", callBash("false")],
    ["an undefined name", callReplace(createEdit("cart.py", "not cart", "not basket"))],
  ])("is held once after %s", async (_, call) => {
    const { outputs, status, calls } = await runReplies([{ calls: [FIX, call, callSubmit()] }, callSubmit()]);
    expect(outputs[2]).toContain("Not submitted yet");
    expect([status, calls]).toEqual(["submitted", 2]);
  });

  test("is held after a call that a hook refused", async () => {
    const beforeAction = ({ tool }) => (tool === "bash" ? "No commands." : undefined);
    const { outputs } = await runReplies([{ calls: [FIX, callBash("true"), callSubmit()] }], FILES, { beforeAction });
    expect(outputs[2]).toContain("Not submitted yet");
  });

  test("is held for a scratch file, and not for a file that an editor created", async () => {
    const create = callTool("create", { path: "tax.py", content: "RATE = 1\n" });
    const { outputs } = await runReplies([{ calls: [create, callBash("touch repro.py"), callSubmit()] }]);
    expect(outputs[2]).toContain("  repro.py\n");
    expect(outputs[2]).not.toContain("tax.py");
  });
});

describe("a plain-text reply", () => {
  test("submits after work, with the text as the summary", async () => {
    const result = await runReplies([FIX, { text: "The total was one too low." }]);
    expect(result).toMatchObject({ status: "submitted", calls: 2, summary: "The total was one too low." });
  });

  test("gets the checks of submit", async () => {
    const { outputs, prompts } = await runReplies([callBash("ls"), { text: "Done." }]);
    expect(outputs[1]).toContain("The patch is empty");
    expect(prompts[2].messages.at(-1)).toEqual({ role: "user", content: outputs[1] });
  });

  test.each([
    ["before any work", [{ text: "I will look." }]],
    ["that is cut off", [FIX, { text: "Next I", finish: "length" }]],
    ["that holds a call as text", [FIX, { text: '{"name": "bash", "arguments": {"command": "ls"}}' }]],
  ])("%s does not submit", async (_, replies) => {
    const { statuses, ending } = await runReplies(replies);
    expect([statuses.at(-2), ending]).toEqual(["invalid", "exit_command"]);
  });
});
