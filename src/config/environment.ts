import { resolve } from "node:path";
import { parseEnv } from "node:util";
import type { Env } from "../model/types.ts";
import { isFile, readUserText } from "../util/files.ts";
import { runGitSync } from "../util/git.ts";
import { findRepositoryRoot } from "../workspace/checkout.ts";

const DEFAULT_FILE = ".env";
const UNTRACKED_EXIT_CODE = 1;

const resolveEnvFile = (path: string | null | undefined) => resolve(path || DEFAULT_FILE);

/** Returns the paths of the files that may contain the user's API keys. */
export function listKeyFiles(config: { env_var_path?: string | null; key_files: string[] }): string[] {
  return [resolveEnvFile(config.env_var_path), ...config.key_files];
}

/** Returns `processEnv` merged over the variables in the file at `path` (default: an untracked `.env`). */
export function loadEnvironment(path: string | null | undefined, processEnv: Env = process.env): Env {
  if (!path && !hasUntrackedEnvFile()) return { ...processEnv };
  const lines = readUserText(resolveEnvFile(path), "environment file").split(/\r\n?|\n/);
  // `parseEnv` joins lines with leading or trailing whitespace, differently in each Node version.
  return { ...parseEnv(lines.map((line) => line.trim()).join("\n")), ...processEnv };
}

/** A tracked `.env` is untrusted repository content, and must not select the API server or account. */
function hasUntrackedEnvFile(): boolean {
  if (!isFile(DEFAULT_FILE)) return false;
  if (!findRepositoryRoot(resolve("."))) return true;
  // On a case-insensitive file system, a tracked `.ENV` is the same file.
  return runGitSync(".", ["ls-files", "--error-unmatch", `:(icase)${DEFAULT_FILE}`]).status === UNTRACKED_EXIT_CODE;
}
