import type { Command } from "commander";
import { buildConfig, type Options } from "../../config/options.ts";
import { findOrphans } from "../../sandbox/orphans.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { printError, sanitizeTerminalText } from "../../util/terminal.ts";
import { addConfigFlag, parseSandboxType } from "../flags.ts";

export function define(command: Command): void {
  addConfigFlag(command, "the run's settings, such as its namespace")
    .option("--sandbox <type>", "docker, podman or kubernetes (default: all of this machine)", parseSandboxType)
    .option("--dry-run", "only list what would be removed")
    .action(async ({ dryRun, ...options }: Options & { dryRun?: boolean }) => {
      const { orphans, skipped } = await findOrphans((await buildConfig(options)).env.deployment);
      for (const reason of skipped) printError(`skipped: ${reason}`);
      if (orphans.length === 0) process.stdout.write("Found nothing left behind.\n");
      for (const { kind, name, remove } of orphans) {
        try {
          if (!dryRun) await remove();
          process.stdout.write(`${dryRun ? "Would remove" : "Removed"} ${kind} ${sanitizeTerminalText(name)}\n`);
        } catch (error) {
          printError(`could not remove ${kind} ${name}: ${getErrorMessage(error)}`);
          process.exitCode = 1;
        }
      }
    });
}
