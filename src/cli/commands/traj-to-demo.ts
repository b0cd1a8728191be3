import type { Command } from "commander";
import { type DemoOptions, writeDemonstration } from "../../run/trajectory-files.ts";
import { sanitizeTerminalText } from "../../util/terminal.ts";

export function define(command: Command): void {
  command
    .argument("<traj_path>", "a .traj file")
    .option("--output_dir <dir>", "the parent of the demonstration's directory", "demos")
    .option("--suffix <text>", "appended to the directory name", "")
    .option("--overwrite", "replace an existing demonstration")
    .option("--include_user", "keep the task and the observations too")
    .action((path: string, options: DemoOptions) => {
      process.stdout.write(`Wrote ${sanitizeTerminalText(writeDemonstration(path, options))}\n`);
    });
}
