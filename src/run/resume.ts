import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { hasMultipleAttempts } from "../config/attempts.ts";
import { readConfigSources } from "../config/load.ts";
import { buildConfig } from "../config/options.ts";
import type { Config, ConfigLayer } from "../config/schema.ts";
import { getKey } from "../config/swe-agent/raw-config.ts";
import type { LoggedEvent, RunStartedEvent } from "../events/events.ts";
import { readLog } from "../events/log-file.ts";
import { UsageError } from "../util/errors.ts";
import { signConfig } from "./config-signature.ts";
import { getRunFiles } from "./files.ts";
import { assertNoRedactedSetting, restoreConfig } from "./redacted-config.ts";
import type { RunRequest } from "./resolve.ts";

/** Reads the run in `directory`, and merges `options` over its stored configuration. */
export async function loadResumeState(directory: string, options: RunRequest) {
  if (options.issue !== undefined)
    throw new UsageError("--issue cannot be used with --resume: a resumed run continues the issue in its log.");
  const path = findLog(resolve(directory));
  const events = readLog(path);
  const started = events[0] as RunStartedEvent;
  const { id, model, seal } = started;
  const lastEvent = events.at(-1);
  if (lastEvent?.type === "run_ended" && lastEvent.status === "submitted" && lastEvent.attempt === undefined)
    throw new UsageError(`The run in ${directory} has been submitted already.`);

  const outputDir = dirname(dirname(path));
  const files = getRunFiles(outputDir, id);
  if (files.log !== path) throw new UsageError(`To be resumed, the log must be at ${files.log}.`);
  const restored = restoreConfig(started, options.env);
  const recorded = restored ?? (started.config as Config);
  if (!options.trustLog && !restored && !(seal && seal === signConfig(recorded))) {
    throw new UsageError(
      `The log in ${directory} has no valid signature from this user and machine. Its settings can run host commands ` +
        "and send your API keys to any server. Read them with --print_config, then pass --trust-log; or use tsugi run-replay.",
    );
  }
  // The default model depends on which keys are set, and those may have changed.
  const pinnedModel = recorded.agent.agent_configs.length > 0 ? {} : { agent: { model: { name: model } } };
  const recordedLayers = [recorded as ConfigLayer, pinnedModel, { output_dir: outputDir }];
  const resumedOptions = { ...options, config: [...recordedLayers, ...readConfigSources(options.config)] };
  const original = await buildConfig({ config: recordedLayers, onWarning() {} });
  const config = await buildConfig(resumedOptions);
  assertSameStrategy(original, config);
  assertNoIgnoredChange(original, config, events);
  if (!restored && !options.print_config) assertNoRedactedSetting(config);
  return { options: resumedOptions, config, previousEvents: events };
}

const ISSUE_KEYS = ["text", "path", "github_url", "id"].map((name) => `problem_statement.${name}`);
const FIRST_MESSAGE_KEYS = ["system_template", "instance_template", "strategy_template", "demonstrations"].map(
  (name) => `agent.templates.${name}`,
);

/** Throws if `requested` changes a setting that has no effect on a resumed run. */
function assertNoIgnoredChange(original: Config, requested: Config, events: LoggedEvent[]): void {
  const isChanged = (key: string) => !isDeepStrictEqual(getKey(original, key) ?? null, getKey(requested, key) ?? null);
  const issueKey = ISSUE_KEYS.find(isChanged);
  if (issueKey)
    throw new UsageError(`${issueKey} cannot change with --resume: the run continues the issue in its log.`);
  if (resolve(requested.output_dir ?? "") !== original.output_dir)
    throw new UsageError(`--output-dir cannot change with --resume: the run's files stay in ${original.output_dir}.`);

  // Pipelines and further attempts render these templates again.
  const hasOneConversation = !hasMultipleAttempts(original) && !["rag", "agentless"].includes(original.agent.type);
  const hasTaskMessage = events.some((event) => event.type === "message" && event.kind === "task");
  const templateKey = hasOneConversation && hasTaskMessage && FIRST_MESSAGE_KEYS.find(isChanged);
  if (templateKey)
    throw new UsageError(`${templateKey} cannot change with --resume: the log already has the run's first messages.`);
}

/** A different strategy would restart the task and overwrite the stored patch. */
function assertSameStrategy(original: Config, requested: Config): void {
  const getMaxAttempts = ({ agent }: Config) => agent.retry_loop.max_attempts || Number.POSITIVE_INFINITY;
  if (original.agent.type !== requested.agent.type)
    throw new UsageError(
      `The run has agent.type ${original.agent.type}, and cannot be resumed as ${requested.agent.type}.`,
    );
  if (
    hasMultipleAttempts(original) !== hasMultipleAttempts(requested) ||
    getMaxAttempts(requested) < getMaxAttempts(original)
  )
    throw new UsageError("A resumed run cannot drop attempts, or go from one to several. Leave out --attempts.");
}

/** `path` is the log file, its directory, or an output directory that contains exactly one run. */
export function findLog(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  const getLogPath = (directory: string) => join(directory, `${basename(directory)}.jsonl`);
  const candidates = [path, ...readdirSync(path).map((name) => join(path, name))];
  const [log, ...others] = candidates.map(getLogPath).filter(existsSync);
  if (!log) throw new UsageError(`There is no run in ${path}.`);
  if (others.length > 0) throw new UsageError(`${path} holds several runs. Name one, such as ${dirname(log)}.`);
  return log;
}
