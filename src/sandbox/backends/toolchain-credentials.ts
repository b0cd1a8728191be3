import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { memoize } from "../../util/memoize.ts";
import { isWithin } from "../../util/paths.ts";
import { listEntries, readSmallFile, resolveRealPath } from "./host-files.ts";
import { buildPatternTree, type DirectoryLister, visitMatches } from "./path-patterns.ts";
import { listPathDirectories } from "./toolchains.ts";

// Finds credentials in the host directories that a sandbox can read. It checks known locations and walks no tree.

export interface MaskedFile {
  path: string;
  /** The file without its credentials. */
  content: Buffer;
}

type Sanitizer = (text: string, path: string) => string;

/** Installation prefixes inside version managers, relative to the manager's directory. */
const NESTED_PREFIXES = [
  "versions|envs|venvs/*",
  "versions/*/envs/*",
  "versions/node/*",
  "installs/*/*",
  "node-versions/*/installation",
  "tools/image/node/*",
  "maven|gradle/*",
];
const GIT_FILES = "config|FETCH_HEAD";

/** Relative to an installation prefix, of which `/` is one. */
const PREFIX_RULES: [pattern: string, sanitize: Sanitizer][] = [
  [".env|.env.*|.envrc|.netrc|.pgpass|.git-credentials|.rbenv-vars|vars", () => ""],
  ["etc/environment|netrc", () => ""],
  ["etc/apt/auth.conf", () => ""],
  ["etc/apt/auth.conf.d/*", () => ""],
  ["etc/environment.d/*", () => ""],
  ["conda-meta/state", () => "{}\n"],
  ["etc/conda/activate.d|deactivate.d|env_vars.d/*", removeUserHook],
  ["bin/preactivate|postactivate|predeactivate|postdeactivate", () => ""],
  ["bin/activate|activate.csh|activate.fish", removeUserExports],
  [".npmrc|.yarnrc*|.condarc|condarc|.mambarc|.pypirc|pip.conf|uv.toml|uv-receipt.toml", removeCredentials],
  ["pipx_metadata.json|credentials|credentials.*|secrets.*|id_*|*.pem|*.key", removeCredentials],
  ["etc/npmrc|yarnrc|pip.conf|gitconfig|gemrc|wgetrc|profile|bashrc|bash.bashrc", removeCredentials],
  ["etc/pip|uv|conda|maven|containers|dnf|profile.d|yum.repos.d/*", removeCredentials],
  ["etc/xdg/pip|uv/*", removeCredentials],
  ["etc/conda/condarc.d/*", removeCredentials],
  ["etc/apt|apk/sources.list|apt.conf|repositories", removeCredentials],
  ["etc/apt/sources.list.d|apt.conf.d/*", removeCredentials],
  ["Library/Application Support/pip/pip.conf", removeCredentials],
  ["lib/node_modules/npm/npmrc", removeCredentials],
  ["condarc.d|init.d/*", removeCredentials],
  ["conda-meta/history", removeCredentials],
  ["pkgs/urls|urls.txt", removeCredentials],
  ["conf/settings.xml", removeCredentials],
  ["*.env", (text, path) => (basename(path) === "go.env" ? removeCredentials(text) : "")],
  [`.git/${GIT_FILES}`, removeCredentials],
  [`plugins/*/.git/${GIT_FILES}`, removeCredentials],
];

/** Git clones that package managers keep, relative to a toolchain directory. */
const CLONE_PATTERNS = [
  `db/*/${GIT_FILES}`,
  `checkouts/*/*/.git/${GIT_FILES}`,
  `index/*/.git/${GIT_FILES}`,
  "index/*/config.json",
  `mod/cache/vcs/*/${GIT_FILES}`,
  "mod/cache/vcs/*.info",
  `src/*/.git/${GIT_FILES}`,
];

const SECRET_NAME = "token|passw(?:or)?d|passphrase|secret|credential|_auth\\b|[_-]key\\b|apikey|extraheader";
const SECRET_ASSIGNMENT = new RegExp(
  `((?:(?:${SECRET_NAME})[\\w.-]{0,40}|^[ \\t]*key)["']?[ \\t]*(?:=|:(?=[ \\t"]))[ \\t]*)(?:"(?:\\\\.|[^"\\\\])*"|'[^']*'|[^\\s"'$].*)`,
  "gim",
);
/** What the activation scripts of `venv`, `virtualenv` and uv set themselves. */
const ACTIVATION_VARIABLE = /^(_OLD_\w+|VIRTUAL_ENV\w*|\w*PATH|PS1|PYTHONHOME|T(CL|K)_LIBRARY)$/;

/**
 * Returns each file under `toolchains` or `systemDirectories` that holds credentials, at every path at which those
 * directories expose it. Files of the prefixes on PATH come first.
 */
export function findMaskedFiles(toolchains: string[], systemDirectories: string[]): MaskedFile[] {
  const roots = [...toolchains, ...systemDirectories].map((path) => ({ path, realPath: resolveRealPath(path) }));
  const masked = new Map<string, Buffer>();
  const checkFile = (path: string, sanitize: Sanitizer) => {
    const text = readSmallFile(path, "latin1");
    const sanitized = text && sanitize(text, path);
    if (sanitized === undefined || sanitized === text) return;
    const realPath = resolveRealPath(path);
    for (const root of roots.filter((candidate) => isWithin(realPath, candidate.realPath))) {
      masked.set(join(root.path, relative(root.realPath, realPath)), Buffer.from(sanitized, "latin1"));
    }
  };

  const listDirectory = memoize(listEntries);
  const prefixTree = buildPatternTree(PREFIX_RULES);
  const cloneTree = buildPatternTree(CLONE_PATTERNS.map((pattern) => [pattern, removeCredentials]));
  for (const prefix of listPrefixes(toolchains, listDirectory))
    visitMatches(prefix, prefixTree, listDirectory, checkFile);
  for (const root of toolchains) visitMatches(root, cloneTree, listDirectory, checkFile);
  return [...masked].map(([path, content]) => ({ path, content }));
}

function listPrefixes(toolchains: string[], listDirectory: DirectoryLister): Set<string> {
  const listSubdirectories = (path: string) =>
    listDirectory(path).flatMap((entry) => (entry.isDirectory() ? `${path}/${entry.name}` : []));
  // The distribution's own program directories are large and hold no user files.
  const onPath = listPathDirectories().filter((directory) => !/^(\/usr)?\/s?bin$/.test(directory));
  const prefixes = new Set([
    ...[...onPath, ...toolchains].flatMap((directory) => [dirname(directory), directory]),
    ...["/", "/usr", "/usr/local", ...listSubdirectories("/opt")],
  ]);
  prefixes.delete(homedir());
  const nestedTree = buildPatternTree(NESTED_PREFIXES.map((pattern) => [pattern, true]));
  for (const prefix of [...prefixes]) visitMatches(prefix, nestedTree, listDirectory, (path) => prefixes.add(path));
  const parents = [...onPath, ...toolchains.filter((path) => path.endsWith("/uv/tools"))];
  return new Set([...prefixes, ...parents.flatMap(listSubdirectories)]);
}

/** Keeps the rest of a configuration file, such as a registry mirror's address, usable. */
function removeCredentials(text: string): string {
  return text
    .replace(/-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?-----END [A-Z ]*PRIVATE KEY-----/g, "")
    .replace(/(?<!ssh)(:\/\/)[^/\s"']+@/g, "$1")
    .replace(/(:\/\/[^/\s]+)\/t\/[\w-]+/g, "$1")
    .replace(new RegExp(`([?&][\\w-]*(?:${SECRET_NAME})=)[^&\\s"']+`, "gi"), "$1")
    .replace(/(<(password|passphrase|privateKey)>)[^<]+/g, "$1")
    .replace(/\b(Bearer|Basic) [\w+/.=-]{12,}/g, "$1")
    .replace(SECRET_ASSIGNMENT, '$1""');
}

/** Users append their project's variables, under any name, to an activation script. */
function removeUserExports(text: string): string {
  const assignment = /^([ \t]*(?:export|setenv|set -g?x)[ \t]+(\w+)[= ])("[^"]*"|'[^']*'|.*)/gm;
  return removeCredentials(
    text.replace(assignment, (line, start, name) => (ACTIVATION_VARIABLE.test(name) ? line : `${start}""`)),
  );
}

/** Keeps a conda hook only if an installed package with a matching name lists it, as compilers and GDAL do. */
function removeUserHook(text: string, path: string): string {
  const prefix = join(path, "../../../..");
  const nameParts = basename(path).match(/[a-z]{3,}/g) ?? [];
  const isPackaged = listEntries(join(prefix, "conda-meta"))
    .filter(({ name }) => nameParts.some((part) => name.includes(part)))
    .some(({ name }) => readSmallFile(join(prefix, "conda-meta", name))?.includes(`"${relative(prefix, path)}"`));
  if (isPackaged) return text;
  return path.includes("/env_vars.d/") ? "{}\n" : "";
}
