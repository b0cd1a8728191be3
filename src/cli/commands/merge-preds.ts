import { join } from "node:path";
import type { Command } from "commander";
import { mergePredictions, PREDICTIONS_FILE } from "../../eval/predictions.ts";
import { formatCount } from "../../util/format.ts";
import { sanitizeTerminalText } from "../../util/terminal.ts";

export function define(command: Command): void {
  command
    .argument("<directories...>", "output directories, searched to any depth")
    .option("--output <file>", `the file to write (default: ${PREDICTIONS_FILE} in the first directory)`)
    .action(async (directories: [string, ...string[]], { output = join(directories[0], PREDICTIONS_FILE) }) => {
      const predictionCount = await mergePredictions(directories, output);
      process.stdout.write(`Wrote ${formatCount(predictionCount, "prediction")} to ${sanitizeTerminalText(output)}\n`);
    });
}
