import { spawnSync } from "node:child_process";
import { devNull } from "node:os";
import { UsageError } from "./errors.ts";

/** Inherited when Tsugi runs from a git hook. They would redirect every command to the hook's repository. */
const REPOSITORY_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/;

/** Disables hooks and prompts for git on the host. `settings` appear neither in the process list nor in a file. */
export function buildGitEnvironment(settings: Record<string, string> = {}): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLES.test(name)));
  let count = Number(env.GIT_CONFIG_COUNT ?? 0);
  for (const [key, value] of Object.entries({ "core.hooksPath": devNull, "core.fsmonitor": "false", ...settings })) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...env, GIT_CONFIG_COUNT: String(count), GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0" };
}

/** Runs an offline git command in a directory that the model cannot write. Throws only if git cannot start. */
export function runGitSync(directory: string, args: string[], input?: Uint8Array) {
  // A partial clone would otherwise fetch a missing object, with a command that the repository's config chooses.
  const env = { ...buildGitEnvironment(), GIT_ALLOW_PROTOCOL: "" };
  const result = spawnSync("git", args, { cwd: directory, env, input, maxBuffer: Number.POSITIVE_INFINITY });
  if (!result.stdout) throw new UsageError(`Cannot run git in ${directory}: ${result.error?.message}`);
  return result;
}
