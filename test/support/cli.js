import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { run } from "../../src/index.ts";
import { TEST_SANDBOX_TYPE } from "./host.js";
import { serveModel } from "./loopback-model.js";
import { createRepository, createTemporaryDirectory } from "./repositories.js";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const EXCLUDED_VARIABLES = /_API_KEY$|_TOKEN$|_BASE(_URL)?$|^(FORCE|NO)_COLOR$/;

/** Spawns the built CLI without the host's API keys. `done` resolves to its exit code and output. */
export function startCli(args, { env, cwd, input = "" } = {}) {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !EXCLUDED_VARIABLES.test(name)));
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...inherited, ...env } });
  child.stdin.on("error", () => {}).end(input);
  const completion = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { child, done: completion.then(([stdout, stderr, [code]]) => ({ code, stdout, stderr })) };
}

export const runCli = (args, options) => startCli(args, options).done;

/** Starts a scripted model server that closes when the current test ends. `flags` select it in the CLI. */
export async function serveScript(script) {
  const model = await serveModel(script);
  onTestFinished(() => model.close());
  return { ...model, flags: ["--model", "openai/scripted", "--api-base", model.url] };
}

export const callTool = (tool, args = {}, replyFields = {}) => ({ tool, args, ...replyFields });
export const callBash = (command, args) => callTool("bash", { command, ...args });
export const SUBMIT = callTool("submit");

/** Runs `script` through the library in a new repository with `files`. Returns the report, events and prompts. */
export async function runScript(files, script, options = {}) {
  const repo = options.repo ?? createRepository(files);
  const model = await serveScript(script);
  const events = [];
  const result = await run({
    repo,
    issue: "Fix it.",
    model: "openai/scripted",
    apiBase: model.url,
    sandbox: TEST_SANDBOX_TYPE,
    outputDir: createTemporaryDirectory(),
    env: {},
    ...options,
    onEvent(event) {
      events.push(event);
      options.onEvent?.(event);
    },
  });
  const steps = events.filter(({ type }) => type === "observation");
  const prompts = model.requests.map(({ body }) => body);
  return { ...result, repo, events, steps, outputs: steps.map(({ output }) => output), prompts };
}

/** Like `runScript`, with the `windowed` preset. */
export const runWindowed = (files, script, options = {}) =>
  runScript(files, script, { ...options, config: ["windowed", options.config ?? []].flat() });

export const readResult = (outputDirectory, id, extension) =>
  readFileSync(join(outputDirectory, id, `${id}.${extension}`), "utf8");
