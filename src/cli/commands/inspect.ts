import type { Command } from "commander";
import { loadCatalog } from "../../inspector/catalog.ts";
import { formatRun, formatTable } from "../../inspector/terminal.ts";
import { getRunsDirectory } from "../../run/files.ts";

export function define(command: Command): void {
  command
    .argument("[path]", "a run's .jsonl, .traj or .traj.json, or a directory of them", getRunsDirectory())
    .option("--full", "print output untruncated, with the prompts and the model's reasoning")
    .action((path: string, { full = false }: { full?: boolean }) => {
      const { catalog, batch } = loadCatalog(path);
      const onlyRow = batch.rows.length === 1 && batch.rows[0];
      process.stdout.write(`${onlyRow ? formatRun(catalog.open(onlyRow.file), full) : formatTable(batch.rows)}\n`);
    });
}
