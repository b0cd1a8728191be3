import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../util/errors.ts";
import { REPORT_NAME } from "./grades.ts";
import { RUN_SUFFIX } from "./read.ts";

const MAX_ENTRIES = 500_000;
/** Hidden directories hold superseded runs, and SWE-agent's `attempt_N` duplicate the run's top-level .traj. */
const SKIPPED_DIRECTORY = /^(\..*|node_modules|attempt_\d+)$/;

/** Returns candidate files relative to `root`. Symlinks are not followed, so nothing outside `root` is served. */
export function scanDirectory(root: string): { runs: string[]; reports: string[] } {
  const runs: string[] = [];
  const reports: string[] = [];
  const directories = [""];
  let entryCount = 0;
  for (const directory of directories) {
    const entries = readEntries(join(root, directory));
    entryCount += entries.length;
    if (entryCount > MAX_ENTRIES) throw new UsageError(`${root} has over ${MAX_ENTRIES} files. Pass a subdirectory.`);
    const names = new Set(entries.map((entry) => entry.name));
    for (const entry of entries) {
      const { name } = entry;
      if (entry.isDirectory() && !SKIPPED_DIRECTORY.test(name)) directories.push(`${directory}${name}/`);
      if (!entry.isFile() || (name.endsWith(".traj") && names.has(name.replace(RUN_SUFFIX, ".jsonl")))) continue;
      if (RUN_SUFFIX.test(name)) runs.push(directory + name);
      else if (REPORT_NAME.test(name)) reports.push(directory + name);
    }
  }
  return { runs, reports };
}

/** Ignores errors: a directory can be deleted or become unreadable while a batch runs. */
function readEntries(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}
