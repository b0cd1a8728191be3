import type { Command } from "commander";
import { replay } from "../../run/replay.ts";
import { addRunFlags } from "../flags.ts";
import { getProgressStream, type RunFlags, runWithProgress } from "../run-with-progress.ts";

export function define(command: Command): void {
  command
    .requiredOption("--traj_path <file>", "a run's .jsonl log, or a .traj")
    .option("--repo <dir>", "the repository, as it was at the start of that run (default: the current one)")
    .option("--apply", "apply a submitted patch to the repository");
  addRunFlags(command).action(async (flags: RunFlags & { traj_path: string }) => {
    getProgressStream(flags).write("This is a replay: recorded actions run for real, and no model is called.\n");
    await runWithProgress(flags, (options) => replay(flags.traj_path, options));
  });
}
