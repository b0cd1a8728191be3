// Runs each job at its base size and at ten times that, to show how time and memory scale. Linux only.
//
//   node bench/scale.js [JOB...] [-- FLAGS FOR TSUGI]
import assert from "node:assert";
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { serveModel } from "../test/support/loopback-model.js";

const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));
const tempDirectory = mkdtempSync(join(tmpdir(), "tsugi-scale-"));
process.on("exit", () => rmSync(tempDirectory, { recursive: true, force: true }));

const generateArray = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const generatePython = (functionCount) =>
  generateArray(functionCount, (index) => `def f${index}(x):\n    y = x + ${index}\n    return y\n\n\n`).join("");
const bash = (command) => ({ tool: "bash", args: { command } });
const makeEditSteps = (path, index) => [
  { tool: "search_dir", args: { search_term: `def f${index}(` } },
  { tool: "open", args: { path, symbol: `f${index}` } },
  { tool: "replace", args: { path, old_text: `x + ${index}\n`, new_text: `x - ${index}\n` } },
  bash(`echo ${index} >>notes.txt`),
];

/** Each job returns the repository's files and the model's replies for a given size. */
const JOBS = {
  files: {
    baseSize: 5000,
    files: (size) =>
      generateArray(size, (index) => [
        `${index % 2 ? "node_modules" : "src"}/d${index >> 6}/m${index}.py`,
        generatePython(10),
      ]),
    steps: () => generateArray(5, (index) => makeEditSteps("src/d0/m0.py", index)).flat(),
  },
  lines: {
    baseSize: 10_000,
    files: (size) => [["big.py", generatePython(size / 5)]],
    steps: () => generateArray(5, (index) => makeEditSteps("big.py", index * 400)).flat(),
  },
  steps: {
    baseSize: 150,
    files: () => [["a.py", generatePython(400)]],
    steps: (size) =>
      generateArray(400, (index) => makeEditSteps("a.py", index))
        .flat()
        .slice(0, size),
  },
  instances: { baseSize: 500, files: () => [], steps: () => [bash("echo done >>notes.txt")], isBatch: true },
};

function createRepository(files) {
  const repo = mkdtempSync(join(tempDirectory, "repo-"));
  for (const [path, content] of [[".gitignore", "node_modules\n"], ["notes.txt", ""], ...files]) {
    mkdirSync(dirname(join(repo, path)), { recursive: true });
    writeFileSync(join(repo, path), content);
  }
  // Git rehashes files that are not older than the index, so the files are backdated as in a real checkout.
  const commit =
    "git init -q && git add . && git -c gc.auto=0 -c user.name=a -c user.email=a@localhost commit -qm start";
  execFileSync("sh", ["-c", `find . -type f -exec touch -d yesterday {} + && ${commit} && git gc -q`], { cwd: repo });
  return repo;
}

async function measureJob(job, size, extraFlags) {
  const repo = createRepository(job.files(size));
  const steps = [...job.steps(size), { tool: "submit" }];
  const rows = generateArray(size, (index) =>
    JSON.stringify({ instance_id: `t${index}`, problem_statement: "Go.", repo_path: repo }),
  );
  writeFileSync(`${repo}.jsonl`, rows.join("\n"));
  const subcommand = job.isBatch
    ? ["run-batch", "--instances", `${repo}.jsonl`, "--workers", "8"]
    : ["run", "--issue", "Go."];

  const model = await serveModel(({ messages }) => steps[(messages.length - 2) / 2], { keepBodies: false });
  const flags = [
    "--model",
    "openai/scripted",
    "--api-base",
    model.url,
    "--max-steps",
    "0",
    "--cost-limit",
    "0",
    ...extraFlags,
  ];
  const command = [
    process.execPath,
    resolvePath("../dist/cli.js"),
    ...subcommand,
    ...flags,
    "--output-dir",
    `${repo}-out`,
  ];
  const { stdout } = await promisify(execFile)("python3", [resolvePath("race/measure.py"), "time", ...command], {
    cwd: repo,
  });
  await model.close();
  const { code, started, ended, cpu, maxRss } = JSON.parse(stdout);
  assert.deepEqual([code, model.requests.length], [0, steps.length * (job.isBatch ? size : 1)]);
  return [(ended - started) / 1000, cpu / 1000, maxRss];
}

const separatorIndex = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
const [names, extraFlags] = [process.argv.slice(2, separatorIndex), process.argv.slice(separatorIndex + 1)];
console.log("| Job | Size | Seconds | CPU seconds | Largest process, MB |\n| --- | ---: | ---: | ---: | ---: |");
for (const name of names.length > 0 ? names : Object.keys(JOBS)) {
  for (const size of [JOBS[name].baseSize, 10 * JOBS[name].baseSize]) {
    const [seconds, cpu, megabytes] = await measureJob(JOBS[name], size, extraFlags);
    console.log(`| ${name} | ${size} | ${seconds.toFixed(1)} | ${cpu.toFixed(1)} | ${megabytes.toFixed(0)} |`);
  }
}
