import { quoteShell } from "../sandbox/quote.ts";
import type { Shell } from "../sandbox/shell.ts";
import { UsageError } from "../util/errors.ts";

/** The user's commands that prepare the repository, such as installing dependencies. They have network access. */
export interface SetUp {
  commands: string[];
  /** The timeout of each command. */
  timeoutSeconds: number;
  /** The config key of the timeout, for error messages. Defaults to `env.post_startup_command_timeout`. */
  timeoutConfigKey?: string;
  /** Enables caching. `inputs` are pathspecs of the files that set-up reads; an empty list means all files. */
  cache?: { inputs: string[] };
}

const PROXY_VARIABLE = /^(https?|all|no)_proxy$/i;
const MAX_OUTPUT_BYTES = 4000;

export async function runSetUp(shell: Shell, setUp: SetUp, signal: AbortSignal): Promise<void> {
  const { commands, timeoutSeconds, timeoutConfigKey = "env.post_startup_command_timeout" } = setUp;
  // A proxy URL may contain a password, so it is exported only during set-up.
  const proxyNames = Object.keys(process.env).filter((name) => PROXY_VARIABLE.test(name));
  const exportCommands = proxyNames.map((name) => `export ${name}=${quoteShell(process.env[name] ?? "")}`);
  const unsetCommands = proxyNames.map((name) => `unset ${name}`);

  for (const command of [...exportCommands, ...commands, ...unsetCommands]) {
    const { exitCode, timedOut, output } = await shell.run(command, {
      seconds: timeoutSeconds,
      maxBytes: MAX_OUTPUT_BYTES,
      signal,
    });
    signal.throwIfAborted();
    if (exitCode === 0 && !timedOut) continue;
    const failure = timedOut ? `timed out after ${timeoutSeconds} s (${timeoutConfigKey})` : `ended with ${exitCode}`;
    throw new UsageError(`The set-up command ${failure}: ${command}\n${output}`.trim());
  }
  if (proxyNames.length > 0) await shell.deleteJobFiles();
}
