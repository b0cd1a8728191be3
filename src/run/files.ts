import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { createPrivateDirectory, PRIVATE_FILE_MODE } from "../util/files.ts";

/** The paths of one run's output files. */
export interface RunFiles {
  directory: string;
  log: string;
  patch: string;
  /** Exists once a run with a patch has ended. */
  base: string;
  prediction: string;
  trajectory: string;
}

export const SAFE_ID = /^[\p{L}\p{N}_][\p{L}\p{N}\p{M}_ .+@=-]{0,199}$/u;

export function getRunFiles(outputDirectory: string, id: string): RunFiles {
  if (!SAFE_ID.test(id))
    throw new UsageError(`The id "${id}" cannot name a file. Use letters, digits, "_", "." and "-".`);
  const directory = resolve(outputDirectory, id);
  const getPath = (extension: string) => join(directory, `${id}.${extension}`);
  return {
    directory,
    log: getPath("jsonl"),
    patch: getPath("patch"),
    base: getPath("base"),
    prediction: getPath("pred"),
    trajectory: getPath("traj"),
  };
}

/** The default parent of all output directories, outside any repository. */
export function getRunsDirectory(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "tsugi", "runs");
}

/** The subdirectory for the files of runs that a later run superseded. */
export const ARCHIVE_DIRECTORY = ".earlier";
export const ATTEMPTS_DIRECTORY = "attempts";

/** Returns a unique path under the runs directory, without creating it. */
export function generateOutputPath(): string {
  const timestamp = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
  return join(getRunsDirectory(), `${timestamp}-${randomBytes(4).toString("hex")}`);
}

/** Creates `directory` and, if it is empty, adds a `.gitignore` that excludes its contents. */
export function createOutputDirectory(directory: string): void {
  try {
    createPrivateDirectory(directory);
    if (readdirSync(directory).length === 0)
      writeFileSync(join(directory, ".gitignore"), "*\n", { mode: PRIVATE_FILE_MODE });
  } catch (error) {
    throw new UsageError(`Cannot write to the output directory ${directory}: ${getErrorMessage(error)}`);
  }
}

/** Moves an earlier run's files to `.earlier/N`, above every existing N. The caller holds the directory's lock. */
export function archiveEarlierRun({ directory, ...files }: RunFiles): void {
  const stalePaths = [...Object.values(files), join(directory, ATTEMPTS_DIRECTORY)].filter((file) => existsSync(file));
  if (stalePaths.length === 0) return;
  const archiveRoot = join(directory, ARCHIVE_DIRECTORY);
  const indexes = existsSync(archiveRoot) ? readdirSync(archiveRoot).map(Number).filter(Number.isSafeInteger) : [];
  const archiveDirectory = join(archiveRoot, String(Math.max(0, ...indexes) + 1));
  createPrivateDirectory(archiveDirectory);
  for (const file of stalePaths) renameSync(file, archiveDirectory + file.slice(directory.length));
}
