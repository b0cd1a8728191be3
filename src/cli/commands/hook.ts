import type { Command } from "commander";
import { runHook } from "../../integrations/hook/stdio.ts";

export function define(command: Command): void {
  // A usage error would exit with code 2, which blocks every edit.
  command
    .allowUnknownOption()
    .allowExcessArguments()
    .action(() => runHook(command.args));
}
