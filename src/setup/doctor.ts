import { existsSync } from "node:fs";
import { join } from "node:path";
import { bundleProvider } from "../bundles/index.ts";
import { type CheckEvent, getConfiguredChecks } from "../checks/check.ts";
import { createCheckRunner, requireRunnable } from "../checks/runner.ts";
import { loadEnvironment } from "../config/environment.ts";
import { buildConfig, type Options } from "../config/options.ts";
import { mergeRepositoryConfig, REPOSITORY_CONFIG_FILE } from "../config/repository.ts";
import type { Config } from "../config/schema.ts";
import { collectSecrets } from "../config/secrets.ts";
import { findHostRepository } from "../config/task.ts";
import { getBranchName } from "../forge/branch.ts";
import { createForge } from "../forge/connect.ts";
import { runHostGit } from "../forge/git.ts";
import { resolveLocation } from "../forge/locate.ts";
import { getCloneUrl } from "../forge/reference.ts";
import { formatTokenHint } from "../forge/servers.ts";
import { openStaging } from "../forge/staging.ts";
import { resolveEndpoint } from "../model/endpoint.ts";
import type { Env } from "../model/types.ts";
import { createTempDirectory } from "../sandbox/backends/host.ts";
import { openSandbox } from "../sandbox/open.ts";
import { findProgram, runOnHost } from "../sandbox/process.ts";
import { openTaskWorkspace } from "../strategies/in-workspace.ts";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { WORKFLOW_PATHS } from "./init.ts";

/** `missing` prevents `tsugi run` or leaves its patch unverified. `optional` only disables an optional feature. */
export interface Finding {
  subject: string;
  status: "ok" | "missing" | "optional";
  /** The detected value, or the error and its fix. */
  detail: string;
}

/** Earlier versions ignore `GIT_CONFIG_COUNT`, which is how the token is passed. */
const MIN_GIT_VERSION = "2.31";
const MAX_OUTPUT_LINES = 10;

/** Runs `action` and reports a finding for `subject`. Returns its result, or undefined if it throws. */
type Probe = <T>(
  subject: string,
  action: () => T | Promise<T>,
  describe?: (value: T) => string,
) => Promise<T | undefined>;

/** Reported with the status `optional`. */
class OptionalError extends UsageError {}

/** Checks every prerequisite of a run without calling the model. A failure skips only the checks that depend on it. */
export async function runDiagnostics(options: Options, signal: AbortSignal, report: (finding: Finding) => void) {
  const probe: Probe = async (subject, action, describe = String) => {
    try {
      const value = await action();
      report({ subject, status: "ok", detail: describe(value) });
      return value;
    } catch (error) {
      signal.throwIfAborted();
      report({
        subject,
        status: error instanceof OptionalError ? "optional" : "missing",
        detail: getErrorMessage(error),
      });
      return undefined;
    }
  };

  const userConfig = await buildConfig(options);
  const env = loadEnvironment(userConfig.env_var_path);
  const hasGit = await probe("git", checkGitVersion);
  const root = await probe("repository", () => findHostRepository(userConfig.env.repo.path));
  const describeSettings = (merged: Config) =>
    merged === userConfig ? "valid" : `valid, with ${REPOSITORY_CONFIG_FILE}`;
  const loadSettings = () => (root ? mergeRepositoryConfig(userConfig, options, root) : userConfig);
  const config = (await probe("settings", loadSettings, describeSettings)) ?? userConfig;
  await probe("model", () => `${resolveEndpoint(config.agent.model, env).name} (not called)`);
  const hasSandbox = await probe("sandbox", () => checkSandbox(config, signal));
  if (!root || !hasGit) return;

  const context = { config, secrets: collectSecrets(config, env), toolProviders: [bundleProvider], signal };
  if (hasSandbox) await runSetupAndChecks(root, context, probe);
  await probe("pull requests", () =>
    checkPushAccess(root, env, signal).catch((error) => Promise.reject(new OptionalError(getErrorMessage(error)))),
  );
  await probe("workflow", () => findWorkflow(root));
}

async function runSetupAndChecks(root: string, context: Parameters<typeof openTaskWorkspace>[1], probe: Probe) {
  const { config, signal } = context;
  const checks = getConfiguredChecks(config.checks);
  if (!config.checks.test_command) {
    const message = `checks.test_command is not set in ${REPOSITORY_CONFIG_FILE}, which tsugi init writes.`;
    await probe("tests", () => Promise.reject(new OptionalError(message)));
  }
  if (checks.length === 0 && config.env.post_startup_commands.length === 0) return;

  const openWorkspace = () => openTaskWorkspace({ id: "doctor", problem: "", repository: { hostPath: root } }, context);
  const workspace = await probe("set-up", openWorkspace, ({ sandbox }) => sandbox.facts.set_up ?? "done");
  if (!workspace) return;
  try {
    const runCheck = await createCheckRunner(workspace, config.checks.timeout, signal);
    for (const check of checks) await probe(check.kind, async () => describeBaseline(await runCheck(check, "before")));
  } finally {
    await workspace.close();
  }
}

function describeBaseline(result: CheckEvent): string {
  requireRunnable(result);
  const { command, passed, notRun, timedOut, failures, output } = result;
  if (passed) return `${command} passes`;
  const tail = output.trimEnd().split("\n").slice(-MAX_OUTPUT_LINES).join("\n");
  const problem = timedOut ? "timed out (checks.timeout)" : notRun;
  if (problem) throw new UsageError(`${command} ${problem}, so it cannot verify a patch.\n${tail}`.trim());
  const consequence = failures?.length ? "so only new failures will count" : "and names no failure to compare with";
  throw new OptionalError(`${command} fails before any change, ${consequence}.\n${tail}`.trim());
}

async function checkGitVersion(): Promise<string> {
  if (!findProgram("git")) throw new UsageError("Git is not installed. Install it: sudo apt-get install git");
  const version = (await runOnHost(["git", "--version"])).replace("git version ", "");
  if (version.localeCompare(MIN_GIT_VERSION, "en", { numeric: true }) >= 0) return version;
  throw new UsageError(`Git ${version} is too old. Install ${MIN_GIT_VERSION} or later.`);
}

async function checkSandbox({ env: { deployment } }: Config, signal: AbortSignal): Promise<string> {
  const sandbox = await openSandbox({ deployment, directories: [], signal });
  try {
    const { status } = await sandbox.shell.exec(["git", "--version"]);
    if (status !== 0)
      throw new UsageError(`The ${sandbox.backend} sandbox has no git. Install it there, or pass another --image.`);
    return sandbox.backend === "none" ? "none: commands are not isolated" : sandbox.backend;
  } finally {
    await sandbox.close();
  }
}

async function checkPushAccess(root: string, env: Env, signal: AbortSignal): Promise<string> {
  const { project, pushUrl } = await resolveLocation({ directory: root, env });
  if (!project)
    throw new UsageError("No GitHub or GitLab remote. If self-hosted, set GITHUB_SERVER_URL or CI_SERVER_URL.");
  const { server, path } = project;
  if (!server.token) throw new UsageError(`There is no token for ${server.url}: ${formatTokenHint(server)}.`);
  const { defaultBranch } = await createForge(project, signal).getProject();
  const scratch = createTempDirectory();
  try {
    const remote = { server, url: pushUrl ?? getCloneUrl(project) };
    const staging = await openStaging(join(scratch.path, "staging"), root, remote, signal);
    await staging.requirePushAccess(await runHostGit(root, ["rev-parse", "HEAD"]), getBranchName("doctor"), undefined);
    return `push access to ${path}; the base branch is ${defaultBranch}`;
  } finally {
    await scratch.remove();
  }
}

function findWorkflow(root: string): string {
  const workflowPath = Object.values(WORKFLOW_PATHS).find((path) => existsSync(join(root, path)));
  if (!workflowPath) throw new OptionalError("No CI workflow handles labels and reviews. Run tsugi init.");
  return workflowPath;
}
