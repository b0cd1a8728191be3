import { execFile } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { promisify } from "node:util";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { callBash, serveScript, startCli } from "../support/cli.js";
import { EngineUnavailableError, startEngine } from "../support/engines.js";
import { createRepository, createTemporaryDirectory, writeFiles } from "../support/repositories.js";

/** The timeout allows for a heavily loaded host. */
export const POLL_OPTIONS = { timeout: 120_000, interval: 300 };

/** Defines tests that share one real engine, whose variables are put in this process's environment. */
export async function withEngine(name, defineTests) {
  try {
    const { env, stop } = await startEngine(name);
    Object.assign(process.env, env);
    afterAll(stop);
    describe(name, defineTests);
  } catch (error) {
    if (!(error instanceof EngineUnavailableError)) throw error;
    process.stderr.write(`Skipped ${name}: ${error.message}\n`);
    test(name, ({ skip }) => skip(error.message));
  }
}

export async function runProgram(name, ...args) {
  return (await promisify(execFile)(name, args, { maxBuffer: Infinity })).stdout.trim();
}

/** Opens a sandbox that closes when the test ends. `run` returns a command's result, and `getOutput` its output. */
export async function openTestSandbox(settings, request = {}) {
  const { signal } = new AbortController();
  const deployment = deploymentSchema.parse(settings);
  const sandbox = await openSandbox({ deployment, directories: [], signal, ...request });
  let closing;
  const close = () => (closing ??= sandbox.close());
  onTestFinished(close);
  const run = (command, seconds = 60) => sandbox.shell.run(command, { seconds, maxBytes: 10_000 });
  return { sandbox, close, run, getOutput: async (command) => (await run(command)).output };
}

/** Returns the PIDs of the processes called `name`. Fails unless `getOutput` runs in a private PID namespace. */
export async function findPodProcessIds(getOutput, name) {
  expect(await getOutput("readlink /proc/self/ns/pid")).not.toContain(readlinkSync("/proc/self/ns/pid"));
  expect(await getOutput("cat /proc/1/cgroup")).toBe(await getOutput("cat /proc/self/cgroup"));
  const ids = (await getOutput(`grep -lsx ${name} /proc/[0-9]*/comm`)).match(/\d+/g);
  expect(ids).not.toBeNull();
  return ids;
}

/** The events that a run has logged so far. */
export function readEvents(path) {
  return readFileSync(path, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

export const readSandboxFacts = (path) => readEvents(path).find(({ type }) => type === "sandbox_ready").facts;

/** Starts `tsugi run`, and returns once it has edited `a.txt` and requested a command that hangs. */
export async function startStalledRun(deployment, flags = []) {
  const model = await serveScript([callBash("echo edited >a.txt"), callBash("sleep 999", { timeout: 600 })]);
  const config = JSON.stringify({ env: { deployment }, problem_statement: { id: "task" } });
  const outputDirectory = writeFiles(createTemporaryDirectory(), { "config.yaml": config });
  const task = [
    "--repo",
    createRepository({ "a.txt": "one\n" }),
    "--issue",
    "Fix it.",
    "--output-dir",
    outputDirectory,
  ];
  const { child, done } = startCli([
    "run",
    ...task,
    "--config",
    `${outputDirectory}/config.yaml`,
    ...model.flags,
    ...flags,
  ]);
  const killRun = () => child.kill("SIGKILL") && done;
  onTestFinished(killRun);
  await expect.poll(() => model.requests.length, POLL_OPTIONS).toBe(2);
  return { done, killRun, getRunPath: (extension) => `${outputDirectory}/task/task.${extension}` };
}
