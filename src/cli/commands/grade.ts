import type { Command } from "commander";
import { type GradeOptions, grade } from "../../eval/grading/grade-all.ts";
import { printError, sanitizeTerminalText } from "../../util/terminal.ts";
import { addDatasetFlags, addSandboxFlags } from "../flags.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { describeGrade, formatScore } from "../scores.ts";

export function define(command: Command): void {
  command
    .option("--predictions <file|gold|none>", "the patches: a file, the reference solutions, or no change at all")
    .option("--logs <dir>", "grade DIR/ID/test_output.txt without running tests");
  addSandboxFlags(addDatasetFlags(command))
    .option("--no-network", "keep the network off even for SWE-bench's test scripts")
    .action(async (flags: GradeOptions & { json?: boolean }) => {
      const progress = flags.json ? process.stderr : process.stdout;
      const { directory, summary } = await grade({
        ...flags,
        signal: createInterruptSignal(),
        onWarning: printError,
        onGrade: (id, graded, { done, total }) =>
          progress.write(`[${done}/${total}] ${id}: ${describeGrade(graded)}\n`),
      });
      const lines = flags.json ? [JSON.stringify(summary)] : ["", ...formatScore(summary)];
      process.stdout.write(`${lines.join("\n")}\n`);
      progress.write(`Reports:  ${sanitizeTerminalText(directory)}\n`);
      process.exitCode = summary.infra_failure_instances > 0 ? 1 : 0;
    });
}
