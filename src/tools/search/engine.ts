import { type FileContext, Mistake } from "../tool.ts";

/** The arguments of one search, for each search program. */
interface SearchOptions {
  ripgrep: string[];
  gitGrep: string[];
  /** Restricts the search to this file of the directory. */
  file?: string;
  maxBytes?: number;
}

const RIPGREP_FLAGS = [
  "--no-config",
  "--no-messages",
  "--no-require-git",
  "--no-ignore-dot",
  "--hidden",
  "--null",
  "--no-heading",
];
const GIT_GREP_ARGS = ["grep", "--no-index", "--exclude-standard", "--null"];
const EXCLUDED_DIRECTORIES = [".git", "node_modules", ".venv", "__pycache__"];
const EXEC_FAILURE_CODES = [126, 127];

/**
 * Searches the non-ignored files of `directory`, and prints paths relative to it. Returns undefined if it is not a
 * directory. Falls back to `git grep`, which every sandbox has, if ripgrep cannot be executed.
 */
export async function runSearch(directory: string, options: SearchOptions, context: FileContext) {
  const { shell, ripgrep = "rg" } = context;
  const exec = (command: string[]) => shell.execIn(directory, command, { maxBytes: options.maxBytes });
  const { file } = options;
  // Ripgrep would read standard input for a file named "-".
  const scope = file ? ["--with-filename", "--", `./${file}`] : EXCLUDED_DIRECTORIES.map((name) => `--glob=!${name}`);
  let result = await exec([ripgrep, ...RIPGREP_FLAGS, ...options.ripgrep, ...scope]);
  if (result && EXEC_FAILURE_CODES.includes(result.status)) {
    const excluded = EXCLUDED_DIRECTORIES.map((name) => `:(exclude,glob)**/${name}/**`);
    const paths = file ? [`:(literal)${file}`] : [".", ...excluded];
    result = await exec(["git", ...GIT_GREP_ARGS, ...options.gitGrep, "--", ...paths]);
  }
  const hasFailed = result && result.status > 1 && result.stderr && result.stdout.length === 0;
  if (hasFailed && !result?.stderr.includes("No files were searched"))
    throw new Mistake(`The search failed: ${result?.stderr}`);
  return result;
}
