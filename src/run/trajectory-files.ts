import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { stringify } from "yaml";
import * as z from "zod";
import { UsageError } from "../util/errors.ts";
import { parseJson, readUserText, writeAtomically } from "../util/files.ts";
import { parseOrThrow } from "../util/validate.ts";
import { parseRecordedConfig } from "./recorded-config.ts";

const MAX_MEGABYTES = 500;
const DEMO_FIELDS = ["role", "content", "tool_calls", "tool_call_ids", "agent", "message_type"];
const DEMO_HEADER =
  "# A demonstration. Edit the assistant's messages, then play them with: tsugi run-replay --traj_path FILE\n";

function readTrajectory<Shape extends z.ZodRawShape>(path: string, shape: Shape) {
  return parseOrThrow(z.object(shape), parseJson(readUserText(path, "trajectory", MAX_MEGABYTES), path), path);
}

const getStem = (path: string) => basename(path).replace(/\.traj(\.json)?$|\.json$/, "");

/** Writes the `.pred` next to the `.traj` at `path`, and returns its path. */
export function extractPrediction(path: string): string {
  const { info } = readTrajectory(path, { info: z.object({ submission: z.string().nullish() }) });
  const outputPath = join(dirname(path), `${getStem(path)}.pred`);
  const runName = basename(resolve(path, "../.."));
  const prediction = { model_name_or_path: runName, instance_id: getStem(path), model_patch: info.submission ?? null };
  writeAtomically(outputPath, JSON.stringify(prediction));
  return outputPath;
}

export interface DemoOptions {
  output_dir: string;
  suffix: string;
  overwrite?: boolean;
  include_user?: boolean;
}

/** Writes a `.traj`'s conversation as YAML to edit, and returns its path. */
export function writeDemonstration(path: string, options: DemoOptions): string {
  const { history, replay_config: config } = readTrajectory(path, {
    history: z.array(z.looseObject({ role: z.string() })),
    replay_config: z.unknown().optional(),
  });
  const directory = join(options.output_dir, basename(dirname(resolve(path))) + options.suffix);
  const outputPath = join(directory, `${getStem(path)}.demo.yaml`);
  if (!options.overwrite && existsSync(outputPath))
    throw new UsageError(`${outputPath} exists. Pass --overwrite to replace it.`);

  const roles = options.include_user ? ["assistant", "user", "tool"] : ["assistant"];
  const messages = history
    .filter(({ role, is_demo }) => roles.includes(role) && !is_demo)
    .map((message) => Object.fromEntries(DEMO_FIELDS.map((field) => [field, message[field]])));
  const demonstration = { history: messages, replay_config: parseRecordedConfig(config) };
  const yaml = stringify(demonstration, { version: "1.1", lineWidth: 0, blockQuote: "literal" });
  mkdirSync(directory, { recursive: true });
  writeAtomically(outputPath, DEMO_HEADER + yaml);
  return outputPath;
}
