import { listKeyFiles } from "../config/environment.ts";
import type { Termination } from "../events/events.ts";
import { SandboxError } from "../sandbox/backend.ts";
import { getErrorMessage } from "../util/errors.ts";
import { openWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { CheckedTermination, Outcome, StrategyContext, Task } from "./strategy.ts";

/** Opens a new sandbox with `task.repository`, and runs the setup commands in `config.env`. */
export async function openTaskWorkspace(
  task: Task,
  { config, secrets, toolProviders, signal }: Pick<StrategyContext, "config" | "secrets" | "toolProviders" | "signal">,
): Promise<Workspace> {
  const { deployment, post_startup_commands: commands, post_startup_command_timeout: timeoutSeconds } = config.env;
  const { env_variables, propagate_env_variables } = config.agent.tools;
  const variables = { ...env_variables, ...readHostVariables(propagate_env_variables) };
  const { repository, prepareRepository } = task;
  // A cache entry would store propagated variables, and cannot restore a server that setup starts with the network on.
  const isCacheable =
    config.env.setup_cache &&
    !prepareRepository &&
    "hostPath" in repository &&
    !deployment.network &&
    propagate_env_variables.length === 0;
  const setUp = { commands, timeoutSeconds, cache: isCacheable ? { inputs: config.env.setup_inputs } : undefined };
  const optionalInstallers = await Promise.all(
    toolProviders.map((provider) => provider.createInstaller?.(config.agent, task.problem, signal)),
  );
  const installers = optionalInstallers.filter((installer) => installer !== undefined);
  const credentials = { secrets, keyFiles: listKeyFiles(config), unmasked: config.env.unmasked_secrets };
  return openWorkspace({
    deployment,
    repository,
    variables,
    setUp,
    installers,
    ...credentials,
    prepareRepository,
    signal,
  });
}

/** Runs `callback` in a new workspace. Collects the patch and closes the sandbox even if `callback` rejects. */
export async function inWorkspace(
  task: Task,
  context: StrategyContext,
  callback: (workspace: Workspace) => Promise<CheckedTermination>,
): Promise<Outcome> {
  const { log, signal, resumeFrom } = context;
  const startTime = performance.now();
  const workspace = await openTaskWorkspace(task, context);
  const { sandbox, root, snapshots } = workspace;
  const { backend, facts } = sandbox;
  try {
    const conflict = resumeFrom && (await snapshots.restore(resumeFrom));
    if (conflict)
      throw new SandboxError(`The repository has changed, and the run's patch no longer applies: ${conflict}`);
    log.append({ type: "sandbox_ready", backend, root, facts, ms: Math.round(performance.now() - startTime) });

    const termination = await callback(workspace).catch((error) => classifyError(error, signal));
    const outcome: Outcome = await collectOutcome(workspace, termination, context);
    // `basePatch` is optional: without it, the patch applies only if its context lines match.
    if (!task.prepareRepository && outcome.patch.length > 0)
      outcome.basePatch = await snapshots.createBasePatch().catch(() => undefined);
    context.savePatch(outcome.patch);
    return outcome;
  } finally {
    await workspace.close();
  }
}

async function collectOutcome({ snapshots }: Workspace, termination: Termination, context: StrategyContext) {
  try {
    await snapshots.fullCheckpoint();
    const { patch } = snapshots;
    return {
      ...termination,
      patch,
      textPatch: await snapshots.createTextPatch(),
      leftOut: await snapshots.listLeftOut(),
    };
  } catch (error) {
    // Use the last checkpoint, or the saved patch if the sandbox failed while the patch was temporarily reverted.
    const patch = snapshots.patch.length > 0 ? snapshots.patch : context.getLastPatch();
    const ending = termination.ending === "submitted" ? classifyError(error, context.signal) : termination;
    return { ...ending, patch, textPatch: patch.toString(), leftOut: snapshots.newlyExcluded };
  }
}

export function readHostVariables(names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (name in process.env ? [[name, process.env[name] ?? ""]] : [])));
}

export function classifyError(error: unknown, signal: AbortSignal): Termination {
  if (signal.aborted) return { ending: "exit_interrupted", reason: "The run was interrupted." };
  const ending = error instanceof SandboxError ? "exit_environment_error" : "exit_error";
  return { ending, reason: getErrorMessage(error) };
}
