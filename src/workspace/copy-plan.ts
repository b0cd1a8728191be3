import { accessSync, constants, type Dirent, existsSync, lstatSync, readdirSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { runGitSync } from "../util/git.ts";
import { type Checkout, isIgnoredPath } from "./checkout.ts";
import { MARKER_FILES } from "./generated-files.ts";
import { isCredentialPath } from "./mask.ts";

/** An ignored directory with more entries or bytes may be mounted instead of copied. */
const LARGE_DIRECTORY = { entryCount: 2000, byteCount: 256 * 1024 * 1024 };
const PACKAGE_DIRECTORIES = ["node_modules", "site-packages"];

export interface CredentialFile {
  path: string;
  /** The root of the innermost repository that holds it. */
  repository: string;
}

/** The result of one walk of the user's checkout. Paths are absolute. */
export interface CopyPlan {
  /** Sockets, FIFOs and unreadable paths. */
  skippedPaths: string[];
  largeDirectories: string[];
  /** The `largeDirectories` in which git ignores any new file. In the others, only the current files are ignored. */
  ignoredDirectories: string[];
  /** Those of the checkout, its submodules and its nested repositories. */
  gitDirectories: string[];
  credentialFiles: CredentialFile[];
  /** The directories that hold a `uv.lock`. */
  uvProjects: string[];
}

interface RepositoryScope {
  repository: string;
  ignoredPaths: Set<string>;
}

export function planCopy({ root, commonDirectory }: Checkout): CopyPlan {
  const plan: CopyPlan = {
    skippedPaths: [],
    largeDirectories: [],
    ignoredDirectories: [],
    gitDirectories: [],
    credentialFiles: [],
    uvProjects: [],
  };

  function addGitDirectory(directory: string): void {
    const isGitDirectory = existsSync(join(directory, "HEAD"));
    if (isGitDirectory) plan.gitDirectories.push(directory);
    if (isGitDirectory && isLargeDirectory(join(directory, "lfs"))) plan.largeDirectories.push(join(directory, "lfs"));
    // A submodule's name may contain slashes.
    const parent = isGitDirectory ? join(directory, "modules") : directory;
    for (const entry of listEntries(parent)) if (entry.isDirectory()) addGitDirectory(join(parent, entry.name));
  }

  function visitDirectory(directory: string, parentScope: RepositoryScope, isInIgnored: boolean): void {
    const entries = listEntries(directory);
    const hasEntry = (name: string) => entries.some((entry) => entry.name === name);
    const scope = hasEntry(".git") && !isInIgnored ? createScope(directory) : parentScope;
    // Installed packages hold none of the user's secrets, only test keys that their code needs.
    const isInstalled =
      PACKAGE_DIRECTORIES.includes(basename(directory)) ||
      (isInIgnored && [...MARKER_FILES, "conda-meta"].some(hasEntry));
    if (hasEntry("uv.lock") && !isInIgnored) plan.uvProjects.push(directory);

    for (const entry of entries) {
      const path = `${directory}/${entry.name}`;
      if (!isCopyable(path, entry)) plan.skippedPaths.push(path);
      else if (!entry.isDirectory()) {
        if (isCredentialPath(path.slice(root.length + 1)))
          plan.credentialFiles.push({ path, repository: scope.repository });
      } else if (entry.name === ".git") {
        if (path !== commonDirectory) addGitDirectory(path);
      } else {
        const isIgnored = !isInIgnored && scope.ignoredPaths.has(`${relative(scope.repository, path)}/`);
        if (isIgnored && isLargeDirectory(path)) {
          plan.largeDirectories.push(path);
          if (isIgnoredPath(scope.repository, `${path}/new-file`)) plan.ignoredDirectories.push(path);
        }
        if (!isInstalled) visitDirectory(path, scope, isInIgnored || isIgnored);
      }
    }
  }

  addGitDirectory(commonDirectory);
  visitDirectory(root, { repository: root, ignoredPaths: new Set() }, false);
  return plan;
}

function createScope(repository: string): RepositoryScope {
  const ignoredFlags = ["--others", "--ignored", "--directory", "--exclude-standard"];
  const { stdout } = runGitSync(repository, ["--git-dir=.git", "--work-tree=.", "ls-files", "-z", ...ignoredFlags]);
  return { repository, ignoredPaths: new Set(stdout.toString().split("\0")) };
}

/** Empty if the directory does not exist or is unreadable. */
function listEntries(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

function isCopyable(path: string, entry: Dirent): boolean {
  if (entry.isSymbolicLink()) return true;
  try {
    accessSync(path, entry.isDirectory() ? constants.R_OK | constants.X_OK : constants.R_OK);
    return entry.isDirectory() || entry.isFile();
  } catch (error) {
    // A name that is not UTF-8 is not found under its decoded form, but `cp` and `tar` read it.
    return (error as NodeJS.ErrnoException).code === "ENOENT";
  }
}

function isLargeDirectory(directory: string): boolean {
  let [entryCount, byteCount] = [0, 0];
  const queue = [directory];
  for (const parent of queue) {
    for (const entry of listEntries(parent)) {
      const path = `${parent}/${entry.name}`;
      if (entry.isDirectory()) queue.push(path);
      else if (existsSync(path)) byteCount += lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
      if (++entryCount > LARGE_DIRECTORY.entryCount || byteCount > LARGE_DIRECTORY.byteCount) return true;
    }
  }
  return false;
}
