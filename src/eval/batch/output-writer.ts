import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Budget } from "../../agent/budget.ts";
import type { Config } from "../../config/schema.ts";
import { omitSecrets } from "../../config/secrets.ts";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { writePrivateFile } from "../../util/files.ts";
import { getPackageVersion } from "../../util/package.ts";
import type { SelectedDataset } from "../options.ts";
import { PREDICTIONS_FILE, type Prediction, writePredictions } from "../predictions.ts";
import type { RunRecord } from "./run-records.ts";

export const CONFIG_FILE = "run_batch.config.yaml";
const STATUSES_FILE = "run_batch_exit_statuses.yaml";
const PROVENANCE_FILE = "run_batch.provenance.json";

/** Rewrites get slower as the batch grows, so they are throttled to this fraction of the elapsed time. */
const MAX_WRITE_TIME_FRACTION = 1 / 50;

interface BatchState {
  config: Config;
  model: string;
  dataset: SelectedDataset;
  budget: Budget;
  records: Map<string, RunRecord>;
}

/** Maintains the top-level files of a batch directory, all of which are derived from the instances' files. */
export function createOutputWriter(directory: string, { config, model, dataset, budget, records }: BatchState) {
  const toYaml = (value: unknown) => stringify(value, { version: "1.1", lineWidth: 0 });
  const { source, split, sha256, badRows } = dataset;
  const platform = `${process.platform}-${process.arch}`;
  const versions = { tsugi: getPackageVersion(), node: process.version, platform };
  let timer: NodeJS.Timeout | undefined;
  let nextWriteTime = 0;

  function writeFiles(): void {
    const startTime = performance.now();
    const mapRecords = (getValue: (record: RunRecord) => unknown) =>
      Object.fromEntries([...records].map(([id, record]) => [id, getValue(record)]).filter(([, value]) => value));
    const statuses = {
      instances_by_exit_status: groupIdsByStatus(records),
      infrastructure_failures: mapRecords(({ standing, reason }) => standing === "failed" && reason),
      total_cost: budget.totals.cost,
    };
    const images = mapRecords(({ image }) => image);
    const provenance = { ...versions, model, dataset: { source, split, sha256, badRows }, images };
    writePredictions(join(directory, PREDICTIONS_FILE), readRunPredictions(directory));
    writePrivateFile(join(directory, STATUSES_FILE), toYaml(statuses));
    writePrivateFile(join(directory, PROVENANCE_FILE), `${JSON.stringify(provenance, null, 2)}\n`);
    nextWriteTime = startTime + (performance.now() - startTime) / MAX_WRITE_TIME_FRACTION;
  }

  function tryWriteFiles(): void {
    timer = undefined;
    try {
      writeFiles();
    } catch {
      // A failed write must not stop the runs. `close` writes again and throws if the error persists.
    }
  }

  writePrivateFile(join(directory, CONFIG_FILE), toYaml(omitSecrets(config)));
  writeFiles();
  return {
    addRecord(id: string, record: RunRecord): void {
      records.set(id, record);
      timer ??= setTimeout(tryWriteFiles, Math.max(0, nextWriteTime - performance.now()));
    },
    close(): void {
      clearTimeout(timer);
      writeFiles();
    },
  };
}

export function groupIdsByStatus(records: ReadonlyMap<string, RunRecord>): Record<string, string[]> {
  const ids: Record<string, string[]> = {};
  for (const [id, { status }] of records) {
    ids[status] ??= [];
    ids[status].push(id);
  }
  return ids;
}

export function readPrediction(path: string): Prediction {
  try {
    const prediction = JSON.parse(readFileSync(path, "utf8"));
    return { ...prediction, model_patch: prediction.model_patch ?? "" };
  } catch (error) {
    throw new UsageError(`Cannot read ${path}: ${getErrorMessage(error)}. Remove its directory to rerun the instance.`);
  }
}

/** Includes every run in `directory`, even those of instances outside the current selection. */
function* readRunPredictions(directory: string): Generator<Prediction> {
  for (const id of readdirSync(directory).sort()) {
    const path = join(directory, id, `${id}.pred`);
    if (existsSync(path)) yield readPrediction(path);
  }
}
