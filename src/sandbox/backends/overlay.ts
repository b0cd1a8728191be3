import { lstatSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { tryCall } from "../../util/errors.ts";
import { copyAttributes } from "./copy.ts";

/** Returns bubblewrap's arguments for a copy-on-write mount of `directory` that stores its writes in `storage`. */
export function createOverlayMount(directory: string, storage: string): string[] {
  const [upper, work] = [join(storage, "upper"), join(storage, "work")];
  for (const path of [upper, work]) mkdirSync(path, { recursive: true });
  // The mount's root shows the upper directory's attributes.
  copyAttributes(directory, upper);
  return ["--overlay-src", directory, "--overlay", upper, work, directory];
}

/** An overlay keeps each file's owner, and the sandbox may not write a file of another user or group. */
export function isWritableThroughOverlay(directory: string): boolean {
  const { uid, gid } = statSync(directory);
  return uid === process.getuid?.() && gid === process.getgid?.();
}

/** Lists the paths in the upper layer and their lower-layer siblings, which an opaque (recreated) directory hides. */
export function listOverlayChanges(directory: string, storage: string): string[] {
  const listNames = (path: string) => (isDirectory(path) ? readdirSync(path) : []);
  const visit = (lower: string, upper: string): string[] => {
    const written = listNames(upper);
    const names = new Set([...written, ...listNames(lower)]);
    const subdirectories = written.filter((name) => isDirectory(join(upper, name)));
    return [
      ...Array.from(names, (name) => join(lower, name)),
      ...subdirectories.flatMap((name) => visit(join(lower, name), join(upper, name))),
    ];
  };
  return visit(directory, join(storage, "upper"));
}

const isDirectory = (path: string) => tryCall(() => lstatSync(path).isDirectory());
