import { loadEnvironment } from "../config/environment.ts";
import { readConfigSources } from "../config/load.ts";
import { buildConfig, type Options } from "../config/options.ts";
import { mergeRepositoryConfig } from "../config/repository.ts";
import type { ConfigLayer } from "../config/schema.ts";
import { readProblemStatement, resolveRepositorySource } from "../config/task.ts";
import type { ForgeTask, Review } from "../forge/resolve-task.ts";
import type { Env } from "../model/types.ts";
import { findCheckout, readBranch } from "../workspace/checkout.ts";
import type { Hooks, TaskPlan } from "./execute.ts";

export interface RunRequest extends Options, Pick<Hooks, "env" | "signal"> {
  /** The directory of a run to continue. */
  resume?: string;
  trustLog?: boolean;
  /** Set if the settings are only to be printed. */
  print_config?: boolean;
  /** The feedback to answer, for a follow-up on a pull request. */
  review?: Review;
}

export interface RunPlan extends TaskPlan {
  env: Env;
  /** Set if the issue or the repository is on a forge, or the patch is to become a pull request. It must be closed. */
  forgeTask?: ForgeTask;
  /** The user's checkout, unless the repository is in the image or a temporary clone. */
  checkout?: string;
  /** The checkout's branch at the start, if the patch is to be applied. */
  branch?: string;
}

/** Builds the user's configuration, merged over the stored one for a resume. Each file is read once. */
export async function resolveSettings(request: RunRequest) {
  const options = { ...request, config: readConfigSources(request.config) };
  if (request.resume === undefined) return { options, config: await buildConfig(options), previousEvents: undefined };
  return (await import("./resume.ts")).loadResumeState(request.resume, options);
}

/** Finds the settings, the issue and the repository of a run. It starts no sandbox and calls no model. */
export async function resolveRun(request: RunRequest): Promise<RunPlan> {
  const { options, config: userConfig, previousEvents } = await resolveSettings(request);
  const { env = loadEnvironment(userConfig.env_var_path), signal = new AbortController().signal, review } = request;
  const { problem_statement: statement, actions } = userConfig;
  const usesForge = statement.github_url || userConfig.env.repo.github_url || actions.open_pr;
  const forgeTask = usesForge
    ? await (await import("../forge/resolve-task.ts")).resolveForgeTask(userConfig, { env, signal, review })
    : undefined;

  try {
    const [started] = previousEvents ?? [];
    const { id, problem } = started?.type === "run_started" ? started : (forgeTask ?? readProblemStatement(statement));
    const repository = resolveRepositorySource(
      forgeTask?.directory ? { path: forgeTask.directory } : userConfig.env.repo,
    );
    const hostPath = "hostPath" in repository ? repository.hostPath : undefined;
    const config = hostPath ? await mergeRepositoryConfig(userConfig, options, hostPath) : userConfig;
    const checkout = forgeTask?.clonedFrom ? undefined : hostPath;
    return {
      task: { id, problem, repository, fields: config.problem_statement.extra_fields },
      config,
      origin: describeOrigin(hostPath, forgeTask),
      previousEvents,
      env,
      forgeTask,
      checkout,
      branch: checkout && config.actions.apply_patch_locally ? readBranch(findCheckout(checkout)) : undefined,
    };
  } catch (error) {
    await forgeTask?.close();
    throw error;
  }
}

function describeOrigin(path: string | undefined, forgeTask?: ForgeTask): ConfigLayer {
  if (!forgeTask) return { env: { repo: { path } } };
  const { id, problem: text, issueUrl = null, clonedFrom = null } = forgeTask;
  return {
    problem_statement: { id, text, path: null, github_url: issueUrl },
    env: { repo: { path, github_url: clonedFrom } },
  };
}
