import { expect, test } from "vitest";
import { buildConfig } from "../../../src/index.ts";
import { callBash, callTool } from "../../support/cli.js";
import { FILES, runReplies } from "./support.js";

const listToolNames = ({ prompts }) => prompts[0].tools.map((tool) => tool.function.name);

test("the first request has five tools, is short, and is the same on every run", async () => {
  const [first, second] = [await runReplies([]), await runReplies([])];
  expect(listToolNames(first)).toEqual(["bash", "read", "replace", "create", "submit"]);
  const [prompt, otherPrompt] = [first, second].map(({ prompts: [{ messages, tools }] }) => ({ messages, tools }));
  expect(otherPrompt).toEqual(prompt);
  // JSON has over three characters per token.
  expect(JSON.stringify(prompt).length).toBeLessThan(3 * 800);
});

test("GPT-5 gets apply_patch in place of the other editors", async () => {
  const result = await runReplies([], FILES, { model: "openai/gpt-5-local" });
  expect(listToolNames(result)).toEqual(["bash", "read", "apply_patch", "submit"]);
});

test("the windowed commands are callable, and on PATH", async () => {
  const { outputs } = await runReplies([callTool("find_file", { file_name: "cart.py" }), callBash("open cart.py")]);
  expect(outputs[0]).toContain("cart.py");
  expect(outputs[1]).toContain("1| class Cart:");
});

test("a withheld tool cannot be called under any name", async () => {
  const config = { agent: { tools: { withheld: { create: true } } } };
  const result = await runReplies([callTool("Write", { file_path: "a.txt", content: "a" })], FILES, { config });
  expect(listToolNames(result)).not.toContain("create");
  expect(result.statuses[0]).toBe("invalid");
});

test.each([
  [{}, true],
  [{ type: "codeact" }, false],
  [{ tools: { parse_function: { type: "single_command_block" } } }, false],
  [{ type: "self-evolving", tools: { commands: "compact" } }, true],
])("agent %j has the compact tools: %s", async (agent, isCompact) => {
  expect((await buildConfig({ config: { agent } })).agent.tools.commands === "compact").toBe(isCompact);
});

test("a list of commands gives exactly those, with the defaults of the windowed preset", async () => {
  const result = await runReplies([], FILES, { config: { agent: { tools: { commands: ["open", "exit"] } } } });
  expect(listToolNames(result)).toEqual(["bash", "open", "exit"]);
  expect(result.prompts[0].messages[1].content).toContain("Resolve this issue in the repository at /");
});
