import type { Command } from "commander";
import { type BatchOptions, type BatchReport, loadBatchConfig, runBatch } from "../../eval/batch/batch.ts";
import { groupIdsByStatus } from "../../eval/batch/output-writer.ts";
import { formatCount } from "../../util/format.ts";
import { printError, sanitizeTerminalText } from "../../util/terminal.ts";
import { createBatchProgress, formatStatusCounts } from "../batch-progress.ts";
import { addDatasetFlags, addModelFlags, addRunFlags } from "../flags.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { parseDollars } from "../numbers.ts";
import { formatScore } from "../scores.ts";
import { formatSpending } from "../summary.ts";

export function define(command: Command): void {
  addModelFlags(addRunFlags(addDatasetFlags(command)))
    .option("--total-cost-limit <usd>", "the most to spend on the whole batch (default: no limit)", parseDollars)
    .option("--grade", "test each patch as soon as it is made, and print the score")
    .action(async (flags: BatchOptions & { json?: boolean; print_config?: boolean }) => {
      if (flags.print_config)
        return (await import("../print-config.ts")).printConfig(await loadBatchConfig(flags), flags.json);
      const { onProgress, close } = await createBatchProgress(flags.json ? process.stderr : process.stdout);
      const options = { ...flags, onProgress, onWarning: printError, signal: createInterruptSignal() };
      const report = await runBatch(options).finally(close);
      const result = toJsonResult(report);
      process.stdout.write(`${flags.json ? JSON.stringify(result) : formatReport(report, result).join("\n")}\n`);
      const isComplete = result.finished === report.ids.length && !report.stopped;
      process.exitCode = isComplete && !report.summary?.infra_failure_instances ? 0 : 1;
    });
}

function toJsonResult({ directory, ids, records, spent, badRows, stopped, summary }: BatchReport) {
  const filterIds = (standing: string) => ids.filter((id) => records.get(id)?.standing === standing);
  return {
    output_dir: directory,
    total_instances: ids.length,
    finished: filterIds("finished").length,
    infrastructure_failures: filterIds("failed"),
    instances_by_exit_status: groupIdsByStatus(records),
    stopped,
    bad_rows: badRows,
    steps: spent.calls,
    total_cost: spent.cost,
    usage: spent.usage,
    ...summary,
  };
}

function formatReport({ summary, spent, stopped }: BatchReport, result: ReturnType<typeof toJsonResult>): string[] {
  const { finished, total_instances: total, infrastructure_failures: failed, bad_rows: badRows } = result;
  const statuses = Object.entries(result.instances_by_exit_status).map(([key, ids]) => [key, ids.length] as const);
  return [
    "",
    `Finished: ${finished} of ${total}${finished < total ? ". The same command runs the rest." : ""}`,
    statuses.length > 0 && `Statuses: ${formatStatusCounts(statuses)}`,
    failed.length > 0 && `Failed:   ${failed.length} with an infrastructure error, such as ${failed[0]}`,
    stopped && `Stopped:  ${sanitizeTerminalText(stopped)}`,
    badRows.length > 0 && `Skipped:  ${formatCount(badRows.length, "invalid row")}`,
    `Cost:     ${formatSpending(spent)}`,
    ...(summary ? formatScore(summary) : []),
    `Results:  ${sanitizeTerminalText(result.output_dir)}`,
  ].filter((line) => typeof line === "string");
}
