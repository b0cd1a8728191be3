import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runGitSync } from "../../util/git.ts";
import { isCachePath } from "../generated-files.ts";
import { isRegularFile } from "../git-output.ts";
import {
  type FileState,
  findBlockingAncestor,
  getStats,
  isSameState,
  readFileState,
  toHostPath,
} from "./file-state.ts";
import type { PatchedFile } from "./patched-files.ts";
import type { Write } from "./transaction.ts";

/** Compares each patched file with the user's current one. Returns the writes, deletions first, and the conflicts. */
export function planWrites(
  workDirectory: string,
  root: string,
  files: PatchedFile[],
): { writes: Write[]; conflicts: string[] } {
  const [writes, conflicts]: [Write[], string[]] = [[], []];
  const deleted = new Set(files.filter(({ result }) => !result).map(({ path }) => path));
  const deletedByFoldedName = new Map(Array.from(deleted, (path) => [path.toLowerCase(), path]));
  const getInode = (path: string) => !findBlockingAncestor(root, path) && getStats(toHostPath(root, path))?.ino;

  /** Whether the directory has nothing left after the deletions but caches, which can be generated again. */
  function isDisposable(path: string): boolean {
    if (deleted.has(path) || isCachePath(path)) return true;
    const hostPath = toHostPath(root, path);
    const isDirectory = getStats(hostPath)?.isDirectory() ?? false;
    return isDirectory && readdirSync(hostPath, "latin1").every((name) => isDisposable(`${path}/${name}`));
  }

  /** Undefined for a conflict. */
  function planWrite({ path, base, result }: PatchedFile): Write | undefined {
    const blocker = findBlockingAncestor(root, path);
    if (blocker) return !result || deleted.has(blocker) ? { path, next: result } : undefined;
    // On a case-insensitive file system, the new name of a renamed file resolves to the old file.
    const oldName = result && deletedByFoldedName.get(path.toLowerCase());
    if (oldName && getInode(oldName) === getInode(path)) return { path, next: result };

    const current = readFileState(toHostPath(root, path));
    if (!current && getStats(toHostPath(root, path))) {
      if (!result) return { path };
      return !base && isDisposable(path) ? { path, next: result, replacesDirectory: true } : undefined;
    }
    if (isSameState(current, base) || isSameState(current, result)) return { path, current, next: result };
    const merged = base && current && result && mergeFiles(workDirectory, base, current, result);
    return merged && { path, current, next: merged };
  }

  for (const file of files.toSorted((a, b) => Number(!b.result) - Number(!a.result))) {
    const write = planWrite(file);
    if (!write) conflicts.push(file.path);
    else if (!isSameState(write.current, write.next)) writes.push(write);
  }
  return { writes, conflicts };
}

/** A three-way merge of mode and content. Undefined if the two sides conflict. */
function mergeFiles(
  workDirectory: string,
  base: FileState,
  current: FileState,
  result: FileState,
): FileState | undefined {
  if (![base, current, result].every(isRegularFile)) return undefined;
  const mode = result.mode === base.mode ? current.mode : result.mode;
  if (current.content.equals(base.content)) return { mode, content: result.content };
  if (result.content.equals(base.content)) return { mode, content: current.content };

  const sides = Object.entries({ current, base, result });
  for (const [name, { content }] of sides) writeFileSync(join(workDirectory, name), content);
  const { status, stdout } = runGitSync(workDirectory, [
    "--git-dir=.",
    "merge-file",
    "--stdout",
    ...sides.map(([name]) => name),
  ]);
  return status === 0 ? { mode, content: stdout } : undefined;
}
