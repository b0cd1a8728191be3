import { join } from "node:path";
import { expect, test } from "vitest";
import { resume, saveTools } from "../../src/index.ts";
import { callBash, callTool, runCli, runScript, SUBMIT } from "../support/cli.js";
import { createTemporaryDirectory, listPatchPaths } from "../support/repositories.js";
import { FILES } from "./helpers.js";

const script = '#!/bin/sh\necho "$1" > "$2"\n';
const NO_EMPTY_PATCH_REVIEW = { agent: { tools: { assists: { review_empty_patch: false } } } };
const callMakeTool = (overrides) =>
  callTool("make_tool", { name: "put", description: "Writes.", usage: "text file", script, ...overrides });
const runSelfEvolving = (steps, options) =>
  runScript(FILES, [...steps, SUBMIT], { config: "self-evolving", ...options });

test("a made tool is callable and redefinable, and changes neither the patch nor the tool list", async () => {
  const steps = [
    callMakeTool({ script: "#!/bin/sh\necho first\n" }),
    callBash("put"),
    callMakeTool(),
    callBash("put 42 answer.txt"),
  ];
  const { outputs, patch, textPatch, prompts } = await runSelfEvolving(steps);
  expect(outputs[1]).toContain("first");
  expect(listPatchPaths(patch)).toEqual(["answer.txt"]);
  expect(textPatch).toContain("+42");
  expect(prompts.at(-1).tools).toEqual(prompts[0].tools);
});

test("make_tool rejects an existing command name and invalid arguments", async () => {
  const calls = [{ name: "git" }, { name: "submit" }, { name: "../x" }, { script: "echo" }, { usage: "--all" }].map(
    callMakeTool,
  );
  const { steps, files } = await runSelfEvolving([{ calls }], { config: ["self-evolving", NO_EMPTY_PATCH_REVIEW] });
  expect(steps.map(({ status }) => status)).toEqual(["failed", "failed", "invalid", "invalid", "invalid", "ok"]);
  expect(() => saveTools(files.directory, createTemporaryDirectory())).toThrow("made no tool");
});

test("resume reinstalls made tools", async () => {
  const { files } = await runSelfEvolving([callMakeTool(), callBash("put 42 answer.txt")], { maxSteps: 1 });
  expect((await resume(files.directory, { maxSteps: 5, env: {} })).textPatch).toContain("+42");
});

test("save-tools writes a loadable bundle, and rejects a non-empty directory", async () => {
  const { files } = await runSelfEvolving([callMakeTool()]);
  const path = join(createTemporaryDirectory(), "my tools");
  expect((await runCli(["save-tools", files.directory, path])).stdout).toContain("Saved put.");
  expect(() => saveTools(files.directory, path)).toThrow("is not empty");

  const laterSteps = [callTool("put", { text: "4 2", file: "answer.txt" }), SUBMIT];
  const { textPatch } = await runScript(FILES, laterSteps, { config: { agent: { tools: { bundles: [{ path }] } } } });
  expect(textPatch).toContain("+4 2");
});
