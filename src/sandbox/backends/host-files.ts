import { type Dirent, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { tryCall } from "../../util/errors.ts";

// Reads of host files that may be missing, unreadable or removed concurrently. None of them throws.

const MAX_FILE_BYTES = 8 * 1024 * 1024;

export function listEntries(directory: string): Dirent[] {
  // The stat avoids the cost of an exception in the common case of a missing directory.
  if (!tryStat(directory)?.isDirectory()) return [];
  return tryCall(() => readdirSync(directory, { withFileTypes: true })) ?? [];
}

/** Undefined unless `path` is a readable regular file of at most `MAX_FILE_BYTES`. */
export function readSmallFile(path: string, encoding: BufferEncoding = "utf8"): string | undefined {
  const stat = tryStat(path);
  return stat?.isFile() && stat.size <= MAX_FILE_BYTES ? tryCall(() => readFileSync(path, encoding)) : undefined;
}

/** Returns `path` unchanged if it cannot be resolved. */
export const resolveRealPath = (path: string): string => tryCall(() => realpathSync.native(path)) ?? path;

const tryStat = (path: string) => tryCall(() => statSync(path, { throwIfNoEntry: false }));
