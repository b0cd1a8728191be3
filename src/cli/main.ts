import { Command, CommanderError, Option } from "commander";
import { SandboxError } from "../sandbox/backend.ts";
import { UsageError } from "../util/errors.ts";
import { getPackageVersion } from "../util/package.ts";
import { printError } from "../util/terminal.ts";

/** Each command is defined by `define` in `commands/NAME.ts`, which is loaded only if that command is requested. */
const COMMANDS: Record<string, { summary: string; alias?: string }> = {
  run: { summary: "fix an issue and write the patch", alias: "r" },
  apply: { summary: "apply a run's patch to the repository" },
  "run-replay": { summary: "replay a recorded run without a model" },
  "save-tools": { summary: "save the tools that an agent created" },
  inspect: { summary: "print a run, or a table of runs", alias: "i" },
  inspector: { summary: "view runs in a browser", alias: "I" },
  "run-batch": { summary: "run every instance of a dataset", alias: "b" },
  grade: { summary: "test patches against a dataset and score them" },
  "compare-runs": { summary: "compare the results of batches", alias: "cr" },
  "merge-preds": { summary: "merge the predictions of shards" },
  "extract-pred": { summary: "write the .pred file of a .traj" },
  "traj-to-demo": { summary: "turn a .traj into YAML to edit" },
  "quick-stats": { summary: "group runs by exit status", alias: "qs" },
  "update-prices": { summary: "download current model prices and context windows" },
  clean: { summary: "remove the sandboxes that a crash left behind" },
  init: { summary: "write a repository's settings and CI workflow" },
  doctor: { summary: "list what a run would lack, with the fixes" },
  ci: { summary: "answer a label, comment or review from a CI job" },
  mcp: { summary: "serve the file tools to another agent, over MCP" },
  hook: { summary: "guard the edits of Claude Code, as its hook" },
};

const CONFIG_KEY_FLAG = /^--(\w+(?:\.[\w-]+)+|[a-z]+(?:_[a-z]+)+|suffix)(?:=|$)/;

async function main(args: string[]): Promise<void> {
  const program = new Command("tsugi")
    .description("An issue goes in, a patch comes out.")
    .version(getPackageVersion())
    .exitOverride();
  const requested = args[0] === "help" ? args[1] : args[0];
  for (const [name, { summary, alias }] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (alias) command.alias(alias);
    if (!requested || (requested !== name && requested !== alias)) continue;
    (await import(`./commands/${name}.ts`)).define(command);
    args = args.map((arg) => normalizeFlag(arg, command));
    addDottedFlags(command, args);
  }
  await program.parseAsync(args, { from: "user" });
}

/** Rewrites a flag to its declared spelling, so that hyphens and underscores are interchangeable. */
function normalizeFlag(arg: string, { options }: Command): string {
  const hyphenate = (flag = "") => flag.replaceAll("_", "-");
  const findDeclared = (flag: string) => options.find(({ long }) => hyphenate(long) === hyphenate(flag))?.long;
  return arg.replace(/^--[\w-]+(?==|$)/, (flag) => findDeclared(flag) ?? flag);
}

/** Declares a flag for each configuration key in `args`. These flags override every `--config`. */
function addDottedFlags(command: Command, args: string[]): void {
  const hasFlag = (name: string) => command.options.some(({ long }) => long === `--${name}`);
  if (!hasFlag("config")) return;
  const valuesByKey = new Map<string, string[]>();
  for (const key of args.flatMap((arg) => CONFIG_KEY_FLAG.exec(arg)?.[1] ?? [])) {
    if (hasFlag(key)) continue;
    command.addOption(new Option(key === "no_config_file" ? `--${key}` : `--${key} <value>`).hideHelp());
    command.on(`option:${key}`, (value = "true") => valuesByKey.set(key, [...(valuesByKey.get(key) ?? []), value]));
  }
  command.addHelpText("after", "\nEvery key of the configuration is a flag too, such as --agent.model.temperature 0.2");
  command.hook("preAction", async () => {
    if (valuesByKey.size === 0) return;
    const { parseDottedFlag } = await import("../config/dotted.ts");
    const layers = Array.from(valuesByKey, ([key, values]) => parseDottedFlag(key, values));
    command.setOptionValue("config", [...(command.getOptionValue("config") ?? []), ...layers]);
  });
}

function reportError(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  const isSetupError = error instanceof UsageError || error instanceof SandboxError;
  const isExpected = isSetupError || (error instanceof Error && ("syscall" in error || error.name === "AbortError"));
  const text = error instanceof Error ? (isExpected ? error.message : error.stack) : undefined;
  printError(text ?? String(error));
  process.exitCode = isSetupError ? 2 : 1;
}

// Ignores EPIPE from a closed reader such as `head`, so that the run still writes its patch.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
main(process.argv.slice(2)).catch(reportError);
