// Times the grader and the commands that read its results, through the built command. Linux only.
//
//   node bench/grader.js DATA
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createRunDirectory, makeLongRun, PATCH } from "../test/inspector/samples.js";

const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));
const dataDirectory = resolve(process.argv[2] ?? assert.fail("Usage: node bench/grader.js DATA"));
const tempDirectory = createRunDirectory({});
process.on("exit", tempDirectory.remove);

/** Prints the total CPU time and the peak process memory of `commands`. */
function measureCommands(job, ...commands) {
  const usages = commands.map((args) => {
    const command = [resolvePath("race/measure.py"), "time", process.execPath, resolvePath("../dist/cli.js"), ...args];
    const result = JSON.parse(execFileSync("python3", command, { cwd: tempDirectory.root }));
    assert.equal(result.code, 0, args.join(" "));
    return result;
  });
  const seconds = usages.reduce((sum, { cpu }) => sum + cpu, 0) / 1000;
  console.log(`| ${job} | ${seconds.toFixed(2)} | ${Math.max(...usages.map(({ maxRss }) => maxRss)).toFixed(0)} |`);
}

/** Writes a graded batch of `size` synthetic runs of 25 steps each. */
function makeBatch(name, size) {
  const ids = Array.from({ length: size }, (_, index) => `task-${index}`);
  for (const id of ids) {
    tempDirectory.write(`${name}/${id}/${id}.jsonl`, makeLongRun(id, 25));
    tempDirectory.write(`${name}/${id}/${id}.pred`, { instance_id: id, model_patch: PATCH });
    tempDirectory.write(`${name}/${id}/${id}.traj`, {});
  }
  tempDirectory.write(`${name}/results.json`, { submitted_ids: ids, resolved_ids: ids.slice(size / 2) });
}

console.log("| Job | CPU seconds | Largest process, MB |\n| --- | ---: | ---: |");
const getGradeArgs = (instances, ...flags) => [
  "grade",
  "--instances",
  join(dataDirectory, instances),
  "--output-dir",
  "out",
  ...flags,
];

execFileSync("tar", ["-xf", join(dataDirectory, "eval-logs.tar.gz"), "--one-top-level=logs"], {
  cwd: tempDirectory.root,
});
const logDirectories = readdirSync(join(tempDirectory.root, "logs")).map((name) => join("logs", name));
const logCommands = logDirectories.map((directory) => getGradeArgs("swe-bench/lite-test.parquet", "--logs", directory));
measureCommands(`grade --logs: 184 logs, in ${logDirectories.length} commands`, ...logCommands);

const goldCommand = getGradeArgs("humanevalfix/python.jsonl", "--predictions", "gold", "--slice", "20");
measureCommands("grade: 20 HumanEvalFix tasks in Python", goldCommand);
measureCommands("The same again", goldCommand);

for (const size of [500, 5000]) {
  const name = `batch-${size}`;
  makeBatch(name, size);
  measureCommands(`compare-runs: two batches of ${size}`, ["compare-runs", name, name]);
  measureCommands(`merge-preds: ${size}`, ["merge-preds", name]);
}
