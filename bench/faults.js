// Runs a batch through seeded faults, then checks every patch and status and that no resource leaked. Linux only.
// It mounts a small disk to fill, so it needs a private mount namespace:
//
//   unshare --map-root-user --mount node bench/faults.js [--tasks 1000] [--seed 1] [--image IMAGE]
//
// With --image, the tasks run in Docker and not under bubblewrap.
import assert from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import fc from "fast-check";
import { serveModel } from "../test/support/loopback-model.js";
import { createFaultScript, FAULTS } from "./faults/script.js";

const { values } = parseArgs({
  options: {
    tasks: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    image: { type: "string" },
  },
});
const [tasks, seed] = [Number(values.tasks), Number(values.seed)];
const sampleValues = (arbitrary, numRuns) => fc.sample(arbitrary, { seed, numRuns, unbiased: true });
const faultByTask = new Map(
  sampleValues(fc.constantFrom(...Object.keys(FAULTS)), tasks).map((fault, index) => [`task-${index}`, fault]),
);
const hostFaultKind = fc.constantFrom("coordinator killed", "output disk full", "sandbox disk full");
const hostFaults = new Map(
  sampleValues(fc.tuple(fc.integer({ min: 1, max: 3 * tasks }), hostFaultKind), Math.ceil(tasks / 40)),
);

const tempDirectory = mkdtempSync(join(tmpdir(), "tsugi-faults-"));
const [repo, outputDisk, sandboxDisk] = ["repo", "output", "sandboxes"].map((name) => join(tempDirectory, name));
for (const directory of [repo, outputDisk, sandboxDisk]) mkdirSync(directory);
const DISK_SIZE = "2g";
for (const disk of [outputDisk, sandboxDisk])
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_SIZE}`, "tmpfs", disk]);
process.on("exit", () => {
  execFileSync("umount", ["--lazy", outputDisk, sandboxDisk]);
  rmSync(tempDirectory, { recursive: true });
});

for (const name of ["a.txt", "b.txt"]) writeFileSync(join(repo, name), "start\n");
execFileSync(
  "sh",
  ["-c", "git init -q && git add . && git -c user.name=a -c user.email=a@localhost commit -qm start"],
  { cwd: repo },
);
const rows = [...faultByTask.keys()].map((id) =>
  JSON.stringify({ instance_id: id, problem_statement: id, repo_path: repo }),
);
writeFileSync(join(tempDirectory, "tasks.jsonl"), rows.join("\n"));
writeFileSync(
  join(tempDirectory, "config.yaml"),
  "agent: { model: { idle_timeout: 2, retry: { min_wait: 0.02, max_wait: 0.2 } } }",
);

let coordinator;
let lastRequest = Date.now();
const injectedFaults = [];
async function injectHostFault(hostFault) {
  injectedFaults.push(hostFault);
  if (hostFault === "coordinator killed") return coordinator.kill("SIGKILL");
  const disk = hostFault === "output disk full" ? outputDisk : sandboxDisk;
  const filler = join(disk, `filler-${injectedFaults.length}`);
  await once(
    spawn("sh", [
      "-c",
      'fallocate -l "$(($(df --output=avail -B1 "$1" | tail -1) - 8000000))" "$0"; cat /dev/zero >>"$0"',
      filler,
      disk,
    ]),
    "close",
  );
  await sleep(500);
  rmSync(filler, { force: true });
}

const script = createFaultScript(faultByTask);
const pendingFaults = [];
const model = await serveModel(
  (body, index) => {
    lastRequest = Date.now();
    if (hostFaults.has(index)) pendingFaults.push(injectHostFault(hostFaults.get(index)));
    return script(body);
  },
  { keepBodies: false },
);
setInterval(
  () => assert(Date.now() - lastRequest < 120_000, "No model request for 120 s: the batch is hung."),
  5000,
).unref();

// Reruns the same command until one invocation completes without a host fault.
const outputDirectory = join(outputDisk, "batch");
const command = [
  fileURLToPath(new URL("../dist/cli.js", import.meta.url)),
  "run-batch",
  "--instances",
  "tasks.jsonl",
  "--workers",
  "16",
];
const flags = [
  "--config",
  "config.yaml",
  "--model",
  "openai/scripted",
  "--api-base",
  model.url,
  ...(values.image ? ["--sandbox", "docker", "--image", values.image] : ["--sandbox", "bwrap"]),
  "--output-dir",
  outputDirectory,
];
const startTime = Date.now();
let invocationCount = 0;
for (let previousFaultCount = -1; previousFaultCount < injectedFaults.length; invocationCount++) {
  previousFaultCount = injectedFaults.length;
  coordinator = spawn(process.execPath, [...command, ...flags], {
    cwd: tempDirectory,
    env: { ...process.env, TMPDIR: sandboxDisk },
    stdio: ["ignore", "ignore", "inherit"],
  });
  await once(coordinator, "close");
  await Promise.all(pendingFaults);
}
await model.close();

const predictions = JSON.parse(readFileSync(join(outputDirectory, "preds.json"), "utf8"));
const failures = [...faultByTask].flatMap(([id, fault]) => {
  try {
    const readOutput = (extension) => readFileSync(join(outputDirectory, id, `${id}.${extension}`), "utf8");
    assert.equal(JSON.parse(readOutput("traj")).info.exit_status, FAULTS[fault].status ?? "submitted");
    assert.deepEqual(readOutput("patch").match(/^\+(?!\+).*/gm), [`+${id}`, `+${id}`]);
    assert.equal(predictions[id].model_patch, readOutput("patch"));
    return [];
  } catch (error) {
    const log = join(outputDirectory, id, `${id}.jsonl`);
    const firstSteps = existsSync(log) ? readFileSync(log, "utf8").match(/^\{"type":"observation".{0,300}/gm) : [];
    return [`${id} (${fault}): ${error.message.replace(/\s+/g, " ")}`, ...(firstSteps ?? []).slice(0, 5)].join("\n  ");
  }
});
await sleep(3000);
const processes = execFileSync("ps", ["-eo", "args"], { encoding: "utf8" }).split("\n");
const containers = values.image
  ? execFileSync("docker", ["ps", "--all", "--quiet", "--filter", "label=tsugi.sandbox"], { encoding: "utf8" })
  : "";
const leaks = [
  ...(containers.match(/.+/g) ?? []),
  ...readdirSync(sandboxDisk),
  ...processes.filter((line) => line.includes(sandboxDisk) || line === "sleep 987654"),
];

const countByKind = (list) =>
  [...new Set(list)].sort().map((kind) => `${kind} ${list.filter((item) => item === kind).length}`);
console.log(
  `${tasks} tasks, seed ${seed}, ${invocationCount} invocations, ${Math.round((Date.now() - startTime) / 1000)} s`,
);
console.log(`Faults: ${countByKind([...faultByTask.values(), ...injectedFaults]).join(", ")}`);
console.log(
  [
    `Wrong patch or status: ${failures.length}`,
    ...failures.slice(0, 10),
    `Leaked resources: ${leaks.length}`,
    ...leaks,
  ].join("\n"),
);
process.exitCode = failures.length + leaks.length > 0 ? 1 : 0;
