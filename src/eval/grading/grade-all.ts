import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { loadEnvironment } from "../../config/environment.ts";
import { createOutputDirectory, getRunFiles } from "../../run/files.ts";
import { UsageError } from "../../util/errors.ts";
import { formatCount } from "../../util/format.ts";
import { runInParallel } from "../../util/parallel.ts";
import { getStableDirectory } from "../batch/experiment.ts";
import { CONFIG_FILE } from "../batch/output-writer.ts";
import { readRunRecord } from "../batch/run-records.ts";
import type { Instance } from "../instance.ts";
import { checkDeployment } from "../instance-workspace.ts";
import { type DatasetOptions, loadDatasetConfig, loadInstances, type SelectedDataset } from "../options.ts";
import { readPredictions } from "../predictions.ts";
import { createGradingContext, type GradingContext, gradeLog, gradePatch, LOG_FILE } from "./grade.ts";
import { type FinishedRun, gradeRun } from "./grade-run.ts";
import { type Summary, summarizeGrades, writeSummary } from "./summary.ts";
import type { Grade } from "./test-report.ts";

export interface GradeOptions extends DatasetOptions {
  /** A predictions file; `gold` for the reference solutions; `none` for the untouched code. */
  predictions?: string;
  /** A directory of `ID/test_output.txt` logs to grade without running tests. */
  logs?: string;
  onGrade?(id: string, grade: Grade, progress: { done: number; total: number }): void;
  signal?: AbortSignal;
}

export interface GradeReport {
  directory: string;
  summary: Summary;
}

/** The patches or logs to grade. `model` names their reports. */
interface Submission {
  model: string;
  hasInstance(instance: Instance): boolean;
  grade(instance: Instance, context: GradingContext): Promise<Grade>;
}

/** Grades predictions or logs, and writes SWE-bench's reports and summary. */
export async function grade(options: GradeOptions): Promise<GradeReport> {
  const { predictions, logs, network, signal = new AbortController().signal } = options;
  const source = predictions ?? logs;
  if (!source || (predictions && logs)) throw new UsageError("Pass either --predictions or --logs.");
  const config = await loadDatasetConfig(options);
  const dataset = await loadInstances(config, options);
  const submission = logs ? findLogs(logs) : await loadPatches(source, dataset, options);
  const submitted = dataset.instances.filter(submission.hasInstance);
  if (submitted.length === 0 && dataset.instances.length > 0) {
    const expected = logs ? `ID/${LOG_FILE}` : "patch";
    throw new UsageError(`${source} has no ${expected} for any instance, such as ${dataset.instances[0]?.id}.`);
  }
  if (!logs) checkDeployment(submitted, config.env.deployment);

  const label = `grade-${submission.model}-${basename(dataset.source)}`;
  // A batch's grades are written to the batch directory, where compare-runs reads them.
  const directory = resolve(
    config.output_dir ?? getBatchDirectory(source) ?? getStableDirectory(label, resolve(source)),
  );
  createOutputDirectory(directory);
  const env = loadEnvironment(config.env_var_path);
  const context = createGradingContext({ ...config, output_dir: directory }, submission.model, { env, signal });

  const grades = new Map<string, Grade>();
  setMaxListeners(0, signal);
  await runInParallel(submitted, config.num_workers, async (instance) => {
    signal.throwIfAborted();
    const result = await submission.grade(instance, { ...context, network });
    grades.set(instance.id, result);
    options.onGrade?.(instance.id, result, { done: grades.size, total: submitted.length });
  });
  const summary = summarizeGrades(dataset.instances, grades);
  writeSummary(directory, submission.model, summary);
  return { directory, summary };
}

function findLogs(directory: string): Submission {
  const getLogPath = ({ id }: Instance) => join(directory, id, LOG_FILE);
  return {
    model: basename(resolve(directory)),
    hasInstance: (instance) => existsSync(getLogPath(instance)),
    grade: (instance, context) => gradeLog(instance, getLogPath(instance), context.directory),
  };
}

async function loadPatches(source: string, dataset: SelectedDataset, { onWarning }: GradeOptions): Promise<Submission> {
  if (source === "gold" || source === "none") {
    const getPatch = ({ reference }: Instance) => (source === "gold" ? reference : "");
    return {
      model: source,
      hasInstance: (instance) => getPatch(instance) !== undefined,
      grade: (instance, context) => gradePatch(instance, getPatch(instance) ?? "", context),
    };
  }
  const predictions = await readPredictions(source);
  const patches = new Map(predictions.map(({ instance_id, model_patch }) => [instance_id, model_patch]));
  const unknownIds = [...patches.keys()].filter((id) => !dataset.allIds.has(id));
  const count = formatCount(unknownIds.length, "prediction");
  if (unknownIds.length > 0) onWarning?.(`Skipped ${count} with an unknown instance_id, such as ${unknownIds[0]}.`);
  // A batch's predictions are graded as `run-batch --grade` would, which depends on each run's exit status.
  const batch = getBatchDirectory(source);
  const runs = new Map<string, FinishedRun>();
  for (const { id } of dataset.instances) {
    const record = batch && patches.has(id) && readRunRecord(batch, id);
    if (record) runs.set(id, { record, log: getRunFiles(batch, id).log });
  }
  return {
    model: predictions[0]?.model_name_or_path ?? "",
    hasInstance: ({ id }) => patches.has(id) && runs.get(id)?.record.standing !== "cut short",
    grade: (instance, context) => gradeRun(instance, patches.get(instance.id) ?? "", context, runs.get(instance.id)),
  };
}

/** Returns the directory of the predictions file `source`, if `run-batch` wrote it. */
function getBatchDirectory(source: string): string | undefined {
  return source.endsWith(".json") && existsSync(join(dirname(source), CONFIG_FILE)) ? dirname(source) : undefined;
}
