import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { MAX_LOG_MEGABYTES } from "../../events/log-file.ts";
import { SAFE_ID } from "../../run/files.ts";
import { UsageError } from "../../util/errors.ts";
import { readUserText } from "../../util/files.ts";
import { readRunRecord } from "../batch/run-records.ts";
import { RESULTS_FILE } from "../grading/summary.ts";
import { formatRecordError } from "../records.ts";

export interface RunUsage {
  steps: number;
  cost: number | null;
  /** Unknown for SWE-agent's runs. */
  tokens?: { input: number; cacheRead: number };
}

export interface BatchResults {
  graded: Set<string>;
  resolved: Set<string>;
  /** Ids of graded instances that had an infrastructure failure. */
  infraFailures: Set<string>;
  usages: RunUsage[];
}

const idList = z.array(z.string());
const summarySchema = z.object({ submitted_ids: idList, resolved_ids: idList, infra_failure_ids: idList.default([]) });
const statsSchema = z.object({ instance_cost: z.number().nullable(), api_calls: z.number() });
const trajectorySchema = z.object({ info: z.object({ model_stats: statsSchema.optional() }) });

/** `path` is a graded batch directory, Tsugi's or SWE-agent's, or a summary file. */
export function readBatchResults(path: string): BatchResults {
  const isDirectory = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const summaryPath = isDirectory ? join(path, RESULTS_FILE) : path;
  if (isDirectory && !existsSync(summaryPath)) {
    throw new UsageError(`${path} has not been graded: it has no ${RESULTS_FILE}. Run its batch again with --grade.`);
  }
  const summary = readJson(summaryPath, "summary", summarySchema);
  const graded = new Set(summary.submitted_ids);
  const runIds = isDirectory ? readdirSync(path).filter((id) => graded.has(id) && SAFE_ID.test(id)) : [];
  return {
    graded,
    resolved: new Set(summary.resolved_ids),
    infraFailures: new Set(summary.infra_failure_ids),
    usages: runIds.flatMap((id) => readRunUsage(path, id) ?? []),
  };
}

function readRunUsage(directory: string, id: string): RunUsage | undefined {
  const totals = readRunRecord(directory, id)?.totals;
  if (totals) return { steps: totals.calls, cost: totals.cost, tokens: totals.usage };
  const path = join(directory, id, `${id}.traj`);
  const stats = existsSync(path) ? readJson(path, "trajectory", trajectorySchema).info.model_stats : undefined;
  return stats && { steps: stats.api_calls, cost: stats.instance_cost };
}

function readJson<T>(path: string, description: string, schema: z.ZodType<T>): T {
  const text = readUserText(path, description, MAX_LOG_MEGABYTES);
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    throw new UsageError(`${path} is not a ${description}: ${formatRecordError(error)}`);
  }
}
