import type { Deployment } from "../../sandbox/deployment.ts";
import { quoteShell } from "../../sandbox/quote.ts";
import { openWorkspace, type Workspace, type WorkspaceRequest } from "../../workspace/workspace.ts";
import { END_MARKER, type Instance } from "../instance.ts";
import { withInstanceWorkspace } from "../instance-workspace.ts";
import { EXIT_MARKER } from "./test-report.ts";

const MAX_LOG_BYTES = 32 * 1024 * 1024;

export interface TestRunOptions
  extends Pick<WorkspaceRequest, "setUp" | "variables" | "secrets" | "keyFiles" | "unmasked" | "signal"> {
  deployment: Deployment;
  /** Timeout for the whole script. */
  seconds: number;
}

interface TestRunResult {
  status: "finished" | "patch_did_not_apply" | "tests_timed_out" | "test_output_too_long";
  log: string;
}

/** Applies `patch` in a new sandbox and runs `script` there. */
export function runInstanceTests(instance: Instance, script: string, patch: string, options: TestRunOptions) {
  const { seconds, signal } = options;
  return withInstanceWorkspace(instance, options.deployment, async (instanceOptions): Promise<TestRunResult> => {
    const workspace = await openWorkspace({ ...options, ...instanceOptions });
    try {
      const applyError = patch && (await applyPatch(workspace, patch));
      if (applyError) return { status: "patch_did_not_apply", log: applyError };
      const { shell, root } = workspace;
      const path = `${shell.directory}/eval.sh`;
      await shell.writeOrThrow(path, script);
      const command = `cd ${quoteShell(root)} && bash ${quoteShell(path)}`;
      const result = await shell.run(command, { seconds, maxBytes: MAX_LOG_BYTES, signal });
      signal.throwIfAborted();
      if (result.timedOut) return { status: "tests_timed_out", log: result.output };
      // In truncated output, a test whose result was dropped would count as failed.
      return { status: result.isTruncated ? "test_output_too_long" : "finished", log: result.output };
    } finally {
      await workspace.close();
    }
  });
}

/** Makes `script` print the tests' exit code, because the script exits with that of its cleanup commands. */
export function addExitCodeMarker(script: string): string {
  const end = new RegExp(`^(?::|echo) ['"]${END_MARKER}['"]$`, "m");
  return script.replace(end, (line) => `tests_exit_code=$?\n${line}\necho "${EXIT_MARKER}: $tests_exit_code"`);
}

/** As lenient as SWE-bench's harness. The last command accepts a patch that the image already contains in part. */
const APPLY_COMMANDS = [
  'git apply --whitespace=nowarn "$1"',
  'git apply --3way "$1" || { git reset -q; false; }',
  'patch --batch --forward --fuzz=5 -p1 -i "$1" || git apply --check --reverse "$1"',
];

/** Returns the first command's error output if no command applies `patch`. */
async function applyPatch({ shell, root, snapshots }: Workspace, patch: string): Promise<string | undefined> {
  const path = `${shell.directory}/patch.diff`;
  await shell.writeOrThrow(path, patch.replace(/\n?$/, "\n"));
  let applyError: string | undefined;
  for (const command of APPLY_COMMANDS) {
    const { status, stderr } = await shell.exec(["bash", "-c", `cd "$0" || exit; ${command}`, root, path]);
    if (status === 0) return undefined;
    applyError ??= stderr || "git apply failed";
    await snapshots.restore(Buffer.alloc(0));
  }
  return applyError;
}
