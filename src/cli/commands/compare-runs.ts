import { type Command, Option } from "commander";
import { type Comparison, compareRuns } from "../../eval/compare/compare.ts";
import { formatDollars } from "../../util/format.ts";
import { sanitizeTerminalText } from "../../util/terminal.ts";
import { formatPercent } from "../scores.ts";

const formatOrDash = <T>(value: T | null, format: (value: T) => string) => (value === null ? "-" : format(value));

const COLUMNS: Record<string, (run: Comparison) => string> = {
  Run: ({ run }) => sanitizeTerminalText(run).replace(/\s/g, " "),
  Resolved: ({ resolved, instances }) => `${resolved}/${instances}`,
  Rate: ({ resolve_rate }) => formatPercent(resolve_rate),
  "95% interval": ({ interval }) => interval.map(formatPercent).join(" to "),
  Infra: ({ infrastructure_failures }) => String(infrastructure_failures),
  Paired: ({ paired }) => formatOrDash(paired, ({ instances }) => String(instances)),
  Wins: ({ paired }) => formatOrDash(paired, ({ wins }) => String(wins.length)),
  Losses: ({ paired }) => formatOrDash(paired, ({ losses }) => String(losses.length)),
  p: ({ paired }) => formatOrDash(paired, ({ p_value }) => (p_value < 0.001 ? "<0.001" : p_value.toFixed(3))),
  "Mean cost": ({ mean_cost }) => formatOrDash(mean_cost, formatDollars),
  "Mean steps": ({ mean_steps }) => formatOrDash(mean_steps, (steps) => steps.toFixed(1)),
  "Cache hits": ({ cache_hit_rate }) => formatOrDash(cache_hit_rate, formatPercent),
};

function buildRows(runs: Comparison[]): string[][] {
  return [Object.keys(COLUMNS), ...runs.map((run) => Object.values(COLUMNS).map((formatCell) => formatCell(run)))];
}

const FORMATS = {
  table(runs: Comparison[]): string {
    const rows = buildRows(runs);
    const getWidth = (index: number) => Math.max(...rows.map((row) => row[index]?.length ?? 0));
    const padCell = (cell: string, index: number) => cell[index ? "padStart" : "padEnd"](getWidth(index));
    return rows.map((row) => row.map(padCell).join("  ")).join("\n");
  },
  markdown(runs: Comparison[]): string {
    const escapeCell = (cell: string) => cell.replace(/[\\`*_[\]<|&~]/g, "\\$&");
    const [header = [], ...body] = buildRows(runs).map((row) => row.map(escapeCell));
    const separator = header.map((_, column) => (column ? "---:" : "---"));
    return [header, separator, ...body].map((row) => `| ${row.join(" | ")} |`).join("\n");
  },
  json: (runs: Comparison[]) => JSON.stringify({ runs }),
};

export function define(command: Command): void {
  command
    .argument("<batches...>", "graded output directories or summary files; wins and losses are against the first")
    .addOption(new Option("--format <format>", "how to print").choices(Object.keys(FORMATS)).default("table"))
    .addOption(new Option("--json", "short for --format json").implies({ format: "json" }))
    .addOption(new Option("--markdown", "short for --format markdown").implies({ format: "markdown" }))
    .action((paths: string[], { format }: { format: keyof typeof FORMATS }) => {
      process.stdout.write(`${FORMATS[format](compareRuns(paths))}\n`);
    });
}
