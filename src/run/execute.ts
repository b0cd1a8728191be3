import { isDeepStrictEqual } from "node:util";
import { Budget } from "../agent/budget.ts";
import { type ActionCheck, provideTools } from "../agent/session.ts";
import { bundleProvider } from "../bundles/index.ts";
import { resolveCheckResults } from "../checks/verdict.ts";
import { getCostLimit, listAgents, listModels } from "../config/attempts.ts";
import { loadEnvironment } from "../config/environment.ts";
import type { Config, ConfigLayer } from "../config/schema.ts";
import { collectSecrets, omitSecrets } from "../config/secrets.ts";
import { type ExitStatus, LOG_FORMAT, type LoggedEvent, type RunStartedEvent, type Totals } from "../events/events.ts";
import { listBilledCalls } from "../events/log.ts";
import { redactStrings } from "../events/redaction.ts";
import { type Backoff, createBackoff, createModel } from "../model/index.ts";
import type { ModelSettings } from "../model/settings.ts";
import type { Delta, Env, Model } from "../model/types.ts";
import { classifyError } from "../strategies/in-workspace.ts";
import { loadStrategy } from "../strategies/index.ts";
import type { Outcome, Strategy, StrategyContext, Task } from "../strategies/strategy.ts";
import { createBuiltInTools } from "../tools/catalogue.ts";
import type { Tool } from "../tools/tool.ts";
import { mergeDeep } from "../util/merge.ts";
import { getPackageVersion } from "../util/package.ts";
import { signConfig } from "./config-signature.ts";
import { generateOutputPath, getRunFiles, type RunFiles } from "./files.ts";
import { openRecorder } from "./recorder.ts";

/** Extension points for a program that starts a run. */
export interface Hooks {
  /** Called before each action runs, and may reject it. */
  beforeAction?: ActionCheck;
  /** Called with each event as it is logged. */
  onEvent?(event: LoggedEvent): void;
  /** Receives the model's text as it streams. Deltas are not logged or redacted. */
  onDelta?(delta: Delta): void;
  tools?: Tool[];
  /** Overrides the configured strategy. */
  strategy?: Strategy;
  /** Overrides the configured model. */
  customModel?: Model;
  /** The source of API keys. Defaults to `process.env` merged over `.env`. */
  env?: Env;
  /** Aborting ends the run with the patch so far. */
  signal?: AbortSignal;
}

export interface TaskHooks extends Hooks {
  /** Shared by the runs of a batch. */
  backoff?: Backoff;
  totalBudget?: Budget;
}

export interface TaskPlan {
  task: Task;
  config: Config;
  /** The resolved issue and repository locations, stored with `config` for a resume. */
  origin?: ConfigLayer;
  /** The log of a run to resume. */
  previousEvents?: LoggedEvent[];
}

export interface RunResult extends Outcome, Totals {
  id: string;
  status: ExitStatus;
  files: RunFiles;
}

/** Runs one task and writes its files. Rejects, with a `UsageError` or `SandboxError`, only if no work could start. */
export async function executeRun(plan: TaskPlan, hooks: TaskHooks): Promise<RunResult> {
  const { task, config, previousEvents } = plan;
  const { signal = new AbortController().signal, env = loadEnvironment(config.env_var_path), onDelta } = hooks;
  const onRetry = (text: string) => log.append({ type: "note", text });
  const { backoff = createBackoff(), beforeAction, onEvent } = hooks;
  const getModel = (settings: ModelSettings) => hooks.customModel ?? createModel(settings, { env, backoff, onRetry });
  // A missing API key or an unknown tool name must throw before any file or sandbox is created.
  const [model] = listModels(config).map(getModel) as [Model];
  for (const { tools } of listAgents(config)) createBuiltInTools(tools);
  const secrets = collectSecrets(config, env);

  const files = getRunFiles(config.output_dir?.replace("{id}", () => task.id) ?? generateOutputPath(), task.id);
  const recorder = openRecorder(files, secrets, previousEvents, onEvent);
  const { log } = recorder.store;
  const budget = new Budget(getCostLimit(config), hooks.totalBudget);
  for (const call of listBilledCalls(previousEvents ?? [])) budget.charge(call);

  const checks = beforeAction ? [beforeAction] : [];
  const toolProviders = [bundleProvider, provideTools(hooks.tools ?? [])];
  const dependencies = { config, model, budget, checks, toolProviders, onDelta, secrets, signal };
  const context: StrategyContext = {
    ...recorder.store,
    getAttemptStore: recorder.openStore,
    getModel: getModel,
    ...dependencies,
  };
  try {
    if (!previousEvents) log.append(createStartEvent(plan, model, secrets));
    const strategy = await loadStrategy(config, hooks.strategy);
    const outcome = { ...(await strategy(task, context)) };
    outcome.checks = resolveCheckResults(outcome, config.checks);
    return { ...recorder.finish(outcome, budget.totals), id: task.id, ...budget.totals, files };
  } catch (error) {
    recorder.abort(classifyError(error, signal), budget.totals);
    throw error;
  } finally {
    recorder.close();
  }
}

function createStartEvent({ task, config, origin }: TaskPlan, model: Model, secrets: string[]): RunStartedEvent {
  const { id, problem } = task;
  const metadata = { format: LOG_FORMAT, version: getPackageVersion(), id, problem, model: model.name };
  const unredacted = omitSecrets(mergeDeep(config, origin) as Config);
  const stored = redactStrings(unredacted, secrets);
  const unredactedSeal = isDeepStrictEqual(stored, unredacted) ? undefined : signConfig(unredacted);
  return { type: "run_started", ...metadata, config: stored, seal: signConfig(stored), unredactedSeal };
}
