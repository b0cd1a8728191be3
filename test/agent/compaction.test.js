import { readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { Agent } from "../../src/agent/agent.ts";
import { Budget } from "../../src/agent/budget.ts";
import { planCompaction, planOverflowCompaction } from "../../src/agent/history/compaction.ts";
import { compactFromLog } from "../../src/agent/history/summary.ts";
import { buildConversation } from "../../src/agent/history/turns.ts";
import { createSession } from "../../src/agent/session.ts";
import { readPreviousRun } from "../../src/eval/batch/run-records.ts";
import { filterEvents } from "../../src/events/log.ts";
import { readLog } from "../../src/events/log-file.ts";
import { inWorkspace, replay, resume } from "../../src/index.ts";
import { convertEventLog } from "../../src/inspector/formats/log.ts";
import { callBash, callTool, runScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createTemporaryDirectory } from "../support/repositories.js";

const USAGE = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
const TASK = { type: "message", kind: "task", role: "user", text: "t".repeat(3000) };
const measureTurns = (turns) => turns.reduce((sum, turn) => sum + (turn.text ?? turn.parts[0].text).length, 0);

/** Simulates the agent loop with messages of these lengths, against a provider that accepts `limit` characters. */
function simulate({ steps = 100, reply, output, calls = 1, limit, reportsLimit, contextManaged }) {
  const events = [TASK];
  const [intactCounts, compactionSteps] = [[], []];
  let overflowCount = 0;
  const compact = ({ maxSummaryLength, ...extent }) => {
    events.push({ type: "compaction", ...extent, summary: { text: "s".repeat(maxSummaryLength) } });
    compactionSteps.push(intactCounts.length);
  };
  while (intactCounts.length < steps) {
    const plan = planCompaction(events);
    if (plan) compact(plan);
    const turns = buildConversation(events);
    if (measureTurns(turns) > limit) {
      overflowCount++;
      const overflowPlan = planOverflowCompaction(events);
      if (!overflowPlan) break;
      compact(overflowPlan);
      continue;
    }
    intactCounts.push(turns.filter(({ text }) => text?.startsWith("o")).length);
    const parts = [{ type: "text", text: "r".repeat(reply) }];
    const usage = { input: measureTurns(turns) / 3 };
    events.push({ type: "reply", parts, usage, contextWindow: reportsLimit && limit / 3, contextManaged });
    events.push(...Array(calls).fill({ type: "observation", tool: "bash", output: "o".repeat(output) }));
  }
  return { intactCounts, compactionSteps, overflowCount };
}

describe("planning", () => {
  const LONG_RUN = { steps: 200, reply: 1500, output: 600, limit: 100_000 };

  test("does not compact while the context window has room", () => {
    expect(simulate({ reply: 100, output: 20_000, limit: 3e6, reportsLimit: true }).compactionSteps).toEqual([]);
  });

  test.for([true, false])("frees enough for many steps (limit known: %s)", (reportsLimit) => {
    const { intactCounts, compactionSteps, overflowCount } = simulate({ ...LONG_RUN, reportsLimit });
    expect(intactCounts).toHaveLength(200);
    expect(overflowCount).toBe(reportsLimit ? 0 : compactionSteps.length);
    expect(compactionSteps.length).toBeGreaterThan(1);
    const intervals = compactionSteps.slice(1).map((step, index) => step - compactionSteps[index]);
    expect(Math.min(...intervals)).toBeGreaterThan(20);
    expect(Math.min(...intactCounts.slice(5))).toBeGreaterThanOrEqual(5);
  });

  test("compacts only on overflow while the provider manages the context", () => {
    const { intactCounts, compactionSteps, overflowCount } = simulate({
      ...LONG_RUN,
      reportsLimit: true,
      contextManaged: true,
    });
    expect([intactCounts.length, compactionSteps.length]).toEqual([200, overflowCount]);
  });

  test("keeps every result of a reply with many calls", () => {
    const { intactCounts } = simulate({
      steps: 6,
      reply: 100,
      output: 4000,
      calls: 14,
      limit: 130_000,
      reportsLimit: true,
    });
    expect(intactCounts).toEqual([0, 14, 14, 14, 14, 14]);
  });

  test("shortens the last step only if it does not fit, and stops when no step is left", () => {
    expect(simulate({ steps: 4, reply: 100, output: 4000, limit: 10_000 }).intactCounts).toEqual([0, 1, 1, 1]);
    expect(simulate({ steps: 3, reply: 100, output: 9000, limit: 10_000 }).intactCounts).toEqual([0, 0, 0]);
    expect(simulate({ steps: 3, reply: 9000, output: 100, limit: 10_000 }).intactCounts).toEqual([0, 0, 0]);
    expect(simulate({ reply: 100, output: 100, limit: 3050 }).intactCounts).toEqual([0]);
  });
});

test("keeps the user's messages, and only the reasoning that follows the compaction", () => {
  const providerData = { test: { signature: "signed" } };
  const createReply = (text) => ({
    type: "reply",
    parts: ["reasoning", "text"].map((type) => ({ type, text, providerData })),
  });
  const turns = buildConversation([
    TASK,
    createReply("first"),
    { type: "message", kind: "user", role: "user", text: "Use tabs." },
    createReply("second"),
    createReply("third"),
    { type: "compaction", observations: 0, replies: 2, summary: { source: "model", text: "Found it." } },
    createReply("fourth"),
  ]);
  expect(turns.map((turn) => turn.text ?? turn.parts)).toEqual([
    TASK.text,
    "Use tabs.",
    expect.stringMatching(/\nFound it\.$/),
    [{ type: "text", text: "third" }],
    createReply("fourth").parts,
  ]);
});

test("a summary from the log keeps the model's last summary whole, and the latest actions", () => {
  const summary = { source: "model", text: "s".repeat(3000) };
  const observations = Array.from({ length: 200 }, (_, index) => ({
    type: "observation",
    action: `ls ${index}`,
    status: "ok",
  }));
  const events = [{ type: "compaction", observations: 0, replies: 1, summary }, ...observations];
  const session = { log: { events }, context: { workspace: { snapshots: { patch: Buffer.alloc(0) } } } };
  const { text } = compactFromLog({ observations: 0, replies: 2, maxSummaryLength: 1000 }, session).summary;
  expect(text).toMatch(/^s{3000}\n\nChanged files: none\n.{1,500}- ls 199 \(ok\)$/s);
});

describe("a run", () => {
  const CONTEXT_WINDOW = 10_000;
  const SUMMARY = { parts: [{ type: "text", text: "The cause is in a.txt." }] };
  const createStep = (index) => callBash(`echo ${index} >a.txt; printf 'step${index} %3400s.'`);
  const toParts = ({ tool, args }, id) => [
    { type: "tool-call", id: `call_${id}`, name: tool, arguments: JSON.stringify(args) },
  ];
  const listContents = ({ messages }) => messages.map(({ cache, ...message }) => message);
  const isSummaryRequest = ({ messages }) => messages.at(-1).text.includes("Reply with only the summary");

  /** Takes 12 steps and exits, at $0.125 a call. It refuses a prompt of more than `CONTEXT_WINDOW` tokens. */
  function createModel({ summary = SUMMARY, reportsWindow = true } = {}) {
    const requests = [];
    let stepCount = 0;
    async function complete(request) {
      const input = Math.ceil(JSON.stringify(request.messages).length / 4);
      if (input > CONTEXT_WINDOW) return { failure: "context-overflow", message: "Too long." };
      requests.push(request);
      const fields = { finish: "stop", usage: { ...USAGE, input }, cost: 0.125 };
      if (isSummaryRequest(request)) return summary.failure ? summary : { ...fields, ...summary };
      const parts = toParts(++stepCount > 12 ? callTool("exit") : createStep(stepCount), stepCount);
      return { ...fields, parts, ...(reportsWindow && { contextWindow: CONTEXT_WINDOW }) };
    }
    return { name: "test", requests, complete };
  }
  const runModel = (customModel, options) => runScript({ "a.txt": "0\n" }, [], { customModel, ...options });

  test.for([true, false])("continues from the model's summary (window known: %s)", async (reportsWindow) => {
    const model = createModel({ reportsWindow });
    const { events, steps, cost } = await runModel(model);
    expect(filterEvents(events, "compaction")).toMatchObject([{ summary: { source: "model" }, call: { cost: 0.125 } }]);
    expect([steps.length, filterEvents(events, "reply").length, cost]).toEqual([13, 13, 14 * 0.125]);

    const [before, summaryRequest, after] = model.requests.slice(model.requests.findIndex(isSummaryRequest) - 1);
    expect(listContents(summaryRequest).slice(0, -1)).toEqual(listContents(before));
    expect(summaryRequest).toMatchObject({ tools: before.tools, manageContext: true });
    const initialMessages = listContents(model.requests[0]);
    expect(listContents(after).slice(0, initialMessages.length)).toEqual(initialMessages);
    expect(after.messages[initialMessages.length].text).toContain("The cause is in a.txt.");
    expect(JSON.stringify(after.messages)).not.toContain("step1 ");
    expect(after.messages.at(-1).text).toMatch(/^step\d+ {3000}/);
  });

  test.for([
    ["fails", { failure: "unavailable", message: "Down." }, 13],
    ["overflows", { failure: "context-overflow", message: "Too long." }, 13],
    ["is empty", { parts: [] }, 14],
    ["is truncated", { ...SUMMARY, finish: "length" }, 14],
    ["is refused", { ...SUMMARY, finish: "refusal" }, 14],
    ["calls a tool", { parts: [...SUMMARY.parts, ...toParts(callBash("touch b"), "summary")] }, 14],
  ])("summarizes the log if the summary call %s", async ([, summary, callCount]) => {
    const { events, steps, cost } = await runModel(createModel({ summary }));
    const text = expect.stringMatching(/^Changed files: a\.txt\n.*step1 .*\(ok\)/s);
    expect(filterEvents(events, "compaction")).toMatchObject([{ summary: { source: "log", text } }]);
    expect([steps.length, cost]).toEqual([13, callCount * 0.125]);
  });

  test("neither compacts nor asks the provider to with agent.compaction off", async () => {
    const model = createModel();
    const { status, events } = await runModel(model, { config: { agent: { compaction: false } } });
    expect([status, filterEvents(events, "compaction")]).toEqual(["submitted (exit_context)", []]);
    expect(model.requests[0]).not.toHaveProperty("manageContext");
  });

  test("counts the summary call on resume, in a batch and in the inspector, and replays without it", async () => {
    const model = createModel();
    const { files, repo, id } = await runModel(model, { maxSteps: 12 });
    const budget = new Budget(0);
    readPreviousRun(dirname(dirname(files.log)), id, budget);
    expect(budget.totals.cost).toBe(13 * 0.125);
    const unfinished = convertEventLog(readLog(files.log).slice(0, -1));
    expect(unfinished).toMatchObject({ cost: 13 * 0.125, usage: budget.totals.usage });
    expect(unfinished.entries).toContainEqual(expect.objectContaining({ text: "The cause is in a.txt." }));

    const lastMessages = listContents(model.requests.at(-1));
    const resumed = await resume(files.log, { customModel: model, maxSteps: 20, env: {} });
    expect(resumed.cost).toBe(14 * 0.125);
    expect(listContents(model.requests.at(-1)).slice(0, lastMessages.length)).toEqual(lastMessages);

    const options = { repo, sandbox: TEST_SANDBOX_TYPE, outputDir: createTemporaryDirectory(), env: {} };
    expect(await replay(files.log, options)).toMatchObject({ status: resumed.status, calls: 13 });
  });

  test("resumes and displays a log with a stub compaction for cost", async () => {
    const model = createModel();
    const { files } = await runModel(model, { maxSteps: 3 });
    const lines = readFileSync(files.log, "utf8").trimEnd().split("\n");
    const compaction = { type: "compaction", observations: 2, reason: "cost", time: new Date().toISOString() };
    writeFileSync(files.log, `${lines.toSpliced(-1, 0, JSON.stringify(compaction)).join("\n")}\n`);
    await resume(files.log, { customModel: model, maxSteps: 4, env: {} });
    const outputs = model.requests[3].messages
      .filter(({ role }) => role === "tool")
      .map(({ text }) => text.slice(0, 5));
    expect(outputs).toEqual(["(old ", "(old ", "step3"]);
    const text = "To save cost, the model now sees stubs for the first 2 observations.";
    expect(convertEventLog(readLog(files.log)).entries).toContainEqual({ kind: "note", text });
  });

  test("compacts for a caller that steps the agent without its model", async () => {
    const model = createModel();
    const strategy = (task, context) =>
      inWorkspace(task, context, async (workspace) => {
        const variables = { problem_statement: task.problem };
        const agent = await Agent.start(await createSession(workspace, context.config.agent, variables, context));
        for (;;) {
          const { termination } = await agent.applyReply(await model.complete(agent.buildRequest()));
          if (termination) return termination;
        }
      });
    const { events, prompts } = await runScript({ "a.txt": "0\n" }, [], { strategy });
    expect([filterEvents(events, "compaction"), prompts]).toMatchObject([[{ summary: { source: "log" } }], []]);
  });
});
