import type { Command } from "commander";
import { extractPrediction } from "../../run/trajectory-files.ts";
import { sanitizeTerminalText } from "../../util/terminal.ts";

export function define(command: Command): void {
  command.argument("<traj_path>", "a .traj file").action((path: string) => {
    process.stdout.write(`Wrote ${sanitizeTerminalText(extractPrediction(path))}\n`);
  });
}
