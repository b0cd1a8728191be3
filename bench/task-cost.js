// Measures the cost of one concurrent task on Kubernetes, for the sizing table in docs/remote-sandboxes.md.
// Runs a scripted 50-step task, a few at once and then many, on the test cluster, and takes the difference per task.
//
//   npm run build && node bench/task-cost.js REPOSITORY FILE TEST_COMMAND     (as root; FILE is one to read)
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { PYTHON_IMAGE, startEngine } from "../test/support/engines.js";
import { serveModel } from "../test/support/loopback-model.js";

const [repository, file, testCommand] = process.argv.slice(2);
const [FEW, MANY] = [2, 12];
const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const MIB = 2 ** 20;

const bash = (command) => ({ tool: "bash", args: { command, timeout: 600 } });
const makeRound = (number) => [
  bash(`grep -rn "def " ${dirname(file)} | head -50`),
  ...[1, 101, 201, 301, 401].map((line) => bash(`sed -n ${line + number},+100p ${file}`)),
  bash(`echo "# change ${number}" >>${file}`),
  bash("git status --short"),
  bash("git diff"),
  bash([1, 5].includes(number) ? testCommand : "ls"),
];
const PRINT_CGROUP_USAGE = "echo USED $(cat /sys/fs/cgroup/{cpuacct/cpuacct.usage,memory/memory.max_usage_in_bytes})";
const STEPS = [...[1, 2, 3, 4, 5].flatMap(makeRound), bash(PRINT_CGROUP_USAGE)];

const readText = (path) => readFileSync(path, "utf8");
const readField = (path, name) => Number(new RegExp(`^${name}:?\\s+(\\d+)`, "m").exec(readText(path))[1]);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Measures the coordinator and its kubectl processes. Memory excludes the shared executable mappings. */
function getCoordinatorUsage(pid) {
  const pids = [pid, ...readText(`/proc/${pid}/task/${pid}/children`).split(" ").filter(Boolean)];
  const getTicks = (processId) => sum(readText(`/proc/${processId}/stat`).split(" ").slice(13, 17).map(Number));
  const getKib = (processId) => readField(`/proc/${processId}/smaps_rollup`, "Pss_Anon");
  return { seconds: sum(pids.map(getTicks)) / 100, mib: sum(pids.map(getKib)) / 1024 };
}

/** Everything on the node: control plane, kubelet, containerd and the Pods. */
function getClusterUsage(env) {
  const getCgroupPath = (controller) => {
    const [, parent] = new RegExp(`:${controller}:(.*)`).exec(readText("/proc/self/cgroup"));
    return `/sys/fs/cgroup/${controller}${parent}/${basename(dirname(env.KUBECONFIG))}`;
  };
  return {
    seconds: Number(readText(`${getCgroupPath("cpuacct")}/cpuacct.usage`)) / 1e9,
    mib: readField(`${getCgroupPath("memory")}/memory.stat`, "total_rss") / MIB,
  };
}

/** Blocks every task at its last step, and measures while all of them are running. */
async function measureTasks(tasks, env) {
  const directory = mkdtempSync(join(tmpdir(), "bench-"));
  const rows = Array.from({ length: tasks }, (_, index) => ({
    instance_id: `task-${index}`,
    problem_statement: `Solve task-${index}.`,
    repo_path: resolve(repository),
  }));
  const deployment = { type: "kubernetes", image: PYTHON_IMAGE, pull: "never", reserved_cpus: 0.05 };
  writeFileSync(join(directory, "instances.json"), JSON.stringify(rows));
  writeFileSync(join(directory, "config.yaml"), JSON.stringify({ env: { deployment } }));

  const [steps, sandboxes, blocked] = [new Map(), [], []];
  let result;
  const model = await serveModel(
    async ({ messages }) => {
      const [id] = /task-\d+/.exec(JSON.stringify(messages));
      const step = steps.get(id) ?? 0;
      steps.set(id, step + 1);
      if (step !== STEPS.length) return STEPS[step] ?? { tool: "submit" };
      const [, nanoseconds, bytes] = /USED (\d+) (\d+)/.exec(JSON.stringify(messages.at(-1)));
      if (sandboxes.push({ seconds: nanoseconds / 1e9, mib: bytes / MIB }) < tasks)
        await new Promise((release) => blocked.push(release));
      result ??= { coordinator: getCoordinatorUsage(child.pid), cluster: getClusterUsage(env) };
      for (const release of blocked) release();
      return { tool: "submit" };
    },
    { keepBodies: false },
  );
  const before = getClusterUsage(env);
  const flags = `--instances instances.json --config config.yaml --workers ${tasks} --output-dir out --max-steps 0`;
  const args = [CLI, "run-batch", ...flags.split(" "), "--model", "openai/scripted", "--api-base", model.url];
  const child = spawn(process.execPath, args, {
    cwd: directory,
    env: { ...process.env, ...env },
    stdio: ["ignore", 2, 2],
  });
  const [status] = await once(child, "exit");
  await model.close();
  rmSync(directory, { recursive: true });
  if (status !== 0) throw new Error("The batch failed.");

  const sandboxSeconds = sum(sandboxes.map(({ seconds }) => seconds));
  return {
    "coordinator CPU s": result.coordinator.seconds,
    "coordinator MiB": result.coordinator.mib,
    "sandbox CPU s": sandboxSeconds,
    "sandbox peak MiB, with file cache": sum(sandboxes.map(({ mib }) => mib)),
    "Kubernetes CPU s": result.cluster.seconds - before.seconds - sandboxSeconds,
    "Kubernetes and idle Pod MiB": result.cluster.mib,
  };
}

const { env, stop } = await startEngine("kubernetes");
try {
  const [few, many] = [await measureTasks(FEW, env), await measureTasks(MANY, env)];
  const roundTo2Digits = (number) => Number(number.toFixed(2));
  const rows = Object.keys(few).map((name) => {
    const perTask = (many[name] - few[name]) / (MANY - FEW);
    return [name, { "per task": roundTo2Digits(perTask), fixed: roundTo2Digits(few[name] - FEW * perTask) }];
  });
  console.table(Object.fromEntries(rows));
} finally {
  await stop();
}
