import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { tryCall } from "../../util/errors.ts";
import { describeFileError } from "../../util/files.ts";
import { SandboxError } from "../backend.ts";
import { getOwnerId, OWNER_LABEL } from "../owner.ts";

// Shared by the backends that run on the host.

/** The path of the packaged ripgrep binary. Undefined on an unsupported platform. */
export function findBundledRipgrep(): string | undefined {
  const binary = `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`;
  return tryCall(() => createRequire(createRequire(import.meta.url).resolve("@vscode/ripgrep")).resolve(binary));
}

export function ensureDirectory(path: string): string {
  mkdirSync(path, { recursive: true });
  return path;
}

/**
 * Removes the directory `$1`. Overlays and some package managers leave directories that their owner may not enter. Only
 * directories are made accessible, since a file may be a hard link to one of the user's.
 */
export const REMOVE_TREE = 'rm -rf "$1" || { find "$1" -type d ! -perm -700 -exec chmod u+rwx {} ";"; rm -rf "$1"; }';
const REMOVE_ON_EOF = `read -r _; for try in 1 2 3; do ${REMOVE_TREE} && exit; sleep 1; done`;

/** Creates `STEM-N` with the lowest unused N. */
function createNumberedDirectory(stem: string, index = 1): string {
  try {
    mkdirSync(`${stem}-${index}`, { mode: 0o700 });
    return `${stem}-${index}`;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return createNumberedDirectory(stem, index + 1);
    throw error;
  }
}

/**
 * Creates a temporary directory that a separate process removes, even if this one is killed. With a `name`, consecutive
 * runs get the same path.
 */
export function createTempDirectory(name?: string): { path: string; remove(): Promise<void> } {
  const stem = join(tmpdir(), "tsugi-");
  const path = realpathSync(name ? createNumberedDirectory(stem + name) : mkdtempSync(stem));
  const cleanupProcess = spawn("/bin/sh", ["-c", REMOVE_ON_EOF, "sh", path], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const removed = once(cleanupProcess, "exit").catch(() => {});
  try {
    writeFileSync(join(path, OWNER_LABEL), getOwnerId());
  } catch (error) {
    cleanupProcess.stdin.end();
    throw new SandboxError(`Cannot write to ${tmpdir()}: ${describeFileError(error)}`);
  }
  async function remove(): Promise<void> {
    cleanupProcess.stdin.end();
    await removed;
  }
  return { path, remove };
}

/** Calls `build` with a temporary directory, which is removed by the result's `dispose`, or at once if `build` fails. */
export async function withTempDirectory<T>(build: (path: string) => Promise<T>, name?: string) {
  const { path, remove } = createTempDirectory(name);
  try {
    return { ...(await build(path)), dispose: remove };
  } catch (error) {
    await remove();
    throw error;
  }
}
