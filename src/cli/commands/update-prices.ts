import type { Command } from "commander";
import { downloadRegistry, REGISTRY_URL } from "../../model/price-registry.ts";
import { formatCount } from "../../util/format.ts";

export function define(command: Command): void {
  command.option("--url <url>", "a price table in LiteLLM's format", REGISTRY_URL).action(async ({ url }) => {
    const { path, modelCount } = await downloadRegistry(url);
    process.stdout.write(`Saved the prices of ${formatCount(modelCount, "model")} to ${path}\n`);
  });
}
