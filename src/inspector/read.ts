import { closeSync, openSync, readSync } from "node:fs";
import { basename } from "node:path";
import { MAX_LOG_MEGABYTES, readLog } from "../events/log-file.ts";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { readUserText } from "../util/files.ts";
import { convertEventLog } from "./formats/log.ts";
import { convertMiniSweAgentTrajectory } from "./formats/mini-swe-agent.ts";
import { convertSweAgentTrajectory } from "./formats/swe-agent.ts";
import type { Run } from "./run.ts";

export const RUN_SUFFIX = /\.(jsonl|traj|traj\.json)$/;

export function getRunId(path: string): string {
  return basename(path).replace(RUN_SUFFIX, "");
}

export function readRun(path: string): Run {
  try {
    if (path.endsWith(".jsonl")) return convertEventLog(readLog(path));
    const data = JSON.parse(readUserText(path, "run", MAX_LOG_MEGABYTES));
    return (data?.messages ? convertMiniSweAgentTrajectory : convertSweAgentTrajectory)(data, getRunId(path));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot read the run ${path}: ${getErrorMessage(error)}`);
  }
}

/** Predictions and datasets are also .jsonl files and can be large, so only the first 512 bytes are read. */
export function isEventLog(path: string): boolean {
  const head = Buffer.alloc(512);
  const descriptor = openSync(path, "r");
  try {
    return /"type":\s*"run_started"/.test(head.toString("utf8", 0, readSync(descriptor, head)));
  } finally {
    closeSync(descriptor);
  }
}
