// Measures the latency of `tsugi hook`, against an empty Node program. Build first.
//   node bench/hook-start.js
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const RUNS = 15;

/** Prints the minimum, which is the sample least affected by other load. */
function printLatency(label, args, input) {
  const times = Array.from({ length: RUNS }, () => {
    const started = performance.now();
    execFileSync(process.execPath, args, { input });
    return performance.now() - started;
  });
  console.log(`${label.padEnd(12)} ${Math.min(...times).toFixed(0)} ms`);
}

printLatency("node alone", ["--input-type=module", "--eval", "0"]);
for (const extension of ["txt", "json", "ts", "py"]) {
  const tool_input = { file_path: `new.${extension}`, content: "[1]\n" };
  const event = { hook_event_name: "PreToolUse", session_id: "bench", cwd: "/", tool_name: "Write", tool_input };
  printLatency(`.${extension}`, [CLI, "hook"], JSON.stringify(event));
}
