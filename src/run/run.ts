import type { Options } from "../config/options.ts";
import { executeRun, type Hooks } from "./execute.ts";
import { publishResult, type RunReport } from "./publish.ts";
import { type RunPlan, resolveRun } from "./resolve.ts";

export interface RunOptions extends Options, Hooks {}

export interface ResumeOptions extends RunOptions {
  /** Accepts the log's settings without a valid signature from this user and machine. */
  trustLog?: boolean;
}

/** Runs the agent on an issue and returns its patch. Rejects only if the run could not start. */
export async function run(options: RunOptions): Promise<RunReport> {
  return runPlan(await resolveRun(options), options);
}

/** Continues a run from its log and last checkpoint. `options` override its stored settings. */
export async function resume(directory: string, options: ResumeOptions = {}): Promise<RunReport> {
  return runPlan(await resolveRun({ ...options, resume: directory }), options);
}

/** Executes `plan`, publishes its result, and releases what resolving it acquired. */
export async function runPlan(plan: RunPlan, hooks: Hooks): Promise<RunReport> {
  try {
    return await publishResult(plan, await executeRun(plan, { ...hooks, env: plan.env }));
  } finally {
    await plan.forgeTask?.close();
  }
}
