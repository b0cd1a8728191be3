import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { dropNestedPaths, isWithin } from "../../util/paths.ts";
import { listEntries, readSmallFile } from "./host-files.ts";

// Selects the host's toolchain variables and directories that a sandbox on this machine receives.

const TOOLCHAIN_VARIABLES =
  "PATH USER LOGNAME VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION NVM_DIR CARGO_HOME RUSTUP_HOME GOROOT GOPATH JAVA_HOME GEM_HOME SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT";

/** Only the parts that hold programs and packages: `.cargo`, `.m2`, `.gradle` and `.gem` hold credentials too. */
const HOME_TOOLCHAINS =
  ".nvm .volta .bun/bin .deno/bin .pyenv miniconda3 anaconda3 miniforge3 micromamba .rustup .cargo/bin .cargo/registry .cargo/git go/bin go/pkg .sdkman/candidates .m2/repository .gradle/caches .gradle/wrapper .rbenv .rvm .gem/ruby .asdf .local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/mise .local/share/fnm .local/share/pnpm";

/** Directories in which virtualenvwrapper, Pipenv and Poetry keep the virtual environments of all projects. */
const ENVIRONMENT_STORES =
  ".virtualenvs .local/share/virtualenvs .cache/pypoetry/virtualenvs Library/Caches/pypoetry/virtualenvs";

const BIN_SIBLINGS = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/** Other projects' environments, and the download cache, whose index records channel URLs with their tokens. */
const CONDA_EXCLUDED_NAMES = ["envs", "pkgs"];

export function hostEnvironment(): Record<string, string> {
  const names = TOOLCHAIN_VARIABLES.split(" ").filter((name) => process.env[name]);
  return { ...Object.fromEntries(names.map((name) => [name, process.env[name] as string])), HOME: homedir() };
}

export function listPathDirectories(): string[] {
  const entries = (process.env.PATH ?? "").split(delimiter);
  return [...new Set(entries.filter((entry) => isAbsolute(entry)).map((entry) => resolve(entry)))];
}

/**
 * The user's toolchains, except those inside `covered`: the well-known ones, the directories on PATH, and the Python
 * environments that are active or belong to a repository in `covered`.
 */
export function listToolchainPaths(covered: string[]): string[] {
  const [home, temporary] = [homedir(), tmpdir()];
  const isNeeded = (path: string) =>
    !isWithin(home, path) && !isWithin(temporary, path) && !covered.some((outer) => isWithin(path, outer));
  const candidates = [
    ...HOME_TOOLCHAINS.split(" ").map((name) => join(home, name)),
    ...listPathDirectories().flatMap(expandPathDirectory),
    ...findPythonEnvironments(covered),
  ];
  const paths = candidates.filter((path) => isNeeded(path) && existsSync(path)).flatMap(splitCondaRoot);
  return dropNestedPaths([...new Set(paths)]);
}

/** Adds what the programs in `directory` load from their installation prefix. */
function expandPathDirectory(directory: string): string[] {
  const prefix = dirname(directory);
  if (!["bin", "condabin"].includes(basename(directory)) || prefix === homedir()) return [directory];
  return [directory, ...(isEnvironment(prefix) ? [prefix] : BIN_SIBLINGS.map((name) => join(prefix, name)))];
}

function findPythonEnvironments(repositories: string[]): string[] {
  const active = [process.env.VIRTUAL_ENV, process.env.CONDA_PREFIX].flatMap((path) => (path ? [resolve(path)] : []));
  const stored = ENVIRONMENT_STORES.split(" ")
    .map((name) => join(homedir(), name))
    .flatMap((store) => listEntries(store).map(({ name }) => join(store, name)))
    .filter((environment) => belongsToRepository(environment, repositories));
  const local = repositories.flatMap((repository) => [join(repository, ".venv"), join(repository, "venv")]);
  // A virtual environment needs the conda environment that its interpreter came from.
  const bases = [...active, ...stored, ...local]
    .flatMap((path) => /^home *= *(\/.*)\/bin$/m.exec(readSmallFile(join(path, "pyvenv.cfg")) ?? "")?.[1] ?? [])
    .filter(isCondaPrefix);
  return [...active, ...stored, ...bases].flatMap((path) => expandPathDirectory(join(path, "bin")));
}

/** Pipenv and virtualenvwrapper write the project's path to `.project`. Poetry puts a hash of it in the name. */
function belongsToRepository(environment: string, repositories: string[]): boolean {
  const project = readSmallFile(join(environment, ".project"))?.trim();
  const hashPath = (path: string) => createHash("sha256").update(path).digest("base64url").slice(0, 8);
  return repositories.some((path) =>
    project ? isWithin(project, path) : basename(environment).includes(`-${hashPath(path)}-py`),
  );
}

/** False for a project directory that was made a virtual environment with `python -m venv .`. */
function isEnvironment(prefix: string): boolean {
  return (isCondaPrefix(prefix) || existsSync(join(prefix, "pyvenv.cfg"))) && !existsSync(join(prefix, ".git"));
}

function isCondaPrefix(path: string): boolean {
  return existsSync(join(path, "conda-meta"));
}

/** Replaces a conda installation with its entries, except `CONDA_EXCLUDED_NAMES`. */
function splitCondaRoot(path: string): string[] {
  const isRoot = /conda|forge|mamba/.test(basename(path)) || isCondaPrefix(path);
  if (!isRoot || !CONDA_EXCLUDED_NAMES.some((name) => existsSync(join(path, name)))) return [path];
  return listEntries(path)
    .filter(({ name }) => !CONDA_EXCLUDED_NAMES.includes(name))
    .map(({ name }) => join(path, name))
    .filter((entry) => existsSync(entry));
}
