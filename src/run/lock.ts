import { spawnSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { PRIVATE_FILE_MODE } from "../util/files.ts";

/** From macOS's `<sys/fcntl.h>`: `open` also takes an exclusive flock(2) lock. Node has no constant for it. */
const O_EXLOCK = 0x20;

/**
 * Takes an exclusive flock(2) lock on `directory/.lock` and returns the function that releases it. The kernel holds it
 * while the process is stopped or busy and releases it on any exit, which a heartbeat or a process id cannot match.
 * The file is never removed, since two processes could then lock different inodes.
 */
export function lockDirectory(directory: string, conflictMessage: string): () => void {
  let descriptor: number | undefined;
  try {
    descriptor = (process.platform === "darwin" ? openWithExlock : openWithFlock)(join(directory, ".lock"));
  } catch (error) {
    throw new UsageError(`Cannot lock the output directory ${directory}: ${getErrorMessage(error)}`);
  }
  if (descriptor === undefined) throw new UsageError(conflictMessage);
  return () => closeSync(descriptor);
}

// Both return undefined if the lock is held.

function openWithExlock(path: string): number | undefined {
  try {
    return openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK, PRIVATE_FILE_MODE);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EAGAIN") return undefined;
    throw error;
  }
}

/** The lock belongs to the open file description, so it outlasts the flock(1) process that takes it. */
function openWithFlock(path: string): number | undefined {
  const descriptor = openSync(path, "a+", PRIVATE_FILE_MODE);
  const { status, signal, stderr, error } = spawnSync("flock", ["-n", "3"], {
    stdio: ["ignore", "ignore", "pipe", descriptor],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    encoding: "utf8",
  });
  if (status === 0) return descriptor;
  closeSync(descriptor);
  if (status === 1 && !stderr) return undefined;
  if (error) throw new Error(`flock, from util-linux or BusyBox, could not be started: ${error.message}`);
  throw new Error(stderr.trim() || `flock ended with ${signal ?? status}`);
}
