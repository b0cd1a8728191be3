import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { stringify } from "yaml";
import { getWinnerEvents } from "../events/log.ts";
import { readLog } from "../events/log-file.ts";
import { listMadeTools, madeToolSchema, splitUsage } from "../strategies/self-evolving.ts";
import { UsageError } from "../util/errors.ts";
import { parseOrThrow } from "../util/validate.ts";
import { findLog } from "./resume.ts";

/** Writes the tools that the agent made in a run as a new bundle, and returns their names. */
export function saveTools(run: string, directory: string): string[] {
  const log = findLog(resolve(run));
  const events = getWinnerEvents(readLog(log));
  const tools = listMadeTools(events).map((tool) => parseOrThrow(madeToolSchema, tool, `A tool in ${log}`));
  if (tools.length === 0)
    throw new UsageError(`The agent made no tool in ${run}. It can under --config self-evolving.`);
  if (existsSync(directory) && readdirSync(directory).length > 0)
    throw new UsageError(`${directory} is not empty. Name a new directory for the bundle.`);

  mkdirSync(join(directory, "bin"), { recursive: true });
  for (const { name, script } of tools) writeFileSync(join(directory, "bin", name), script, { mode: 0o755 });
  const entries = tools.map(({ name, description, usage }) => [
    name,
    { docstring: description, arguments: splitUsage(usage).map(toArgumentEntry) },
  ]);
  writeFileSync(join(directory, "config.yaml"), stringify({ tools: Object.fromEntries(entries) }, { version: "1.1" }));
  return tools.map(({ name }) => name);
}

function toArgumentEntry(usageToken: string) {
  const name = usageToken.replace(/^\[|\]$/g, "");
  return { name, type: "string", description: "", required: name === usageToken };
}
