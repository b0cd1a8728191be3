import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Returns [instance id, parsed JSON] for each file in the trajectory `archive`. */
export function loadRecordedRuns(dataDirectory, archive) {
  const directory = mkdtempSync(join(tmpdir(), "recorded-runs-"));
  try {
    execFileSync("tar", ["-xzf", join(dataDirectory, `trajectories/${archive}.tar.gz`), "-C", directory]);
    const readEntry = (name) => [name.replace(/\.traj.*/, ""), JSON.parse(readFileSync(join(directory, name), "utf8"))];
    return readdirSync(directory).sort().map(readEntry);
  } finally {
    rmSync(directory, { recursive: true });
  }
}
