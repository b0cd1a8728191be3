import { isUtf8 } from "node:buffer";
import { readFileSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { listEntries, readSmallFile, resolveRealPath } from "../sandbox/backends/host-files.ts";
import type { Sandbox } from "../sandbox/open.ts";
import { quoteShell } from "../sandbox/quote.ts";
import type { Shell } from "../sandbox/shell.ts";
import { getPackagePath } from "../util/package.ts";
import { buildPathPattern, dropNestedPaths, isWithin } from "../util/paths.ts";

// Environments record absolute paths. In a copy at another path, they would run the original's code.

const PATH_VARIABLES = "PATH VIRTUAL_ENV CONDA_PREFIX PYTHONPATH NODE_PATH GOPATH GEM_HOME CARGO_HOME JAVA_HOME".split(
  " ",
);
const PYTHON_PROJECT_FILE = /^(pyproject\.toml|setup\.py|setup\.cfg)$/;
/** The records of editable installs by pip, uv, setuptools, Hatch, PDM, Poetry and scikit-build. */
const INSTALL_RECORD =
  /\/site-packages\/([^/]+\.(pth|egg-link)|_[^/]*(editable|impl)[^/]*\.py|[^/]+\/direct_url\.json)$/;
/** Package managers' launchers and state, outside Python environments. */
const NODE_LAUNCHER = /\/node_modules\/(\.bin\/[^/]+|\.modules\.yaml)$/;
/** The kernel splits a shebang at whitespace, and Linux before 5.1 truncates it at this length. */
const MAX_SHEBANG_LENGTH = 127;
const LINKS_PER_REQUEST = 200;
const COMMAND_OPTIONS = { seconds: 60, maxBytes: 1024 * 1024 };

type Relocator = (text: string) => string;

interface RelocationCandidates {
  files: string[];
  links: { path: string; target: string }[];
  hasPythonProject: boolean;
}

/**
 * Makes the environments, links and variables in the sandbox refer to its copy of `hostRoot`. It writes only to the
 * copy and the sandbox's private directory. `prefix` must not be empty.
 */
export async function relocateEnvironments({ shell, prefix }: Sandbox, hostRoot: string): Promise<void> {
  const relocate = createRelocator(hostRoot, prefix);
  const { files, links, hasPythonProject } = findCandidates(hostRoot);

  for (const path of files) {
    const original = readSmallFile(path);
    if (!original || original.includes("\0") || relocate(original) === original) continue;
    // The copy may differ from the host's file, for example by masked credentials.
    const copy = await shell.read(prefix + path);
    if (copy.kind === "file" && isUtf8(copy.bytes))
      await shell.writeOrThrow(prefix + path, wrapShebang(relocate(copy.bytes.toString())));
  }
  const movedLinks = links.filter(({ target }) => relocate(target) !== target);
  for (let index = 0; index < movedLinks.length; index += LINKS_PER_REQUEST) {
    const pairs = movedLinks
      .slice(index, index + LINKS_PER_REQUEST)
      .flatMap(({ path, target }) => [relocate(target), prefix + path]);
    const script = 'while (($#)); do [[ ! -L $2 ]] || ln -sfn -- "$1" "$2" || exit; shift 2; done';
    await shell.execOrThrow("relocate symbolic links", ["bash", "-c", script, "bash", ...pairs]);
  }

  const variables = await relocateVariables(shell, relocate);
  const environment = variables.VIRTUAL_ENV || variables.CONDA_PREFIX;
  if (hasPythonProject && !(environment && isWithin(environment, prefix)))
    await redirectExternalInstalls(shell, hostRoot, prefix, environment);
}

/** Returns a function that replaces `hostRoot`, also as a file URL or reached through a symbolic link, in a text. */
function createRelocator(hostRoot: string, prefix: string): Relocator {
  const aliases = new Set([hostRoot]);
  const checkedPaths = new Set(["/"]);
  return (text) => {
    for (let path of text.match(/(?<![\w.}$/-])\/[^\s"':;/][^\s"':;]*|(?<=file:\/\/)\/[^\s"']+/g) ?? []) {
      for (; !checkedPaths.has(path); path = dirname(path)) {
        checkedPaths.add(path);
        if (!/\/\.{0,2}$/.test(path) && resolveRealPath(path) === hostRoot) aliases.add(path);
      }
    }
    return dropNestedPaths([...aliases]).reduce(
      (result, alias) =>
        result
          .replace(buildPathPattern(pathToFileURL(alias).href), () => pathToFileURL(prefix + hostRoot).href)
          .replace(buildPathPattern(alias), () => prefix + hostRoot),
      text,
    );
  };
}

/** Walks `hostRoot` without following symbolic links, so that no write can leave the copy. */
function findCandidates(hostRoot: string): RelocationCandidates {
  const candidates: RelocationCandidates = { files: [], links: [], hasPythonProject: false };
  const visitDirectory = (directory: string, isScriptDirectory: boolean) => {
    const entries = listEntries(directory);
    const isEnvironment = entries.some(({ name }) => name === "pyvenv.cfg" || name === "conda-meta");
    for (const entry of entries) {
      const path = `${directory}/${entry.name}`;
      if (entry.isDirectory()) {
        if (entry.name !== ".git" && entry.name !== "__pycache__")
          visitDirectory(path, isEnvironment && entry.name === "bin");
      } else if (entry.isSymbolicLink()) {
        const target = readLinkTarget(path);
        if (isAbsolute(target)) candidates.links.push({ path, target });
      } else if (
        isScriptDirectory ||
        entry.name === "pyvenv.cfg" ||
        INSTALL_RECORD.test(path) ||
        NODE_LAUNCHER.test(path)
      ) {
        candidates.files.push(path);
      } else if (PYTHON_PROJECT_FILE.test(entry.name) && !relative(hostRoot, path).includes("node_modules/")) {
        candidates.hasPythonProject = true;
      }
    }
  };
  visitDirectory(hostRoot, false);
  return candidates;
}

/** Empty if the link has been removed, or its name is not UTF-8. */
function readLinkTarget(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}

/** Replaces a Python shebang that the kernel cannot run with the `sh` launcher that pip uses in that case. */
function wrapShebang(script: string): string {
  return script.replace(/^#!(\/.*\/bin\/python[\w.]*)(?=\n)/, (line, interpreter) =>
    line.length <= MAX_SHEBANG_LENGTH && !/\s/.test(line)
      ? line
      : `#!/bin/sh\n'''exec' ${quoteShell(interpreter)} "$0" "$@"\n' '''`,
  );
}

/** Returns the new value of each of `PATH_VARIABLES`. */
async function relocateVariables(shell: Shell, relocate: Relocator): Promise<Record<string, string>> {
  const { output } = await shell.run(
    `printf '%s\\n' ${PATH_VARIABLES.map((name) => `"$${name}"`).join(" ")}`,
    COMMAND_OPTIONS,
  );
  const values = output.split("\n");
  const entries = PATH_VARIABLES.map((name, index) => [name, relocate(values[index] ?? "")] as const);
  const changed = entries.filter(([, value], index) => value !== values[index]);
  if (changed.length > 0)
    await shell.run(changed.map(([name, value]) => `export ${name}=${quoteShell(value)}`).join("\n"), COMMAND_OPTIONS);
  return Object.fromEntries(entries);
}

/** An environment outside the repository is the user's own, so Python is redirected at start-up instead. */
async function redirectExternalInstalls(
  shell: Shell,
  hostRoot: string,
  prefix: string,
  environment = "",
): Promise<void> {
  const directory = `${prefix}/.tsugi-relocation`;
  await shell.writeOrThrow(`${directory}/sitecustomize.py`, readFileSync(getPackagePath("shell", "relocate.py")));
  await shell.writeOrThrow(`${directory}/roots.txt`, `${hostRoot}\0${prefix}${hostRoot}`);
  const exports = [`export PYTHONPATH=${quoteShell(directory)}\${PYTHONPATH:+:$PYTHONPATH}`];

  // Launchers restore the entry for a command that sets its own PYTHONPATH.
  const programs = environment
    ? listEntries(join(environment, "bin")).map(({ name }) => join(environment, "bin", name))
    : [];
  const names = programs.filter(isPythonProgram).map((path) => basename(path));
  if (names.length > 0) {
    const launcher = `#!/usr/bin/env bash\nPYTHONPATH=${quoteShell(directory)}\${PYTHONPATH:+:$PYTHONPATH} exec ${quoteShell(environment)}/bin/"\${0##*/}" "$@"\n`;
    await shell.writeOrThrow(`${directory}/bin/.launcher`, launcher);
    const script = 'cd "$0" && chmod +x .launcher && for name; do ln -s .launcher "./$name" || exit; done';
    await shell.execOrThrow("create Python launchers", ["bash", "-c", script, `${directory}/bin`, ...names]);
    exports.push(`PATH=${quoteShell(`${directory}/bin`)}:$PATH`);
  }
  await shell.run(exports.join("\n"), COMMAND_OPTIONS);
}

function isPythonProgram(path: string): boolean {
  return /\/python[\d.]*$/.test(path) || /^#!(.*|\/bin\/sh\n'''exec'.*)python/.test(readSmallFile(path) ?? "");
}
