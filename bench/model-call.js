// Measures the model client's CPU time, bundled as it ships, against the loopback endpoint in another process.
//   node bench/model-call.js

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { serveModel } from "../test/support/loopback-model.js";
import { bundleWorker } from "./bundle-worker.js";
import { median } from "./median.js";

const RUNS = 5;

const worker = await bundleWorker("./workers/model-call.js", { packages: "bundle" });
const server = await serveModel([{ tool: "bash", args: { command: "ls" } }], { keepBodies: false });
const runs = [];
while (runs.length < RUNS) {
  const { stdout } = await promisify(execFile)(process.execPath, [worker, server.url]);
  runs.push(JSON.parse(stdout));
}
await server.close();
for (const label of Object.keys(runs[0])) {
  console.log(`${label}: ${median(runs.map((run) => run[label])).toFixed(2)} ms of CPU`);
}
