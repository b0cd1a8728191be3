import { type Command, InvalidArgumentError } from "commander";
import { type ConfigSource, readConfigSources } from "../config/load.ts";
import { SANDBOX_TYPES } from "../sandbox/deployment.ts";
import { suggestClosest } from "../util/suggest.ts";
import { parseCount, parseDollars } from "./numbers.ts";

/** Reads each `--config` immediately, since a pipe can be read only once. */
export function addConfigFlag(command: Command, description = "settings to merge over the default preset"): Command {
  const appendSource = (source: string, previous: ConfigSource[] = []) => [...previous, ...readConfigSources(source)];
  return command.option("--config <preset|file>", `${description}; may be repeated`, appendSource);
}

export function parseSandboxType(text: string): string {
  if ((SANDBOX_TYPES as readonly string[]).includes(text)) return text;
  const suggestion = suggestClosest(text, SANDBOX_TYPES);
  throw new InvalidArgumentError(`It must be one of ${SANDBOX_TYPES.join(", ")}.${suggestion}`);
}

/** Flag names match the fields of the library's `Options`. */
export function addSandboxFlags(command: Command): Command {
  return addConfigFlag(command)
    .option("--sandbox <type>", `${SANDBOX_TYPES.join(", ")} (default: auto)`, parseSandboxType)
    .option("--image <image>", "a container image to work in")
    .option("--setup <command>", "prepares the repository; runs first, with network access")
    .option("--network", "leave the network on for the agent")
    .option("--output-dir <dir>", "where results go (default: under ~/.local/state/tsugi/runs)")
    .option("--json", "print the result as JSON");
}

/** Adds the sandbox flags and the check commands. */
export function addRunFlags(command: Command): Command {
  return addSandboxFlags(command)
    .option("--test-command <command>", "runs before and after the change; a new failure goes back to the agent")
    .option("--lint-command <command>", "the same, for a linter");
}

export function addModelFlags(command: Command): Command {
  return command
    .option("--model <provider/name>", 'the model, or "human" (default: one for whichever API key is set)')
    .option("--api-base <url>", "the model's server, if not the provider's own")
    .option("--max-steps <n>", "model call limit per task (default: the preset's; 0 for none)", parseCount)
    .option("--cost-limit <usd>", "cost limit per task (default: 3; 0 for none)", parseDollars)
    .option("--attempts <n>", "run n parallel attempts under one cost limit; keep the best", parseCount)
    .option("--print_config", "print the resolved configuration and stop");
}

/** Adds the instance selection flags of `run-batch` and `grade`. */
export function addDatasetFlags(command: Command): Command {
  return command
    .option("--instances <name|file>", "lite, verified, full, multilingual, humanevalfix[-LANGUAGE], or a file")
    .option("--split <split>", "of a named dataset (default: test)")
    .option("--filter <regex>", "keep the instances whose id starts with a match")
    .option("--slice <start:stop:step>", "keep a Python slice of them; a lone number keeps that many")
    .option("--shuffle", "shuffle first, as SWE-agent does")
    .option("--shard <i/n>", "keep every nth of the rest, from the ith (0 to n - 1)")
    .option("--workers <n>", "number of concurrent instances (default: 1)", parseCount)
    .option("--test-timeout <seconds>", "for one instance's tests (default: 1800)", parseCount)
    .option("--redo-existing", "rerun instances that already have results");
}
