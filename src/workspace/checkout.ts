import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { UsageError } from "../util/errors.ts";
import { isFile } from "../util/files.ts";
import { runGitSync } from "../util/git.ts";
import { isWithin } from "../util/paths.ts";

/** The user's repository on the host. A run only reads it. */
export interface Checkout {
  root: string;
  /** These differ from `ROOT/.git` in a linked worktree or a submodule. */
  gitDirectory: string;
  commonDirectory: string;
  /** The directories to copy into a sandbox, `root` first. */
  directories: string[];
}

/**
 * Returns the top of the git repository that contains `directory`, if there is one. A repository that contains the home
 * directory, as one for dotfiles does, or that ignores `directory`, is not the project's.
 */
export function findRepositoryRoot(directory: string): string | undefined {
  let root = directory;
  while (!existsSync(join(root, ".git"))) {
    if (dirname(root) === root) return undefined;
    root = dirname(root);
  }
  if (root === directory) return root;
  return containsHome(root) || isIgnoredPath(root, directory) ? undefined : root;
}

export function isIgnoredPath(root: string, path: string): boolean {
  return runGitSync(root, ["--git-dir=.git", "check-ignore", "-q", `./${relative(root, path)}`]).status === 0;
}

function containsHome(directory: string): boolean {
  return existsSync(homedir()) && isWithin(realpathSync(homedir()), realpathSync(directory));
}

/** Returns the root of the checkout that contains `path`, through the symbolic links that `path` or `$PWD` has. */
export function findLogicalRoot(path: string): string {
  const { root } = findCheckout(path);
  const { PWD = "/" } = process.env;
  const candidates = [resolve(path), resolve(PWD, relative(process.cwd(), path))];
  const roots = candidates.map((candidate) => resolve(candidate, relative(realpathSync(path), root)));
  return roots.find((alias) => alias !== root && existsSync(alias) && realpathSync(alias) === root) ?? root;
}

/** Returns the checked-out branch, or undefined if HEAD is detached or there is no repository. */
export function readBranch({ root }: Checkout): string | undefined {
  return (
    runGitSync(root, ["--git-dir=.git", "symbolic-ref", "--quiet", "--short", "HEAD"]).stdout.toString().trim() ||
    undefined
  );
}

export function findCheckout(path: string): Checkout {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new UsageError(`${path} is not a directory.`);
  const root = findRepositoryRoot(realpathSync(path)) ?? realpathSync(path);
  if (containsHome(root)) {
    throw new UsageError(
      `${root} holds your home directory, which the agent must not read. Pass a project's directory as --repo, or set HOME to a directory outside it.`,
    );
  }
  const dotGit = join(root, ".git");
  const [gitDirectory = dotGit] = readGitPointers(dotGit, root, "HEAD");
  if (isFile(gitDirectory)) throw new UsageError(`${dotGit} names no git directory. Was its repository moved?`);
  const [commonDirectory = gitDirectory] = readGitPointers(join(gitDirectory, "commondir"), gitDirectory, "HEAD");
  const objectDirectories = new Set([join(commonDirectory, "objects")]);
  // An alternate may have alternates too.
  for (const objects of objectDirectories) {
    for (const path of readGitPointers(join(objects, "info/alternates"), objects, "pack")) objectDirectories.add(path);
  }
  const externalDirectories = [commonDirectory, ...[...objectDirectories].slice(1)];
  const directories = [root, ...externalDirectories.filter((directory) => !isWithin(directory, root))];
  return { root, gitDirectory, commonDirectory, directories };
}

/** Returns the directories that `file` names. It may be untrusted, so each must contain `markerName`. */
function readGitPointers(file: string, base: string, markerName: string): string[] {
  if (!isFile(file)) return [];
  const lines = readFileSync(file, "utf8").match(/[^\r\n]+/g) ?? [];
  const paths = lines.map((line) => resolve(base, line.replace(/^gitdir: /, "")));
  return paths.filter((path) => existsSync(join(path, markerName))).map((path) => realpathSync(path));
}
