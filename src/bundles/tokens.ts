import type { Session } from "../agent/session.ts";
import { recordChanges } from "../tools/context.ts";
import type { ToolResult } from "../tools/tool.ts";
import { summarizePatch } from "../workspace/patch.ts";

// A bundle command controls the run by printing one of these tokens.

const SUBMISSION = "<<SWE_AGENT_SUBMISSION>>";
const FORFEIT = "###SWE-AGENT-EXIT-FORFEIT###";
const RETRY_WITH_OUTPUT = "###SWE-AGENT-RETRY-WITH-OUTPUT###";
const RETRY_WITHOUT_OUTPUT = "###SWE-AGENT-RETRY-WITHOUT-OUTPUT###";

/** Whether `script` has one of `names` in command position. */
export function hasCommand(script: string, names: string[]): boolean {
  return script.split(/[\n;&|(]/).some((command) => names.includes(command.trim().split(/[\s)]/, 1).join("")));
}

/** Applies any control token in the output of a bundle command to `result`. */
export async function handleControlTokens(result: ToolResult, home: string, session: Session): Promise<ToolResult> {
  const { context, log } = session;
  const { output } = result;
  if (output.includes(RETRY_WITH_OUTPUT)) return { output: output.replaceAll(RETRY_WITH_OUTPUT, ""), status: "failed" };
  if (output.includes(RETRY_WITHOUT_OUTPUT)) return { output: "That did not work. Try again.", status: "failed" };
  if (output.includes(FORFEIT)) return { output: output.replaceAll(FORFEIT, ""), end: "exit_forfeit" };
  if (!output.includes(SUBMISSION)) return result;

  const patchFile = await context.shell.read(`${home}/model.patch`);
  if (patchFile.kind !== "file") return result;
  const bundlePatch = patchFile.bytes.toString();
  await recordChanges(context);
  // The run's patch is always submitted, since it keeps what `git diff` loses, so a mismatch is only reported.
  if (joinPatchPaths(bundlePatch) !== joinPatchPaths(context.workspace.snapshots.patch.toString())) {
    const text =
      "The bundle's model.patch and the run's patch change different files. The former is this step's output.";
    log.append({ type: "note", text });
  }
  return { output: bundlePatch, end: "submitted" };
}

function joinPatchPaths(patch: string): string {
  const paths = summarizePatch(patch).map(({ path }) => path);
  return paths.sort().join();
}
