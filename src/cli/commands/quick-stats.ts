import { dirname, join } from "node:path";
import type { Command } from "commander";
import { loadCatalog } from "../../inspector/catalog.ts";
import { formatCount } from "../../util/format.ts";
import { sanitizeTerminalText } from "../../util/terminal.ts";

export function define(command: Command): void {
  command.argument("[directory]", "a directory of runs, at any depth", ".").action((directory: string) => {
    const { rows } = loadCatalog(directory).batch;
    const groups = [...new Set(rows.map(({ status }) => status))]
      .map((status) => ({ status, runs: rows.filter((row) => row.status === status) }))
      .sort((a, b) => b.runs.length - a.runs.length);
    const meanSteps = rows.reduce((sum, { steps }) => sum + steps, 0) / rows.length;
    const sections = groups.map(({ status, runs }) => {
      const directories = new Set(runs.map(({ file }) => join(directory, dirname(file))));
      return `## \`${status}\`: ${runs.length}\n\n${[...directories].join(" ")}`;
    });
    const summary = `${formatCount(rows.length, "run")}, with ${meanSteps.toFixed(1)} steps on average`;
    process.stdout.write(`${sanitizeTerminalText([summary, ...sections].join("\n\n"))}\n`);
  });
}
