import * as z from "zod";
import { parseHistory } from "../agent/demonstration.ts";
import type { ConfigSource } from "../config/load.ts";
import type { ConfigLayer } from "../config/schema.ts";
import { getKey } from "../config/swe-agent/raw-config.ts";
import type { RunStartedEvent } from "../events/events.ts";
import { filterEvents, getWinnerEvents } from "../events/log.ts";
import { MAX_LOG_MEGABYTES, readLog } from "../events/log-file.ts";
import { createOfflineReply } from "../model/offline.ts";
import type { AssistantPart, Model } from "../model/types.ts";
import { UsageError } from "../util/errors.ts";
import { parseJson, readUserText } from "../util/files.ts";
import { mergeDeep } from "../util/merge.ts";
import { buildPathPattern } from "../util/paths.ts";
import { parseYaml } from "../util/yaml.ts";
import type { RunReport } from "./publish.ts";
import { getRecordedBundles, parseRecordedConfig } from "./recorded-config.ts";
import { type RunOptions, run } from "./run.ts";

interface Recording {
  replies: AssistantPart[][];
  /** The repository path during the recording, which `replies` may contain. */
  root?: string;
  problem: string;
  config: ConfigSource[];
}

/** Runs the replies of a log or a `.traj` through the agent loop in a sandbox, without calling a model. */
export async function replay(path: string, options: RunOptions = {}): Promise<RunReport> {
  const readRecording = path.endsWith(".jsonl") ? readLogRecording : readTrajectoryRecording;
  const { replies, root: oldRoot, problem, config } = readRecording(path);
  let newRoot = "";
  const replaceRoot = (text: string) => (oldRoot ? text.replace(buildPathPattern(oldRoot), () => newRoot) : text);
  const replacePartRoot = (part: AssistantPart) =>
    part.type === "tool-call"
      ? { ...part, arguments: replaceRoot(part.arguments) }
      : { ...part, text: replaceRoot(part.text) };

  const customModel: Model = {
    name: "replay",
    async complete() {
      const parts = replies.shift();
      return parts
        ? createOfflineReply(parts.map(replacePartRoot))
        : { failure: "rejected", message: "The recording ends here." };
    },
  };
  const onEvent: RunOptions["onEvent"] = (event) => {
    if (event.type === "sandbox_ready") newRoot = event.root;
    options.onEvent?.(event);
  };
  const overrides = { agent: { model: { per_instance_call_limit: 0 } }, problem_statement: { text: problem } };
  const sources = [...config, overrides, ...[options.config ?? []].flat()];
  return run({ ...options, config: sources, customModel, onEvent, openPr: false });
}

/** Takes only the agent's protocol and tool settings from the log. Sandbox and access settings come from the user. */
function readLogRecording(path: string): Recording {
  const allEvents = readLog(path);
  const { problem, config } = allEvents[0] as RunStartedEvent;
  const events = getWinnerEvents(allEvents);
  const { agent: baseAgent } = config as ConfigLayer;
  const agents = baseAgent?.agent_configs ?? [];
  const winningAgent = mergeDeep(baseAgent, agents[((events[0]?.attempt ?? 1) - 1) % agents.length]);
  const { type, tools, max_requeries } = (winningAgent as ConfigLayer["agent"]) ?? {};
  const replies = filterEvents(events, "reply").flatMap(({ parts, refusal }) => (refusal ? [] : [parts]));
  // A log without `review_empty_patch` was recorded without that review.
  const assists = { review_empty_patch: false, ...tools?.assists };
  // Only the last reply of a pipeline holds edits.
  const isPipeline = type === "rag" || type === "agentless";
  const replayTools = { ...tools, assists, bundles: getRecordedBundles(config), propagate_env_variables: [] };
  const agent: ConfigLayer["agent"] = { type: isPipeline ? "rag" : type, max_requeries, tools: replayTools };
  const root = filterEvents(events, "sandbox_ready")[0]?.root;
  return { replies: isPipeline ? replies.slice(-1) : replies, root, problem, config: [{ agent }] };
}

const stepSchema = z.object({ action: z.string(), thought: z.string().nullish(), state: z.unknown().optional() });
const trajectorySchema = z.object({
  trajectory: z.array(stepSchema).default([]),
  info: z.object({ tsugi_version: z.string().optional() }).optional(),
  replay_config: z.unknown().optional(),
});

/** A `.traj` lists its actions as steps. A demonstration has only the replies, in its run's action format. */
function readTrajectoryRecording(path: string): Recording {
  const text = readUserText(path, "trajectory", MAX_LOG_MEGABYTES);
  const document = /^\s*\{/.test(text) ? parseJson(text, path) : parseYaml(text, path);
  const { data } = trajectorySchema.safeParse(document);
  const config = parseRecordedConfig(data?.replay_config);
  const isDemonstration = data?.trajectory.length === 0 && getKey(document, "history");
  const { replies, root, protocol } = isDemonstration
    ? convertHistory(document, config, path)
    : convertSteps(data?.trajectory ?? []);
  if (replies.length === 0)
    throw new UsageError(`${path} has no steps: a .traj holds a "trajectory" list, each entry with an "action".`);

  // An edit that SWE-agent rejected must not be auto-repaired, or the recorded retry would apply on top of it.
  const isTsugiRecording = data?.info?.tsugi_version || getKey(config, "agent.tools.assists");
  const tools = {
    parse_function: { type: protocol },
    commands: getKey(config, "agent.tools.commands"),
    bundles: getRecordedBundles(config),
    registry_variables: getKey(config, "agent.tools.registry_variables"),
    // Recorded steps contain no reply to a pre-submit review.
    assists: {
      review_empty_patch: false,
      ...(isDemonstration ? Object(getKey(config, "agent.tools.assists")) : { review_new_files: false }),
    },
  };
  // Recorded format errors must not end the replay.
  const agent = { tools, max_requeries: replies.length + 1 };
  const preset = isTsugiRecording ? "default" : "paper";
  return { replies, root, problem: `A replay of ${path}`, config: [preset, { agent } as ConfigLayer] };
}

function convertSteps(steps: z.output<typeof stepSchema>[]) {
  // Old trajectories hold the state as JSON text.
  const { state = "" } = steps[0] ?? {};
  const [, root] = /"working_dir": ?"([^"]+)"/.exec(typeof state === "string" ? state : JSON.stringify(state)) ?? [];
  const fence = "`".repeat(8);
  const replies = steps.map(({ thought, action }): AssistantPart[] => [
    { type: "text", text: `${thought?.trim() ?? ""}\n${fence}\n${action}\n${fence}` },
  ]);
  return { replies, root, protocol: "thought_action" };
}

function convertHistory(document: unknown, config: unknown, path: string) {
  const messages = parseHistory(document, path).filter(({ role, isDemo }) => role === "assistant" && !isDemo);
  const defaultProtocol = messages.some(({ calls }) => calls.length > 0) ? "function_calling" : "thought_action";
  const name = getKey(config, "env.repo.repo_name");
  const root = getKey(config, "env.repo.path") ?? (name ? `/${name}` : undefined);
  return {
    replies: messages.map(({ text, calls }): AssistantPart[] => [{ type: "text", text }, ...calls]),
    root: typeof root === "string" ? root : undefined,
    protocol: getKey(config, "agent.tools.parse_function.type") ?? defaultProtocol,
  };
}
