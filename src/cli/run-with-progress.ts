import pLimit from "p-limit";
import type { ActionCheck } from "../agent/session.ts";
import { getBlockingReason } from "../checks/verdict.ts";
import type { RunReport } from "../run/publish.ts";
import type { RunOptions } from "../run/run.ts";
import { NoIsolationError } from "../sandbox/choose.ts";
import { sanitizeTerminalText } from "../util/terminal.ts";
import { createInterruptSignal } from "./interrupt.ts";
import { openLineReader } from "./line-reader.ts";
import { createProgressPrinter } from "./progress.ts";
import { printSummary, toJsonSummary } from "./summary.ts";

export interface RunFlags extends RunOptions {
  json?: boolean;
  print_config?: boolean;
}

/** With `--json`, standard output is reserved for the result. */
export const getProgressStream = ({ json }: RunFlags) => (json ? process.stderr : process.stdout);

/** Calls `start`, printing the run's progress and summary, and sets the exit code. */
export async function runWithProgress(flags: RunFlags, start: (options: RunOptions) => Promise<RunReport>) {
  const signal = createInterruptSignal();
  const options = { onEvent: await createProgressPrinter(getProgressStream(flags)), ...flags, signal };
  const report = await start(options).catch(async (error) => {
    if (!(error instanceof NoIsolationError && process.stdin.isTTY)) throw error;
    process.stderr.write(`${error.message}\nContinuing with no sandbox: you will be asked before each command.\n`);
    // A status line would show "Running" above the prompt, and clearing it would erase the prompt.
    const onEvent = await createProgressPrinter(getProgressStream(flags), false);
    // Commands from the repository's config would run on the host without confirmation.
    return start({ ...options, onEvent, beforeAction: createConfirmation(signal), sandbox: "none", repoConfig: false });
  });

  if (flags.json) process.stdout.write(`${JSON.stringify(toJsonSummary(report))}\n`);
  else printSummary(report, process.stdout);
  const publishFailed = typeof report.applied === "string" || report.pullRequest?.outcome === "failed";
  process.exitCode = report.status === "submitted" && !publishFailed && !getBlockingReason(report.checks) ? 0 : 1;
  return report;
}

function createConfirmation(signal: AbortSignal): ActionCheck {
  const readLine = openLineReader();
  // Parallel attempts prompt one at a time, so that each answer belongs to the visible prompt.
  const enqueue = pLimit(1);
  return async ({ text }) => {
    const prompt = `\n${sanitizeTerminalText(text)}\nRun this on your machine, with no sandbox? [y/N] `;
    const answer = await enqueue(readLine, prompt, signal);
    return /^y(es)?$/i.test(answer?.trim() ?? "") ? undefined : "The user declined to run this.";
  };
}
