// Times `tsugi mcp` from the official client, on the race's views, searches and edits. Build first.
//
//   node bench/mcp.js [REPOSITORY]
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { median } from "./median.js";
import { AGENTS } from "./race/agents.js";
import { installSympy } from "./race/install.js";
import { createWorkload } from "./race/workload.js";

const repo = mkdtempSync(join(tmpdir(), "tsugi-mcp-"));
process.on("exit", () => rmSync(repo, { recursive: true, force: true }));
execFileSync("git", ["clone", "--quiet", process.argv[2] ?? installSympy(), repo]);
const steps = createWorkload(repo).steps.filter(({ kind }) => kind !== "shell");

const times = {};
async function recordDuration(kind, operation) {
  const startTime = performance.now();
  const result = await operation();
  times[kind] = [...(times[kind] ?? []), performance.now() - startTime];
  return result;
}

const client = new Client({ name: "bench", version: "1" });
const args = [fileURLToPath(new URL("../dist/cli.js", import.meta.url)), "mcp", repo];
await recordDuration("start", () => client.connect(new StdioClientTransport({ command: process.execPath, args })));
for (const step of steps) {
  const { tool, args } = (AGENTS.windowed[step.kind] ?? AGENTS.windowed.edit)(step);
  const result = await recordDuration(step.kind, () => client.callTool({ name: tool, arguments: args }));
  assert(!result.isError, JSON.stringify(result));
}
await client.close();
for (const [kind, durations] of Object.entries(times)) console.log(`${kind}: ${median(durations).toFixed(1)} ms`);
