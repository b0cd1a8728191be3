import type { Command } from "commander";
import { type ApplyOptions, applyRun } from "../../run/apply-run.ts";
import { printError, sanitizeTerminalText } from "../../util/terminal.ts";

export function define(command: Command): void {
  command
    .argument("<run>", "the run's directory")
    .option("--repo <dir>", "the repository (default: the current one)")
    .option("--allow-failing-checks", "apply it even if it fails the test or lint command")
    .action((run: string, options: ApplyOptions) => {
      const { checkout, applied, runBranch } = applyRun(run, options);
      if (runBranch) console.log(`The run started on another branch: ${sanitizeTerminalText(runBranch)}.`);
      if (applied === true) return console.log(`Applied to ${checkout}`);
      printError(`Not applied, and no file was changed. ${applied}`);
      process.exitCode = 1;
    });
}
