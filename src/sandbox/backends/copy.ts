import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { getErrorMessage } from "../../util/errors.ts";
import { dropNestedPaths, isWithin } from "../../util/paths.ts";
import { runOnHost } from "../process.ts";

/** Preserves modes, timestamps and links, and uses reflinks where the file system supports them. */
const COPY_COMMAND = process.platform === "darwin" ? "cp -Rpc" : "cp -a --no-preserve=ownership --reflink=auto";
const COPY_ENTRIES = `cd "$1" && exec xargs -0 sh -c 'exec ${COPY_COMMAND} -- "$@" "$0"' "$2"`;

/** Copies each of `directories` to `prefix` plus its host path, without the `omitted` paths. */
export async function copyDirectories(directories: string[], omitted: string[], prefix: string, signal: AbortSignal) {
  for (const directory of dropNestedPaths(directories)) await copyDirectory(directory, omitted, prefix, signal);
}

/** `cp` cannot exclude paths, so this recurses into each ancestor of an omitted path and copies the other entries. */
async function copyDirectory(directory: string, omitted: string[], prefix: string, signal: AbortSignal): Promise<void> {
  const omittedHere = omitted.filter((path) => isWithin(path, directory));
  const skippedNames = new Set(omittedHere.map((path) => path.slice(directory.length + 1).split("/", 1)[0] as string));
  const names = readdirSync(directory, "buffer").filter((name) => !skippedNames.has(name.toString()));
  mkdirSync(prefix + directory, { recursive: true });

  for (const child of Array.from(skippedNames, (name) => join(directory, name))) {
    if (!omittedHere.includes(child)) await copyDirectory(child, omittedHere, prefix, signal);
  }
  if (names.length > 0) {
    const input = Readable.from(names.flatMap((name) => [name, Buffer.of(0)]));
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: "C" };
    const command = ["sh", "-c", COPY_ENTRIES, "sh", directory, prefix + directory];
    await runOnHost(command, signal, { input, env }).catch((error) => {
      // Editors and file watchers may delete their temporary files during the copy. Packages may be unreadable.
      const lines = getErrorMessage(error).split("\n");
      if (!lines.every((line) => /: (No such file or directory|Permission denied)$/.test(line))) throw error;
    });
  }
  copyAttributes(directory, prefix + directory);
}

export function copyAttributes(source: string, target: string): void {
  const { mode, atimeMs, mtimeMs } = statSync(source);
  chmodSync(target, mode | 0o700);
  utimesSync(target, atimeMs / 1000, mtimeMs / 1000);
}

/**
 * Hard-links a git object directory to `target`, or copies it if that is on another file system, so that `git gc` in
 * the checkout cannot remove an object. The sandbox must get `target` read-only, since it shares the user's files.
 */
export async function pinObjects(objects: string, target: string, signal: AbortSignal): Promise<void> {
  mkdirSync(dirname(target), { recursive: true });
  await runOnHost(["cp", "-Rl", `${objects}/.`, target], signal).catch(() => {
    rmSync(target, { recursive: true, force: true });
    return runOnHost([...COPY_COMMAND.split(" "), `${objects}/.`, target], signal);
  });
}

/** Makes the empty git object directory `objects` read from `alternate`. */
export function writeAlternates(objects: string, alternate: string): void {
  for (const name of ["info", "pack"]) mkdirSync(join(objects, name), { recursive: true });
  writeFileSync(join(objects, "info/alternates"), `${alternate}\n`);
}

/** False for an object directory with alternates of its own, whose relative paths would break at another path. */
export function canPinObjects(objects: string): boolean {
  return existsSync(objects) && !existsSync(join(objects, "info/alternates"));
}
