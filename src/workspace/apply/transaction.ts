import {
  chmodSync,
  chownSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, posix } from "node:path";
import { getErrorMessage } from "../../util/errors.ts";
import { describeFileError } from "../../util/files.ts";
import { decodePath, isRegularFile, MODE } from "../git-output.ts";
import {
  type FileState,
  findBlockingAncestor,
  getStats,
  isSameState,
  listAncestors,
  readFileState,
  toHostPath,
} from "./file-state.ts";

/** Replaces `current` with `next`. Either is undefined where no file exists. */
export interface Write {
  path: string;
  current?: FileState;
  next?: FileState;
  replacesDirectory?: boolean;
}

/** A write failed, and so did restoring the files. The message says where their contents are. */
export class RollbackError extends Error {
  override name = "RollbackError";
}

/**
 * Makes every write or none. All new content is staged first. Files are then swapped by renaming, which needs no disk
 * space, and the old ones are deleted only after the last swap.
 */
export function writeAll(root: string, writes: Write[]): void {
  if (writes.length === 0) return;
  const stagingDirectory = mkdtempSync(join(root, ".tsugi-apply-"));
  const getStagingPath = (kind: string, index: number, { path }: Write) =>
    toHostPath(stagingDirectory, `${kind}-${index}-${posix.basename(path).slice(-200)}`);
  const undoSteps: (() => void)[] = [];
  const moveWithUndo = (from: Buffer, to: Buffer) => {
    renameSync(from, to);
    undoSteps.push(() => renameSync(to, from));
  };

  function swapFile(write: Write, index: number): void {
    const [target, backup] = [toHostPath(root, write.path), getStagingPath("old", index, write)];
    if (findBlockingAncestor(root, write.path)) throw new Error("a parent directory was replaced concurrently");
    if (getStats(target)) moveWithUndo(target, backup);
    const isUnexpectedDirectory = getStats(backup)?.isDirectory() && !write.replacesDirectory;
    if (isUnexpectedDirectory || !isSameState(readFileState(backup), write.current))
      throw new Error("it was modified concurrently");
    if (!write.next) return;
    for (const directory of listAncestors(write.path).map((ancestor) => toHostPath(root, ancestor))) {
      if (getStats(directory)) continue;
      mkdirSync(directory);
      undoSteps.push(() => rmdirSync(directory));
    }
    moveWithUndo(getStagingPath("new", index, write), target);
  }

  function forEachWrite(action: (write: Write, index: number) => void): void {
    for (const [index, write] of writes.entries()) {
      try {
        action(write, index);
      } catch (error) {
        throw new Error(`Cannot write ${decodePath(write.path)}: ${describeFileError(error)}.`);
      }
    }
  }

  try {
    forEachWrite((write, index) => stageFile(getStagingPath("new", index, write), root, write));
    forEachWrite(swapFile);
  } catch (error) {
    const failures = undoSteps.toReversed().filter((undo) => !tryAction(undo));
    if (failures.length > 0) {
      throw new RollbackError(
        `${getErrorMessage(error)} Some files could not be restored; their contents are in ${stagingDirectory}.`,
      );
    }
    tryAction(() => rmSync(stagingDirectory, { recursive: true }));
    throw error;
  }
  tryAction(() => rmSync(stagingDirectory, { recursive: true }));
  for (const { path } of writes.filter(({ next }) => !next)) removeEmptyAncestors(root, path);
}

/** The new file keeps the permissions and, where that is allowed, the owner of the one that it replaces. */
function stageFile(staged: Buffer, root: string, { path, current, next }: Write): void {
  if (next?.mode === MODE.symlink) symlinkSync(next.content, staged);
  if (!next || !isRegularFile(next)) return;
  const isExecutable = next.mode === MODE.executable;
  writeFileSync(staged, next.content, { mode: isExecutable ? 0o777 : 0o666, flush: true });
  const stats = current && isRegularFile(current) && getStats(toHostPath(root, path));
  if (!stats) return;
  if (!tryAction(() => chownSync(staged, stats.uid, stats.gid))) tryAction(() => chownSync(staged, -1, stats.gid));
  const changedMode = isExecutable ? stats.mode | ((stats.mode & 0o444) >> 2) : stats.mode & ~0o111;
  chmodSync(staged, current.mode === next.mode ? stats.mode : changedMode);
}

function removeEmptyAncestors(root: string, path: string): void {
  for (const directory of listAncestors(path)
    .toReversed()
    .map((ancestor) => toHostPath(root, ancestor))) {
    if (directory.toString() === process.cwd() || !tryAction(() => rmdirSync(directory))) return;
  }
}

function tryAction(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
