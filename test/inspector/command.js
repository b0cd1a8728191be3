// Runs the built CLI. The benchmarks import this module, so it must not depend on vitest.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const INSPECTOR_ARGS = [fileURLToPath(new URL("../../dist/cli.js", import.meta.url)), "inspector"];

/** `stop` resolves with the exit code. */
export async function startInspector(path) {
  const child = spawn(process.execPath, [...INSPECTOR_ARGS, path], { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close").then(([code]) => code);
  const stop = () => {
    child.kill("SIGINT");
    return closed;
  };
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), closed.then(() => [])]);
  if (!line) throw new Error("The inspector did not start.");
  return { url: line.match(/http:\S+$/)[0], stop };
}

export function exportInspector(directory) {
  const file = join(directory, "runs.html");
  execFileSync(process.execPath, [...INSPECTOR_ARGS, directory, "--export", file]);
  return file;
}
