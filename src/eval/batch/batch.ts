import { setMaxListeners } from "node:events";
import { basename, resolve } from "node:path";
import { Budget } from "../../agent/budget.ts";
import { listAgents, listModels } from "../../config/attempts.ts";
import { loadEnvironment } from "../../config/environment.ts";
import type { Config } from "../../config/schema.ts";
import { omitSecrets } from "../../config/secrets.ts";
import type { LoggedEvent, Totals } from "../../events/events.ts";
import { parseExitStatus } from "../../events/termination.ts";
import { createBackoff, createModel } from "../../model/index.ts";
import type { Model } from "../../model/types.ts";
import type { Hooks } from "../../run/execute.ts";
import { createOutputDirectory, getRunFiles } from "../../run/files.ts";
import { lockDirectory } from "../../run/lock.ts";
import { createBuiltInTools } from "../../tools/catalogue.ts";
import { runInParallel } from "../../util/parallel.ts";
import { checkGradable, createGradingContext, type GradingContext } from "../grading/grade.ts";
import { gradeRun } from "../grading/grade-run.ts";
import { type Summary, summarizeGrades, writeSummary } from "../grading/summary.ts";
import type { Grade } from "../grading/test-report.ts";
import type { Instance } from "../instance.ts";
import { checkDeployment } from "../instance-workspace.ts";
import { type DatasetOptions, loadDatasetConfig, loadInstances } from "../options.ts";
import { checkSameExperiment, findBatchDirectory, getExperiment } from "./experiment.ts";
import { createOutputWriter, readPrediction } from "./output-writer.ts";
import { runInstance } from "./run-instance.ts";
import { type RunRecord, readPreviousRun } from "./run-records.ts";

/** This many consecutive failures indicate a common cause, such as an invalid API key or a stopped engine. */
const MAX_CONSECUTIVE_FAILURES = 10;

export type BatchEvent =
  | { type: "planned"; directory: string; total: number; finishedBefore: ReadonlyMap<string, RunRecord>; spent: Totals }
  | { type: "began"; id: string }
  | { type: "event"; id: string; event: LoggedEvent }
  /** `isNew` is false for an instance that only had to be graded. */
  | { type: "ended"; id: string; record: RunRecord; isNew: boolean; grade?: Grade };

export interface BatchOptions extends DatasetOptions, Omit<Hooks, "onEvent"> {
  grade?: boolean;
  /** Cost limit in US dollars for the whole batch, including earlier invocations. 0 disables it. */
  totalCostLimit?: number;
  onProgress?(event: BatchEvent): void;
}

export interface BatchReport {
  directory: string;
  ids: string[];
  /** By instance id. An instance that never started has no record. */
  records: Map<string, RunRecord>;
  /** Totals of all runs, including archived unfinished ones. */
  spent: Totals;
  badRows: string[];
  /** The reason, if the batch stopped before running all instances. */
  stopped?: string;
  summary?: Summary;
}

export function loadBatchConfig(options: BatchOptions): Promise<Config> {
  const model = { total_cost_limit: options.totalCostLimit };
  return loadDatasetConfig(options, { agent: { model }, instances: { evaluate: options.grade } });
}

/** Runs the agent on every selected instance that has no finished run in the output directory. */
export async function runBatch(options: BatchOptions): Promise<BatchReport> {
  const settings = await loadBatchConfig(options);
  const { onProgress, env = loadEnvironment(settings.env_var_path), signal = new AbortController().signal } = options;
  // Validates the shared settings once, before any instance starts.
  const models = listModels(settings);
  const [{ name: model }] = models.map((entry) => options.customModel ?? createModel(entry, { env })) as [Model];
  for (const { tools } of listAgents(settings)) createBuiltInTools(tools);
  const dataset = await loadInstances(settings, options);
  checkDeployment(dataset.instances, settings.env.deployment);
  if (settings.instances.evaluate) checkGradable(dataset.instances);

  const experiment = getExperiment(model, omitSecrets(settings));
  const label = `${model}-${basename(dataset.source)}`;
  const directory = resolve(settings.output_dir ?? findBatchDirectory(label, [experiment, dataset.sha256]));
  const config = { ...settings, output_dir: directory };
  createOutputDirectory(directory);
  const lockError = `Another run-batch is in progress in ${directory}. Wait for it, or pass another --output-dir.`;
  const releaseLock = lockDirectory(directory, lockError);
  try {
    const costLimit = config.agent.model.total_cost_limit || models[0].total_cost_limit;
    const budget = new Budget(costLimit, undefined, "batch_cost");
    const { records, queue } = planBatch(dataset.instances, config, experiment, budget);
    const outputWriter = createOutputWriter(directory, { config, model, dataset, budget, records });
    const grading = config.instances.evaluate && createGradingContext(config, basename(directory), { env, signal });
    const hooks = { ...options, env, signal, backoff: createBackoff(), totalBudget: budget };
    const grades = new Map<string, Grade>();
    let consecutiveFailures = 0;
    let stopped: string | undefined;

    async function processInstance(instance: Instance): Promise<void> {
      const { id } = instance;
      const previous = records.get(id);
      const isNew = previous?.standing !== "finished";
      if (isNew) stopped ??= budget.checkLimit()?.reason;
      if (signal.aborted || (isNew ? stopped : !grading)) return;
      onProgress?.({ type: "began", id });
      const onEvent = (event: LoggedEvent) => onProgress?.({ type: "event", id, event });
      const record = isNew ? await runInstance(instance, config, { ...hooks, onEvent }) : previous;
      if (isNew) {
        outputWriter.addRecord(id, record);
        // Repeated failures are not counted, or they would block the retry of other failed instances.
        if (record.standing !== "failed") consecutiveFailures = 0;
        else if (previous?.standing !== "failed") consecutiveFailures++;
        if (consecutiveFailures >= MAX_CONSECUTIVE_FAILURES)
          stopped ??= `${consecutiveFailures} instances in a row could not be run.`;
        if (record.standing === "cut short") stopped ??= record.reason;
      }
      const grade = grading ? await gradeBatchRun(instance, record, directory, grading) : undefined;
      if (grade) grades.set(id, grade);
      onProgress?.({ type: "ended", id, record, isNew, grade });
    }

    setMaxListeners(0, signal);
    const finishedBefore = new Map([...records].filter(([, { standing }]) => standing === "finished"));
    onProgress?.({ type: "planned", directory, total: queue.length, finishedBefore, spent: budget.totals });
    await runInParallel(queue, config.num_workers, processInstance)
      .catch((error) => {
        if (!signal.aborted) throw error;
      })
      .finally(outputWriter.close);

    const ids = dataset.instances.map(({ id }) => id);
    const summary = grading ? summarizeGrades(dataset.instances, grades) : undefined;
    if (summary) writeSummary(directory, basename(directory), summary);
    if (signal.aborted) stopped = "The batch was interrupted.";
    return { directory, ids, records, spent: budget.totals, badRows: dataset.badRows, stopped, summary };
  } finally {
    releaseLock();
  }
}

/** Queues previously failed instances last, so that permanent failures do not block the others. */
function planBatch(instances: Instance[], config: Config & { output_dir: string }, experiment: object, budget: Budget) {
  const records = new Map<string, RunRecord>();
  for (const { id } of config.redo_existing ? [] : instances) {
    const { started, record } = readPreviousRun(config.output_dir, id, budget);
    if (started && record?.standing === "finished") checkSameExperiment(started, experiment, config.output_dir);
    if (record) records.set(id, record);
  }
  const getFailureRank = ({ id }: Instance) => Number(records.get(id)?.standing === "failed");
  return { records, queue: instances.toSorted((a, b) => getFailureRank(a) - getFailureRank(b)) };
}

async function gradeBatchRun(instance: Instance, record: RunRecord, directory: string, grading: GradingContext) {
  if (record.standing === "cut short") return undefined;
  const { prediction, log } = getRunFiles(directory, instance.id);
  // A run that could not start may have no files.
  const hasPatch = record.standing === "finished" || record.status !== parseExitStatus(record.status);
  return gradeRun(instance, hasPatch ? readPrediction(prediction).model_patch : "", grading, { record, log });
}
