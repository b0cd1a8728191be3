// Times the edit guard and the outline on real files, each in a process that has loaded no parser.
//   node bench/lint-speed.js FILE...
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { bundleWorker } from "./bundle-worker.js";
import { median } from "./median.js";

const RUNS = 5;

const worker = await bundleWorker("./workers/lint-speed.js");
const table = {};
for (const path of process.argv.slice(2)) {
  const row = { lines: readFileSync(path, "utf8").split("\n").length };
  for (const mode of ["outline", "cold", "warmed"]) {
    const runWorker = () => JSON.parse(execFileSync(process.execPath, [worker, path, mode]));
    const runs = Array.from({ length: RUNS }, runWorker);
    for (const name of Object.keys(runs[0])) row[name] = Number(median(runs.map((run) => run[name])).toFixed(1));
  }
  table[basename(path)] = row;
}
console.log(`Wall milliseconds, median of ${RUNS} processes`);
console.table(table);
