import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { resume } from "../../src/index.ts";
import { callBash, callTool, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { listPatchPaths } from "../support/repositories.js";

const FILES = { "a.txt": "1\n" };
const CHANGE = callTool("replace", { path: "a.txt", old_text: "1", new_text: "2" });
const OVERFLOW = {
  status: 400,
  error: { code: "context_length_exceeded", message: "This model's maximum context length is 9 tokens." },
};
const withModel = (settings) => ({ config: { agent: { model: settings } } });
const withTools = (settings) => ({ config: { agent: { tools: settings } } });
const PRICED = withModel({ prices: { input: 1, output: 1 } });
const getLastText = (body) => body.messages.at(-1).content;
const createFencedReply = (command) => ({ text: `Next.\n\`\`\`\n${command}\n\`\`\`` });

describe("every ending writes the patch so far", () => {
  test.each([
    ["submitted", SUBMIT, {}],
    ["exit_command", callTool("exit"), {}],
    ["submitted (exit_cost)", callBash("true"), { maxSteps: 2 }],
    ["submitted (exit_cost)", callBash("true"), { ...PRICED, costLimit: 0.004 }],
    ["submitted (exit_cost)", { text: "", usage: { completion_tokens: 5e6 } }, PRICED],
    ["submitted (exit_cost)", { ...callBash("true"), usage: { prompt_tokens: 2e6 } }, {}],
    ["submitted (exit_context)", OVERFLOW, {}],
    ["submitted (exit_format)", { tool: "bash", arguments: "{broken" }, {}],
    ["submitted (exit_command_timeout)", callBash("sleep 9"), withTools({ execution_timeout: 0.1 })],
    ["submitted (exit_total_execution_time)", callBash("sleep 0.3"), withTools({ total_execution_timeout: 0.5 })],
    ["submitted (exit_environment_error)", callBash("kill -9 $$"), {}],
    ["submitted (exit_api)", { status: 503 }, withModel({ retry: { retries: 1, min_wait: 0 } })],
    ["submitted (exit_error)", { status: 400, error: "unknown field" }, {}],
  ])("%s after %j", async (expected, nextReply, options) => {
    const { status, files } = await runScript(FILES, [CHANGE, nextReply], options);
    const patch = readFileSync(files.patch, "utf8");
    expect([status, patch]).toEqual([expected, expect.stringContaining("-1\n+2\n")]);
    expect(JSON.parse(readFileSync(files.prediction, "utf8")).model_patch).toBe(patch);
    expect(JSON.parse(readFileSync(files.trajectory, "utf8")).info).toMatchObject({
      exit_status: expected,
      submission: patch,
    });
  });

  test("an abort during a command", async () => {
    const controller = new AbortController();
    const onEvent = ({ type }) => type === "reply" && setTimeout(() => controller.abort(), 700);
    const { status, patch } = await runScript(FILES, [callBash("echo 2 >a.txt; sleep 99")], {
      signal: controller.signal,
      onEvent,
    });
    expect([status, listPatchPaths(patch)]).toEqual(["submitted (exit_interrupted)", ["a.txt"]]);
  });

  test("a limit with no change is not reported as submitted, and allows exactly maxSteps calls", async () => {
    expect(await runScript(FILES, [callBash("true")], { maxSteps: 3 })).toMatchObject({
      status: "exit_cost",
      calls: 3,
      cost: null,
    });
  });
});

test("each call of a reply gets a result, even if other calls are invalid", async () => {
  const calls = [
    callTool("terminal", { command: "ls" }),
    callTool("open", {}),
    callTool("open", { path: "a.txt", line: 1 }),
    callTool("open", { path: "a.txt", line_number: "1", symbol: null }),
  ];
  const { prompts } = await runScript(FILES, [{ calls }, SUBMIT]);
  const [assistantMessage, ...results] = prompts[1].messages.slice(2);
  expect(results.map(({ tool_call_id }) => tool_call_id)).toEqual(assistantMessage.tool_calls.map(({ id }) => id));
  expect(results.map(({ content }) => content)).toEqual([
    expect.stringMatching(/no tool "terminal".*The tools are bash, read/),
    expect.stringMatching(/path is missing/),
    expect.stringMatching(/no argument "line"/),
    expect.stringContaining("  1| 1"),
  ]);
});

test("each call has one result after a run is interrupted between two, and resumed", async () => {
  const controller = new AbortController();
  const onEvent = ({ type }) => type === "observation" && controller.abort();
  const calls = [callBash("echo first"), callBash("echo second")];
  const { files } = await runScript(FILES, [{ calls }], { signal: controller.signal, onEvent });
  const { url, requests } = await serveScript([SUBMIT]);
  await resume(files.directory, { apiBase: url, env: {} });
  const [assistantMessage, first, second, notice] = requests[0].body.messages.slice(2);
  expect([first, second].map(({ tool_call_id }) => tool_call_id)).toEqual(
    assistantMessage.tool_calls.map(({ id }) => id),
  );
  expect([first, second, notice].map(({ content }) => content)).toEqual([
    "first",
    expect.stringMatching(/no result/),
    expect.stringMatching(/has been resumed/),
  ]);
});

test("a truncated reply is reported and not executed", async () => {
  const script = [
    { text: "hm", finish: "length" },
    { tool: "bash", arguments: '{"command": "touch x', finish: "length" },
    SUBMIT,
  ];
  const { outputs, patch } = await runScript(FILES, script);
  expect(outputs.slice(0, 2)).toEqual([expect.stringMatching(/cut off/), expect.stringMatching(/cut off/)]);
  expect(patch.length).toBe(0);
});

test("a model that cannot call functions is pointed to the text protocol", async () => {
  expect(await runScript(FILES, [{ text: '{"name": "bash"}' }])).toMatchObject({
    calls: 3,
    reason: expect.stringMatching(/--config paper/),
  });
});

test("bad syntax and interactive programs are rejected, matching whole command names", async () => {
  const script = [
    callBash("touch ran; echo 'open"),
    callBash("vim a.txt"),
    callBash("vimdiff_like=1 true"),
    callBash("python"),
    callBash("echo vim"),
    callTool("exit"),
  ];
  const { steps, patch } = await runScript(FILES, script);
  expect(steps.map(({ status }) => status)).toEqual(["invalid", "invalid", "ok", "invalid", "ok", "ok"]);
  expect(patch.length).toBe(0);
});

test("a blocked command reports the filter rule, and the exit reason has no function calling hint", async () => {
  const script = [callBash("vim a.txt"), callBash("python"), callBash("r2 a.out")];
  const { outputs, reason } = await runScript(
    FILES,
    script,
    withTools({ filter: { block_unless_regex: { r2: " -c " } } }),
  );
  expect(outputs).toEqual([
    expect.stringContaining("vim is not available"),
    expect.stringContaining("python can be run here, but not without arguments"),
    expect.stringContaining("r2 can be run here, but only in a command that matches  -c "),
  ]);
  expect(reason).toBe("3 consecutive replies had no valid action (agent.max_requeries: 3).");
});

test("printing a submission marker does not end the run", async () => {
  const { calls } = await runScript(FILES, [
    callBash("echo '<<SWE_AGENT_SUBMISSION>>'; echo Submitted."),
    callTool("exit"),
  ]);
  expect(calls).toBe(2);
});

test("a library's check can refuse an action, and the model is told why", async () => {
  const beforeAction = ({ tool, args }) =>
    tool === "bash" && args.command.includes("rm") ? "No deleting." : undefined;
  const { steps, patch } = await runScript(FILES, [callBash("rm a.txt"), SUBMIT], { beforeAction });
  expect([steps[0].status, steps[0].output, patch.length]).toEqual(["refused", "No deleting.", 0]);
});

describe("history", () => {
  const createEchoCalls = (count, size) =>
    Array.from({ length: count }, (_, index) => callBash(`printf 'step${index} %${size}s.'`));
  const listIntactSteps = (body) =>
    Array.from(JSON.stringify(body.messages).matchAll(/"step(\d+) {9}/g), ([, step]) => Number(step));

  test("is append-only under the default preset, however long the old output is", async () => {
    const { prompts } = await runScript(FILES, [...createEchoCalls(30, 8000), callTool("exit")], { costLimit: 0 });
    expect(prompts).toHaveLength(31);
    for (const [index, { messages }] of prompts.slice(1).entries())
      expect(messages.slice(0, -2)).toEqual(prompts[index].messages);
  });

  test("under paper has a demonstration, no functions and the last five observations", async () => {
    const script = [
      ...createEchoCalls(8, 100).map(({ args }) => createFencedReply(args.command)),
      createFencedReply("submit"),
    ];
    const last = (await runScript(FILES, script, { config: "paper" })).prompts.at(-1);
    expect(last.tools).toBeUndefined();
    expect(last.messages[0].content).toContain("edit <start_line>:<end_line>\n<replacement_text>\nend_of_edit");
    expect(last.messages[1].content).toContain("<example>");
    expect(listIntactSteps(last)).toEqual([3, 4, 5, 6, 7]);
    expect(getLastText(last)).toMatch(/\(open file: n\/a; directory: /);
  });
});
