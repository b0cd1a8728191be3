// Measures a batch's throughput and memory, with a zero-latency mock model in another process.
// Usage: npm run build && node bench/batch.js [--workers 64] [--instances 128] [--steps 50] [--sandbox bwrap] [--peer]
// "Stepping" runs one instance per worker, timed from when all have started until all have finished their steps.
// "In all" times the whole batch, including each instance's sandbox startup and teardown.
// --peer also measures mini-swe-agent, without a sandbox. Its whole batch is timed from its first request.
import { execFile, execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { runBatch } from "../dist/index.js";
import { serveModel } from "../test/support/loopback-model.js";
import { AGENTS } from "./race/agents.js";
import { installMini } from "./race/install.js";

const defaults = { workers: "64", instances: "128", steps: "50", sandbox: "bwrap", command: "echo step {n}" };
const options = Object.fromEntries(
  Object.entries(defaults).map(([name, value]) => [name, { type: "string", default: value }]),
);
const { values } = parseArgs({ options: { ...options, peer: { type: "boolean" } } });
const [workers, instances, steps] = [values.workers, values.instances, values.steps].map(Number);

/** Returns a barrier that releases once `workers` callers wait, and sends that time to the parent as `name`. */
function createBarrier(name) {
  const waiting = [];
  return () =>
    new Promise((release) => {
      if (waiting.push(release) < workers) return;
      process.send({ [name]: performance.now() });
      for (const resolve of waiting.splice(0)) resolve();
    });
}

async function runModelServer() {
  const [allStarted, allStepped] = [createBarrier("started"), createBarrier("stepped")];
  let isGated;
  let hasBegun;
  process.on("message", (message) => {
    [isGated, hasBegun] = [message.isGated, false];
    process.send({ ready: true });
  });
  async function reply({ messages, tools }) {
    if (!hasBegun) hasBegun = process.send({ begun: true });
    const stepCount = messages.filter(({ role }) => role === "assistant").length;
    if (isGated && (stepCount === 0 || stepCount === steps)) await (stepCount === 0 ? allStarted() : allStepped());
    return stepCount < steps
      ? AGENTS.tsugi.shell({ command: values.command.replace("{n}", stepCount) })
      : AGENTS[tools.length === 1 ? "mini-swe-agent" : "tsugi"].end;
  }
  process.send((await serveModel(reply, { keepBodies: false })).url);
  process.on("disconnect", () => process.exit());
}

/** Runs a batch, and returns the server's messages merged with `startTime` and `endTime`. */
async function runTimed(server, isGated, run) {
  server.send({ isGated });
  await once(server, "message");
  const timestamps = {};
  const onMessage = (message) =>
    Object.assign(timestamps, message.begun ? { firstRequest: performance.now() } : message);
  server.on("message", onMessage);
  const startTime = performance.now();
  await run(isGated ? workers : instances);
  server.off("message", onMessage);
  return { ...timestamps, startTime, endTime: performance.now() };
}

/** Creates a directory with a repository and `tasks.json`. */
function makeDataset(count) {
  const root = mkdtempSync(join(tmpdir(), "bench-"));
  process.on("exit", () => rmSync(root, { recursive: true }));
  const repo_path = join(root, "repo");
  mkdirSync(repo_path);
  writeFileSync(join(repo_path, "a.txt"), "a\n");
  execFileSync("sh", ["-c", "git init -q && git add . && git -c user.name=a -c user.email=a commit -qm a"], {
    cwd: repo_path,
  });
  const rows = Array.from({ length: count }, (_, index) => ({
    instance_id: `t${index}`,
    problem_statement: "Go.",
    repo_path,
  }));
  writeFileSync(join(root, "tasks.json"), JSON.stringify(rows));
  return root;
}

/** Returns the busy time of all cores since boot, in seconds. */
function getMachineCpuSeconds() {
  const [user, nice, system, , , irq, softirq] = readFileSync("/proc/stat", "utf8").split(/\s+/).slice(1).map(Number);
  return (user + nice + system + irq + softirq) / 100;
}

async function runPeer(count, url) {
  const root = makeDataset(count);
  const dataset = join(root, "dataset");
  mkdirSync(dataset);
  copyFileSync(join(root, "tasks.json"), join(dataset, "test.json"));
  const batchFlags = [
    "--subset",
    dataset,
    "--split",
    "test",
    "-w",
    values.workers,
    "-o",
    join(root, "peer"),
    "-m",
    "openai/instant",
  ];
  const environmentFlags = [
    "--environment-class",
    "local",
    "-c",
    "swebench.yaml",
    "-c",
    `environment.cwd=${root}/repo`,
    "-c",
    "environment.env.BASH_ENV=/dev/null",
    "-c",
    "model.context_window=1000000",
  ];
  const { env } = AGENTS["mini-swe-agent"].launch({ url, home: root });
  const offline = { HF_HOME: root, HF_HUB_OFFLINE: "1", HF_DATASETS_OFFLINE: "1" };
  await promisify(execFile)(join(installMini(), "mini-extra"), ["swebench", ...batchFlags, ...environmentFlags], {
    env: { ...process.env, ...env, ...offline },
    maxBuffer: 2 ** 30,
  });
  const { info } = JSON.parse(readFileSync(join(root, "peer/t0/t0.traj.json"), "utf8"));
  if (info.model_stats.api_calls !== steps + 1) throw new Error(`mini-swe-agent ended with ${info.exit_status}.`);
}

async function runTsugi(count, apiBase, onEnded) {
  const root = makeDataset(count);
  let succeeded = 0;
  function onProgress({ type, event }) {
    if (event?.type === "observation" && event.tool === "bash" && event.status === "ok") succeeded++;
    if (type === "ended") onEnded?.();
  }
  const batch = { instances: join(root, "tasks.json"), outputDir: join(root, "out"), sandbox: values.sandbox, workers };
  await runBatch({ ...batch, onProgress, model: "openai/instant", apiBase, env: {}, costLimit: 0, maxSteps: 0 });
  if (succeeded !== count * steps) throw new Error(`Only ${succeeded} of ${count * steps} steps succeeded.`);
}

async function runBenchmark() {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const server = fork(import.meta.filename, process.argv.slice(2));
  const [url] = await once(server, "message");
  const heapSamples = [];
  let endedCount = 0;

  function sampleHeap() {
    if (++endedCount % Math.ceil(instances / 8) !== 0) return;
    collectGarbage();
    const { heapUsed, external } = process.memoryUsage();
    heapSamples.push(`${endedCount}: ${((heapUsed + external) / 2 ** 20).toFixed(1)}`);
  }
  const getRate = (count, from, to) => (count * steps) / ((to - from) / 1000);
  const getSteppingRate = ({ started, stepped }) => getRate(workers, started, stepped);
  const printRow = (label, rates, digits) =>
    console.log(`| ${label} | ${rates.map((rate) => rate.toFixed(digits)).join(" | ")} |`);

  console.log(`${instances} instances of ${steps} steps, ${workers} workers, ${values.sandbox}`);
  console.log(`${availableParallelism()} cores, with a load of ${loadavg()[0].toFixed(1)} beforehand`);
  const busyBefore = getMachineCpuSeconds();
  const tsugiTotal = await runTimed(server, false, (count) => runTsugi(count, url, sampleHeap));
  const [busy, { user, system }] = [getMachineCpuSeconds() - busyBefore, process.cpuUsage()];
  const formatPerStep = (cpuSeconds) => ((1000 * cpuSeconds) / (instances * steps)).toFixed(2);
  console.log(
    `CPU ms a step, in all: ${formatPerStep((user + system) / 1e6)} in the coordinator, ${formatPerStep(busy)} on the machine`,
  );
  console.log(`Coordinator's live MB, by instances finished: ${heapSamples.join(", ")}`);

  const tsugiRates = [
    getSteppingRate(await runTimed(server, true, (count) => runTsugi(count, url))),
    getRate(instances, tsugiTotal.startTime, tsugiTotal.endTime),
  ];
  console.log("\n| Shell steps a second | stepping | in all |\n| --- | ---: | ---: |");
  printRow("Tsugi", tsugiRates, 0);
  if (values.peer) {
    const peerTotal = await runTimed(server, false, (count) => runPeer(count, url));
    const peerGated = await runTimed(server, true, (count) => runPeer(count, url));
    const peerRates = [getSteppingRate(peerGated), getRate(instances, peerTotal.firstRequest, peerTotal.endTime)];
    printRow("mini-swe-agent", peerRates, 0);
    printRow(
      "Ratio",
      tsugiRates.map((rate, index) => rate / peerRates[index]),
      1,
    );
  }
  server.disconnect();
}

await (process.send ? runModelServer() : runBenchmark());
