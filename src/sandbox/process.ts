import { spawn } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Readable } from "node:stream";
import { tryCall } from "../util/errors.ts";
import { type ProcessOptions, runProcess } from "../util/process.ts";
import { type BashStream, EXIT_TIMEOUT_MS, SandboxError } from "./backend.ts";

const MAX_STDERR_LENGTH = 2000;

/** Returns a getter for the last `MAX_STDERR_LENGTH` characters of `stderr`, trimmed. */
export function captureStderr(stderr: Readable): () => string {
  let tail = "";
  stderr.on("data", (chunk) => {
    tail = (tail + Buffer.from(chunk)).slice(-MAX_STDERR_LENGTH);
  });
  return () => tail.trim();
}

/** Spawns a host command that starts bash, directly or through an engine's client. */
export function spawnBash([program = "", ...args]: string[], env?: NodeJS.ProcessEnv): BashStream & { pid?: number } {
  // A new session keeps Ctrl-C from reaching the child, so that the patch can still be collected.
  const child = spawn(program, args, { env, cwd: "/", detached: true });
  const getStderr = captureStderr(child.stderr);
  const closed = new Promise<string>((resolve) => {
    const resolveWithReason = () =>
      resolve(getStderr() || `${program} ended with ${child.signalCode ?? child.exitCode}`);
    child.on("error", (error) => resolve(error.message));
    child.on("close", resolveWithReason);
    // An orphaned descendant may hold the pipes open.
    child.on("exit", () => setTimeout(resolveWithReason, 200).unref());
  });

  async function close(): Promise<void> {
    // The supervisor cleans up and exits on EOF.
    child.stdin.end();
    const killTimer = setTimeout(() => child.kill("SIGKILL"), EXIT_TIMEOUT_MS);
    await closed;
    clearTimeout(killTimer);
    child.stdout.destroy();
    child.stderr.destroy();
  }

  return { stdin: child.stdin, stdout: child.stdout, closed, close, pid: child.pid };
}

/** `runProcess` in the root directory. Returns the trimmed stdout, and fails with a `SandboxError`. */
export async function runOnHost(command: string[], signal?: AbortSignal, options?: ProcessOptions): Promise<string> {
  const createError = (failure: string) => new SandboxError(`${command[0]} ${failure}`);
  return (await runProcess(command, { ...options, signal, cwd: "/" }, createError)).trim();
}

export function findProgram(name: string): string | undefined {
  const directories = (process.env.PATH ?? "").split(delimiter).filter((directory) => isAbsolute(directory));
  return directories.map((directory) => join(directory, name)).find(isExecutable);
}

const isExecutable = (path: string) => tryCall(() => accessSync(path, constants.X_OK) === undefined);
