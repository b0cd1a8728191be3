import { resolve } from "node:path";
import type { Command } from "commander";
import { saveTools } from "../../run/save-tools.ts";

export function define(command: Command): void {
  command
    .argument("<run>", "the directory or log of a run with --config self-evolving")
    .argument("<dir>", "a new directory for the bundle")
    .action((run: string, directory: string) => {
      const names = saveTools(run, directory).join(", ");
      console.log(`Saved ${names}. A model wrote them, so read them first. To use them, add to a config file:`);
      console.log(`agent: { tools: { bundles: [{ path: ${JSON.stringify(resolve(directory))} }] } }`);
    });
}
