import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listKeyFiles } from "../../config/environment.ts";
import type { Config } from "../../config/schema.ts";
import { collectSecrets } from "../../config/secrets.ts";
import type { Env } from "../../model/types.ts";
import { SandboxError } from "../../sandbox/backend.ts";
import { readHostVariables } from "../../strategies/in-workspace.ts";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { createPrivateDirectory, writePrivateFile } from "../../util/files.ts";
import type { Instance, TestSpec } from "../instance.ts";
import { retryTransientFailures } from "../retry.ts";
import { getLogParser } from "./parsers.ts";
import { addExitCodeMarker, runInstanceTests, type TestRunOptions } from "./run-tests.ts";
import { getReportDirectory } from "./summary.ts";
import { buildTestReport, detectFailureCause, type Grade } from "./test-report.ts";

export const LOG_FILE = "test_output.txt";

export interface GradingContext extends TestRunOptions {
  /** Parent of the per-instance report directories. */
  directory: string;
  /** Overrides `TestSpec.network`. */
  network?: boolean;
  /** Reruns the tests even if a log exists for the same patch and script. */
  redo: boolean;
}

/** Omits the agent's shell variables, which would change the test runners' output. */
export function createGradingContext(
  config: Config & { output_dir: string },
  model: string,
  { env, signal }: { env: Env; signal: AbortSignal },
): GradingContext {
  const { deployment, post_startup_commands: commands, post_startup_command_timeout: seconds } = config.env;
  return {
    directory: getReportDirectory(config.output_dir, model),
    deployment,
    setUp: { commands, timeoutSeconds: seconds },
    variables: readHostVariables(config.agent.tools.propagate_env_variables),
    secrets: collectSecrets(config, env),
    keyFiles: listKeyFiles(config),
    unmasked: config.env.unmasked_secrets,
    seconds: config.instances.test_timeout,
    redo: config.redo_existing,
    signal,
  };
}

/** Tests `patch`, which may be empty, in a new sandbox and writes SWE-bench's report files. */
export function gradePatch(instance: Instance, patch: string, context: GradingContext): Promise<Grade> {
  return testPatch(instance, patch, context).catch((error) => {
    context.signal.throwIfAborted();
    return toErrorGrade(error);
  });
}

async function testPatch(instance: Instance, patch: string, context: GradingContext): Promise<Grade> {
  const script = addExitCodeMarker(requireScript(instance));
  const network = context.network ?? (requireTestSpec(instance).network || context.deployment.network);
  const options = { ...context, deployment: { ...context.deployment, network } };
  const directory = join(context.directory, instance.id);
  const [logPath, digestPath] = [join(directory, LOG_FILE), join(directory, "inputs.sha256")];

  const inputs = [instance.code, script, patch, options.deployment, options.setUp, options.variables];
  const digest = createHash("sha256").update(JSON.stringify(inputs)).digest("hex");
  // `digest` covers a host directory's path but not its contents.
  const isReusable = !context.redo && instance.code.kind !== "directory" && existsSync(digestPath);
  if (isReusable && readFileSync(digestPath, "utf8") === digest) return gradeLog(instance, logPath, context.directory);

  rmSync(directory, { recursive: true, force: true });
  createPrivateDirectory(directory);
  writePrivateFile(join(directory, "patch.diff"), patch);
  writePrivateFile(join(directory, "eval.sh"), script);
  const runTests = () => runInstanceTests(instance, script, patch, options);
  const isSandboxFailure = (outcome: PromiseSettledResult<unknown>) =>
    outcome.status === "rejected" && outcome.reason instanceof SandboxError;
  const result = await retryTransientFailures(runTests, isSandboxFailure, context.signal);
  writePrivateFile(logPath, result.log);
  if (result.status !== "finished") {
    const blame = result.status === "patch_did_not_apply" ? "patch" : "unclear";
    return { outcome: "error", cause: { reason: result.status, blame }, message: `See ${logPath}` };
  }
  const grade = await gradeLog(instance, logPath, context.directory);
  if (grade.cause?.blame !== "infrastructure") writePrivateFile(digestPath, digest);
  return grade;
}

/** Grades the test log at `path`, and writes `ID/report.json` under `directory`. */
export async function gradeLog(instance: Instance, path: string, directory: string): Promise<Grade> {
  try {
    const log = readFileSync(path, "utf8");
    const report = buildTestReport(requireTestSpec(instance), log);
    createPrivateDirectory(join(directory, instance.id));
    writePrivateFile(join(directory, instance.id, "report.json"), JSON.stringify({ [instance.id]: report }, null, 4));
    if (report.resolved) return { outcome: "resolved" };
    const cause = detectFailureCause(log);
    // If the tests ran, a network or disk error in the log may be unrelated to their failure.
    return { outcome: "unresolved", cause: cause && (report.tests_status ? { ...cause, blame: "unclear" } : cause) };
  } catch (error) {
    return toErrorGrade(error);
  }
}

/** Throws unless one of `instances` can be graded. Called before any model cost is incurred. */
export function checkGradable(instances: Instance[]): void {
  const instance = instances.find(({ testSpec }) => testSpec?.script) ?? instances[0];
  if (instance) requireScript(instance);
}

/** Returns the instance's test script. Throws if it has none, or if its log parser is unknown. */
function requireScript(instance: Instance): string {
  const { script, parser } = requireTestSpec(instance);
  if (!script) throw new UsageError(`${instance.id} has no eval_script, so its tests cannot be run.`);
  getLogParser(parser);
  return script;
}

function requireTestSpec({ id, testSpec }: Instance): TestSpec {
  if (!testSpec) throw new UsageError(`${id} lists no tests in FAIL_TO_PASS, so it cannot be graded.`);
  return testSpec;
}

/** An instance that cannot be graded must neither abort the others nor count as unresolved. */
function toErrorGrade(error: unknown): Grade {
  const reason = error instanceof SandboxError ? "sandbox_failed" : "cannot_be_graded";
  return { outcome: "error", cause: { reason, blame: "infrastructure" }, message: getErrorMessage(error) };
}
