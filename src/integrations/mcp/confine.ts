import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Mistake } from "../../tools/tool.ts";
import { isWithin } from "../../util/paths.ts";

/** Resolves symlinks in `requestedPath`. Throws if it is outside `root` (a real path) or in a git directory. */
export function resolveWithinRoot(root: string, requestedPath: string): string {
  const path = resolveSymlinks(resolve(root, requestedPath));
  if (!path || !isWithin(path, root)) throw new Mistake(`${requestedPath} does not lead to a place inside ${root}.`);
  for (let ancestor = path; ancestor !== root; ancestor = dirname(ancestor)) {
    // Git executes hooks and commands from its config, which may also contain a token.
    if (isGitDirectory(ancestor))
      throw new Mistake(`${requestedPath} belongs to git itself. Use git commands for that.`);
  }
  return path;
}

/** Trailing segments need not exist. Returns undefined for a dangling symlink, which a write would follow. */
function resolveSymlinks(path: string): string | undefined {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync.native(path);
  } catch {
    return undefined;
  }
  const parent = resolveSymlinks(dirname(path));
  return parent && join(parent, basename(path));
}

/** A bare repository, or one that a `.git` file points to, may have any name. */
function isGitDirectory(path: string): boolean {
  return basename(path).toLowerCase() === ".git" || ["HEAD", "refs"].every((name) => existsSync(join(path, name)));
}
