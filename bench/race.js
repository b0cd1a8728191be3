// Runs the same scripted workload through Tsugi and its peers, interleaved, and times each externally.
// A step's time is the gap between the model's reply and the agent's next request.
//
//   node bench/race.js [--repo DIR] [--rounds N] [--agents tsugi,first-run,library,pi] [--think MS] [-- FLAGS FOR TSUGI]
import assert from "node:assert";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";
import { serveModel } from "../test/support/loopback-model.js";
import { median } from "./median.js";
import { AGENTS } from "./race/agents.js";
import { installSympy } from "./race/install.js";
import { createWorkload, STEP_KINDS } from "./race/workload.js";

const MEMORY_ROUNDS = 5;
const toStringOption = (defaultValue) => ({ type: "string", default: defaultValue });
const options = {
  repo: toStringOption(""),
  rounds: toStringOption("7"),
  agents: toStringOption("tsugi,pi,mini-swe-agent"),
  think: toStringOption("0"),
};
const { values: flags, positionals: extraFlags } = parseArgs({ options, allowPositionals: true });

const tempDirectory = mkdtempSync(join(tmpdir(), "tsugi-race-"));
process.on("exit", () => rmSync(tempDirectory, { recursive: true, force: true }));
// The peers edit in place, so every agent runs on a clone.
const repo = join(tempDirectory, "repo");
const git = (...args) => execFileSync("git", args, { cwd: repo, encoding: "utf8" });
execFileSync("git", ["clone", "--quiet", flags.repo || installSympy(), repo]);
const { steps, description } = createWorkload(repo);

async function runOnce(name, mode) {
  const agent = AGENTS[name];
  const replies = [...steps.map((step) => (agent[step.kind] ?? agent.edit)(step)), agent.end];
  const results = [];
  const getReply = ({ messages }, index) =>
    results.push(JSON.stringify(messages.at(-1))) && { ...replies[index], delayMs: Number(flags.think) };
  const model = await serveModel(getReply, { keepBodies: false });
  const home = mkdtempSync(join(tempDirectory, "home-"));
  const { command, env } = agent.launch({ url: model.url, home, extraFlags });
  const measureArgs = [fileURLToPath(new URL("race/measure.py", import.meta.url)), mode, ...command];
  // Loading extra certificates slows Node's startup, and a loopback model needs none.
  const environment = {
    ...process.env,
    NODE_EXTRA_CA_CERTS: undefined,
    XDG_CACHE_HOME: join(tempDirectory, "cache"),
    ...env,
  };
  const { stdout, stderr } = await promisify(execFile)("python3", measureArgs, { cwd: repo, env: environment });
  await model.close();

  const { code, started, ended, cpu, memory } = JSON.parse(stdout);
  assert.deepEqual([code, model.requests.length], [0, replies.length], `${name} did not finish the script:\n${stderr}`);
  assertStepResults(name, home, results);
  const clockOffset = Number(process.hrtime.bigint()) / 1e6 - performance.now();
  const latencies = steps.map((_, index) => model.requests[index + 1].at - model.requests[index].answeredAt);
  const byKind = STEP_KINDS.map((kind) => [kind, median(latencies.filter((_, index) => steps[index].kind === kind))]);
  const start = model.requests[0].at + clockOffset - started;
  return {
    start,
    ...Object.fromEntries(byKind),
    "whole run": ended - started - replies.length * flags.think,
    CPU: cpu,
    memory,
  };
}

/** Asserts that every step had its expected effect, so that an agent cannot be fast by failing. */
function assertStepResults(name, home, results) {
  const [id] = existsSync(join(home, "out")) ? readdirSync(join(home, "out")) : [];
  const patch = id ? readFileSync(join(home, "out", id, `${id}.patch`), "utf8") : git("diff");
  for (const [index, { expect, to }] of steps.entries()) {
    assert(
      to ? patch.includes(`\n+${to}\n`) : results[index + 1].includes(expect),
      `${name} failed step ${index}: ${results[index + 1]}`,
    );
  }
  git("checkout", "--quiet", ".");
}

const names = flags.agents.split(",");
const runs = Object.fromEntries(names.map((name) => [name, []]));
// The first round only warms the caches.
for (const name of names) await runOnce(name, "time");
for (let round = 0; round < flags.rounds; round++)
  for (const name of names) runs[name].push(await runOnce(name, "time"));
const peaks = Object.fromEntries(names.map((name) => [name, []]));
for (let round = 0; round < MEMORY_ROUNDS; round++)
  for (const name of names) peaks[name].push((await runOnce(name, "memory")).memory);

const columns = ["start", ...STEP_KINDS, "whole run", "CPU"];
const getMedians = (name) => [
  ...columns.map((column) => median(runs[name].map((run) => run[column]))),
  median(peaks[name]),
];
const printRow = (label, cells) => console.log(`| ${[label, ...cells].join(" | ")} |`);
console.log(`${description}. Medians of ${flags.rounds} rounds, in ms.\n`);
printRow("", [...columns, "peak MB"]);
printRow("---", [...columns, ""].fill("---:"));
for (const name of names)
  printRow(
    name,
    getMedians(name).map((value) => value.toFixed(value < 100 ? 1 : 0)),
  );
for (const name of names.slice(1)) {
  printRow(
    `${name} / ${names[0]}`,
    getMedians(name).map((value, index) => `${(value / getMedians(names[0])[index]).toFixed(2)}x`),
  );
}
