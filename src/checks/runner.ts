import { quoteShell } from "../sandbox/quote.ts";
import { UsageError } from "../util/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Check, CheckEvent } from "./check.ts";
import { parseFailures } from "./failures.ts";
import { COMMAND_NOT_FOUND, detectNotRun } from "./not-run.ts";

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
const OUTPUT_TAIL_LENGTH = 8000;

/** Runs `check` on the workspace's current files. `phase` only labels the event. */
export type CheckRunner = (check: Check, phase: CheckEvent["phase"]) => Promise<CheckEvent>;

/** Throws if the shell did not find the command, which no patch is likely to fix. */
export function requireRunnable({ command, exitCode, notRun, output }: CheckEvent): void {
  if (exitCode !== COMMAND_NOT_FOUND || !notRun) return;
  throw new UsageError(`"${command}" cannot run in the sandbox: it ${notRun}. Does it need --setup?\n${output.trim()}`);
}

/**
 * Call before the model acts. Every check starts in the repository root with the current shell state, so a later alias
 * or `PATH` does not affect it. A check's writes are removed from the patch.
 */
export async function createCheckRunner(
  workspace: Workspace,
  timeoutSeconds: number,
  signal: AbortSignal,
): Promise<CheckRunner> {
  const { shell, root, snapshots } = workspace;
  const initialState = await shell.getState();

  async function startJob(command: string) {
    const modelState = await shell.getState();
    await shell.setState(initialState);
    // CI keeps runners out of their watch mode.
    const job = await shell.start(`cd ${quoteShell(root)} || exit; export CI=true; ${command}`);
    await shell.setState(modelState);
    return job;
  }

  return async ({ kind, command }, phase) => {
    await snapshots.fullCheckpoint();
    const { patch } = snapshots;
    const { exitCode, timedOut, output } = await (await startJob(command)).finish({
      seconds: timeoutSeconds,
      maxBytes: MAX_OUTPUT_BYTES,
      signal,
    });
    await snapshots.fullCheckpoint();
    if (!snapshots.patch.equals(patch)) await snapshots.restore(patch);
    signal.throwIfAborted();

    const notRun = timedOut ? undefined : detectNotRun(output, exitCode, kind);
    const passed = exitCode === 0 && !timedOut && !notRun;
    const tail =
      output.slice(-OUTPUT_TAIL_LENGTH).toWellFormed() + (timedOut ? `\n[stopped after ${timeoutSeconds} s]` : "");
    // A baseline may come from a workspace with another `root`, so failure names use relative paths.
    const detail = passed
      ? {}
      : { exitCode, timedOut, notRun, failures: parseFailures(output.replaceAll(`${root}/`, ""), kind) };
    return { type: "tests", phase, command, passed, output: tail, ...detail };
  };
}
