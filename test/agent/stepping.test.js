import { expect, test } from "vitest";
import { Agent } from "../../src/agent/agent.ts";
import { createSession } from "../../src/agent/session.ts";
import { getTermination } from "../../src/events/termination.ts";
import { defineTool, inWorkspace } from "../../src/index.ts";
import { callBash, callTool, runScript, SUBMIT } from "../support/cli.js";

const USAGE = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
let callCount = 0;

function createReply({ tool, args }) {
  const part = { type: "tool-call", id: `call_${callCount++}`, name: tool, arguments: JSON.stringify(args) };
  return { parts: [part], finish: "stop", usage: USAGE, cost: 0 };
}

/** Runs a strategy that passes a started agent to `drive`, which returns the termination. */
function runStepped(drive, options) {
  const strategy = (task, context) =>
    inWorkspace(task, context, async (workspace) => {
      const session = await createSession(
        workspace,
        context.config.agent,
        { problem_statement: task.problem },
        context,
      );
      return drive(await Agent.start(session));
    });
  return runScript({ a: "1\n" }, [], { strategy, ...options });
}

test("a caller can step the agent with its own replies", async () => {
  const results = [];
  const { status, textPatch, events, prompts } = await runStepped(async (agent) => {
    results.push(await agent.applyReply(createReply(callBash("echo 2 | tee a"))));
    results.push(agent.buildRequest().messages.at(-1));
    return (await agent.applyReply(createReply(SUBMIT))).termination;
  });
  expect(results).toMatchObject([
    { observations: [{ status: "ok", output: "2" }], termination: undefined },
    { role: "tool", text: "2" },
  ]);
  expect([status, textPatch, prompts]).toEqual(["submitted", expect.stringContaining("+2"), []]);
  expect(events.slice(-4).map(({ type }) => type)).toEqual(["reply", "action_started", "observation", "run_ended"]);
});

test("a queued message follows the step's results, and defers a submission", async () => {
  const results = [];
  await runStepped(async (agent) => {
    await agent.applyReply(createReply(callBash("echo 2 >a")));
    agent.enqueueMessage("Use 3 instead.");
    results.push((await agent.applyReply(createReply(SUBMIT))).termination, ...agent.buildRequest().messages.slice(-2));
    return { ending: "submitted" };
  });
  expect(results).toMatchObject([
    undefined,
    { role: "tool", name: "submit" },
    { role: "user", text: "Use 3 instead." },
  ]);
});

test("a step that reaches a limit returns it by type, and the log stores it", async () => {
  const drive = async (agent) => (await agent.applyReply(createReply(callBash("true")))).termination;
  const { events, limit } = await runStepped(drive, { maxSteps: 1 });
  expect([limit, getTermination(events.at(-1))]).toMatchObject(["steps", { ending: "exit_cost", limit: "steps" }]);
});

test("a tool can take a JSON Schema and return an image", async () => {
  const parameters = { type: "object", properties: { size: { type: "integer", minimum: 1 } }, required: ["size"] };
  const images = [{ mediaType: "image/png", base64: "AAAA" }];
  const plot = defineTool({
    name: "plot",
    description: "Plots.",
    parameters,
    run: async (args) => ({ output: JSON.stringify(args), images }),
  });
  const script = [
    callTool("plot", { size: 0 }),
    callTool("plot", { size: "2" }),
    callBash("plot 3; echo 2 >a"),
    SUBMIT,
  ];
  const { outputs, prompts } = await runScript({ a: "1\n" }, script, { tools: [plot] });
  expect(prompts[0].tools.at(-1).function.parameters).toEqual(parameters);
  expect(outputs.slice(0, 3)).toEqual([
    expect.stringMatching(/size: Too small/),
    '{"size":2}',
    expect.stringContaining('{"size":3}'),
  ]);
  expect(JSON.stringify(prompts[2].messages)).toContain("data:image/png;base64,AAAA");
});

test("onDelta receives the model's text as it streams", async () => {
  const deltas = [];
  await runScript({ a: "1\n" }, [callTool("bash", { command: "echo 2 >a" }, { text: "Changing it." }), SUBMIT], {
    onDelta: (delta) => deltas.push(delta.text),
  });
  expect(deltas.join("")).toBe("Changing it.");
});
