import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { readRun } from "../../src/inspector/read.ts";
import { getSteps } from "../../src/inspector/run.ts";
import {
  createRunDirectory,
  makeEndEvent,
  makeFinishedRun,
  makeStartEvent,
  makeStepEvents,
  makeTwoAttemptRun,
  PATCH,
  toJsonl,
} from "./samples.js";

function readSample(name, content) {
  const directory = createRunDirectory({ [name]: content });
  onTestFinished(directory.remove);
  return readRun(join(directory.root, name));
}

const SANDBOX_READY = { type: "sandbox_ready", backend: "none", root: "/pantry", facts: {}, ms: 1 };
const getActions = (run) =>
  getSteps(run.entries).map(({ actions }) => actions.map(({ command, status }) => [command, status]));

describe("an event log", () => {
  it("converts each reply to a step with all of its actions", () => {
    const [, second] = makeStepEvents("false", { status: "failed" });
    const run = readSample("a.jsonl", [
      makeStartEvent("a"),
      ...makeStepEvents("ls"),
      second,
      ...makeStepEvents("submit"),
      makeEndEvent(),
    ]);
    expect(getActions(run)).toEqual([
      [
        ["ls", "ok"],
        ["false", "failed"],
      ],
      [["submit", "ok"]],
    ]);
    expect(run).toMatchObject({ id: "a", status: "submitted", patch: PATCH, cost: 0.03 });
  });

  it("is read up to a truncated line, with the cost so far", () => {
    const text =
      toJsonl([makeStartEvent("a"), ...makeStepEvents("ls"), ...makeStepEvents("pwd")]) +
      toJsonl([makeEndEvent()]).slice(0, 30);
    expect(readSample("a.jsonl", text)).toMatchObject({ status: "unfinished", cost: 0.02, usage: { input: 4000 } });
  });

  it("does not count a call of unknown price as free", () => {
    expect(
      readSample("a.jsonl", [makeStartEvent("a"), ...makeStepEvents("ls"), ...makeStepEvents("pwd", { cost: null })])
        .cost,
    ).toBeNull();
  });

  it("is unfinished again once resumed, and continues the step numbering", () => {
    const run = readSample("a.jsonl", [
      ...makeFinishedRun("a", { status: "exit_interrupted" }),
      SANDBOX_READY,
      ...makeStepEvents("ls"),
    ]);
    expect(run).toMatchObject({ status: "unfinished", patch: "" });
    expect(run.entries.slice(-2)).toMatchObject([
      { text: "Resumed after ending with exit_interrupted." },
      { number: 4 },
    ]);
  });

  it("separates interleaved attempts", () => {
    const run = readSample("a.jsonl", makeTwoAttemptRun("a"));
    expect(getSteps(run.entries).map(({ attempt, number, actions }) => [attempt, number, actions[0].command])).toEqual([
      [1, 1, "echo first"],
      [2, 1, "echo second"],
      [2, 2, "submit"],
    ]);
    expect(run).toMatchObject({
      winner: 2,
      attempts: [
        { number: 1, cost: 0.01 },
        { number: 2, patch: PATCH },
      ],
    });
  });

  it("is unfinished again once one attempt is resumed", () => {
    expect(readSample("a.jsonl", [...makeTwoAttemptRun("a"), { ...SANDBOX_READY, attempt: 1 }])).toMatchObject({
      status: "unfinished",
      attempts: [{ status: "unfinished" }, { status: "submitted" }],
    });
  });

  it("ignores unknown event types", () => {
    const [reply, observation] = makeStepEvents("ls");
    const withUnknown = readSample("a.jsonl", [makeStartEvent("a"), reply, { type: "novel" }, observation]);
    expect(withUnknown).toEqual(readSample("a.jsonl", [makeStartEvent("a"), reply, observation]));
  });

  it("is unfinished when only its attempts have ended", () => {
    expect(readSample("a.jsonl", makeTwoAttemptRun("a").slice(0, -2)).status).toBe("unfinished");
  });

  it("reads the same with a byte-order mark, CRLF and blank lines", () => {
    const text = toJsonl(makeFinishedRun("a"));
    expect(readSample("a.jsonl", `\uFEFF${text.replaceAll("\n", "\r\n\r\n")}`)).toEqual(readSample("a.jsonl", text));
  });
});

describe("a SWE-agent trajectory", () => {
  const makeAttempt = (action, observation, info) => ({
    trajectory: [{ thought: "Try.", action, observation }],
    history: [
      { role: "user", content: "An example", is_demo: true },
      { role: "user", content: [{ type: "text", text: "The task" }] },
    ],
    info,
  });

  it.each([
    ["Your proposed edit has introduced new syntax error(s).", "refused"],
    ["No replacement was performed", "refused"],
    ["The command 'sleep 99' was cancelled because it took more than 30 seconds.", "timeout"],
    ["12:print('No replacement was performed')", "ok"],
    [null, "ok"],
  ])("classifies the observation %j as %s", (observation, status) => {
    expect(getActions(readSample("a.traj", makeAttempt("edit", observation)))).toEqual([[["edit", status]]]);
  });

  it("extracts the task rather than the demonstration, and the model from the replay config", () => {
    const replay_config = JSON.stringify({ agent: { model: { name: "some/model", api_key: "not-for-show" } } });
    const run = readSample("a.traj", {
      ...makeAttempt("ls", "", { model_stats: { instance_cost: 0 } }),
      replay_config,
    });
    expect(run).toMatchObject({ id: "a", problem: "The task", model: "some/model", status: "unfinished", cost: null });
    expect(JSON.stringify(run)).not.toContain("not-for-show");
  });

  it("shows a retry agent's attempts once each", () => {
    const attempts = [
      makeAttempt("one", "", { exit_status: "exit_cost" }),
      makeAttempt("two", "", { exit_status: "submitted" }),
    ];
    const run = readSample("a.traj", {
      ...attempts[1],
      attempts,
      info: { exit_status: "submitted", best_attempt_idx: 1 },
    });
    expect(getActions(run)).toEqual([[["one", "ok"]], [["two", "ok"]]]);
    expect(run).toMatchObject({ winner: 2, attempts: [{ status: "exit_cost" }, { status: "submitted" }] });
  });
});

describe("a mini-swe-agent trajectory", () => {
  const withReplies = (...messages) => ({
    info: { exit_status: "Submitted", submission: PATCH, model_stats: { instance_cost: 0.5 } },
    messages: [{ role: "system", content: "Rules" }, { role: "user", content: "The task" }, ...messages],
  });

  it("parses fenced actions in version 1", () => {
    const run = readSample(
      "a.traj.json",
      withReplies(
        { role: "assistant", content: "THOUGHT: Test it.\n```bash\nmake test\n```" },
        { role: "user", content: "<returncode>2</returncode>\n<output>\nno rule\n</output>" },
        { role: "assistant", content: "```bash\nls\n```\n```bash\npwd\n```" },
        { role: "user", content: "One action, please." },
      ),
    );
    expect(run).toMatchObject({ status: "submitted", problem: "The task", cost: 0.5 });
    expect(getActions(run)).toEqual([[["make test", "failed"]], [["", "invalid"]]]);
    expect(getSteps(run.entries)[0]).toMatchObject({ thought: " Test it.\n", actions: [{ output: "no rule\n" }] });
  });

  it("parses tool calls, and replies stored inside format errors, in version 2", () => {
    const response = { usage: { prompt_tokens: 90, completion_tokens: 9 }, choices: [{ message: { content: "Hm." } }] };
    const run = readSample(
      "a.traj.json",
      withReplies(
        { role: "assistant", content: null, extra: { actions: [{ command: "ls" }, { command: "cat" }], cost: 0.1 } },
        { role: "tool", content: "{}", extra: { raw_output: "a.py", returncode: 0 } },
        { role: "tool", content: "{}", extra: { raw_output: "", returncode: -1, exception_type: "TimeoutExpired" } },
        { role: "user", content: "Call a tool.", extra: { interrupt_type: "FormatError", cost: 0.2, response } },
      ),
    );
    expect(getSteps(run.entries)).toMatchObject([
      { cost: 0.1, actions: [{ command: "ls", output: "a.py" }, { status: "timeout" }] },
      { cost: 0.2, thought: "Hm.", usage: { input: 90 }, actions: [{ status: "invalid", output: "Call a tool." }] },
    ]);
  });

  it("parses verbatim Responses API replies", () => {
    const run = readSample(
      "a.traj.json",
      withReplies(
        {
          object: "response",
          output: [{ type: "message", content: [{ text: "Look." }] }, { type: "function_call" }],
          usage: { input_tokens: 50, output_tokens: 5, input_tokens_details: { cached_tokens: 40 } },
          extra: { actions: [{ command: "ls" }] },
        },
        { type: "function_call_output", output: "a.py" },
      ),
    );
    expect(getSteps(run.entries)).toMatchObject([
      { thought: "Look.", usage: { input: 50, cacheRead: 40, output: 5 }, actions: [{ output: "a.py" }] },
    ]);
  });
});

it.each([
  ["a.traj", "{", /a\.traj: .*JSON/],
  ["a.jsonl", [makeStartEvent("a"), makeEndEvent({ cost: "0.1" })], /the cost "0.1" is not a number/],
  ["a.traj", "null", /a\.traj: it is not a SWE-agent trajectory/],
  ["a.traj", { info: {} }, /a\.traj: it has no trajectory/],
  ["a.traj", { trajectory: [{ action: 7 }] }, /trajectory\.0\.action/],
  ["a.traj.json", { messages: "none" }, /not a mini-swe-agent trajectory \(messages/],
  ["a.jsonl", '{"instance_id":"a"}\n', /a\.jsonl/],
])("reports the parse error of corrupt file %# (%s)", (name, content, message) => {
  expect(() => readSample(name, content)).toThrow(message);
});
