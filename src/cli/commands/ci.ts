import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import type { Command } from "commander";
import { buildConfig } from "../../config/options.ts";
import { isInfrastructureFailure } from "../../events/termination.ts";
import { respondToEvent } from "../../integrations/ci/respond.ts";
import { addModelFlags, addRunFlags } from "../flags.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { createProgressPrinter } from "../progress.ts";
import { getProgressStream, type RunFlags } from "../run-with-progress.ts";
import { printSummary, toJsonSummary } from "../summary.ts";

export function define(command: Command): void {
  command
    .option("--label <name>", "the label that starts a run", "agent-fix")
    .option("--allow-failing-checks", "push a patch even if a check regressed or ran no test")
    .option("--allow-workflow-changes", "push a patch even if it changes what CI runs");
  addRunFlags(addModelFlags(command)).action(async (flags: RunFlags & { label: string }) => {
    if (flags.print_config)
      return (await import("../print-config.ts")).printConfig(await buildConfig(flags), flags.json);
    const progress = getProgressStream(flags);
    if (process.env.GITHUB_ACTIONS) stopWorkflowCommands(progress);
    const onEvent = await createProgressPrinter(progress);
    const response = await respondToEvent({ ...flags, onEvent, signal: createInterruptSignal() });
    const { outcome, report, summary, error } = response;

    const { GITHUB_STEP_SUMMARY: summaryFile, GITHUB_OUTPUT: outputFile } = process.env;
    if (summaryFile) appendFileSync(summaryFile, `${summary}\n`);
    if (outputFile) appendFileSync(outputFile, `outcome=${outcome}\npull-request=${report?.pullRequest?.url ?? ""}\n`);
    if (flags.json) process.stdout.write(`${JSON.stringify({ outcome, ...(report && toJsonSummary(report)) })}\n`);
    else if (report) printSummary(report, process.stdout);
    if (outcome === "ignored") progress.write(`Nothing to do. ${summary}\n`);
    if (error) throw error;
    // `no-fix` is a valid outcome. A model or sandbox failure fails the job.
    process.exitCode = outcome === "failed" || (report && isInfrastructureFailure(report.ending)) ? 1 : 0;
  });
}

/** Disables workflow commands such as `::add-mask::` until exit, because the runner executes them from any output. */
function stopWorkflowCommands(stream: NodeJS.WriteStream): void {
  const endToken = randomUUID();
  stream.write(`::stop-commands::${endToken}\n`);
  process.once("exit", () => stream.write(`\n::${endToken}::\n`));
}
