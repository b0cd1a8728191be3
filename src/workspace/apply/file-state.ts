import { lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { MODE } from "../git-output.ts";

/** A file or symbolic link, with git's mode. */
export interface FileState {
  mode: string;
  content: Buffer;
}

/** Joins a directory and a path that is encoded as in `git-output.ts`. */
export function toHostPath(directory: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${directory}/`), Buffer.from(path, "latin1")]);
}

/** Lists the ancestors of a relative path, outermost first. */
export function listAncestors(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

/** Returns the ancestor of `path` that exists but is not a directory, if there is one. */
export function findBlockingAncestor(root: string, path: string): string | undefined {
  return listAncestors(path).find((ancestor) => getStats(toHostPath(root, ancestor))?.isDirectory() === false);
}

export function getStats(path: Buffer): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

/** Undefined unless `path` is a file or a symbolic link. */
export function readFileState(path: Buffer): FileState | undefined {
  const stats = getStats(path);
  if (stats?.isSymbolicLink()) return { mode: MODE.symlink, content: readlinkSync(path, "buffer") };
  if (!stats?.isFile()) return undefined;
  return { mode: stats.mode & 0o100 ? MODE.executable : MODE.file, content: readFileSync(path) };
}

export function isSameState(a: FileState | undefined, b: FileState | undefined): boolean {
  return a && b ? a.mode === b.mode && a.content.equals(b.content) : a === b;
}
