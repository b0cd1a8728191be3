import * as z from "zod";
import type { CheckEvent } from "../../checks/check.ts";
import { formatEvidence } from "../../events/evidence.ts";
import { isTestAsset } from "../../workspace/file-kinds.ts";
import { reviewPatch } from "../builtin/submit.ts";
import { defineTool, type Tool, type ToolContext, type ToolResult } from "../tool.ts";
import { collectEvidence } from "./evidence.ts";

const SCRATCH_NAME = /(^|\/)(repro|debug|scratch|te?mp)[^/]*$|\.(bak|orig|rej|log|out|tmp)$/i;

export const createCompactSubmitTool = (): Tool =>
  defineTool({
    name: "submit",
    description:
      "Ends the task. Runs test_command with and without your fix; if it fails with it, you get the output instead.",
    parameters: z.object({ summary: z.string().optional(), test_command: z.string().optional() }),
    commandParameter: "test_command",
    async run({ summary, test_command: command }, context) {
      const objection = context.hasUnseenErrors
        ? "Not submitted yet. Fix the errors above, or submit again."
        : await reviewPatch(context, (path) => isScratchFile(path, context));
      if (objection) return { output: objection, status: "failed" };

      const result = command?.trim() ? await collectEvidence(command, context) : { evidence: undefined };
      if ("failure" in result) return formatFailure(result.failure);
      const { evidence } = result;
      context.submission = {
        summary: summary?.trim() || undefined,
        evidence,
        patch: context.workspace.snapshots.patch,
      };
      return {
        output: evidence ? `Submitted. The command ${formatEvidence(evidence)}.` : "Submitted.",
        end: "submitted",
      };
    },
  });

/** A new test, or a file that an editor created, is usually meant for the patch and not worth a step to ask about. */
function isScratchFile(path: string, { createdPaths }: ToolContext): boolean {
  return SCRATCH_NAME.test(path) || !(isTestAsset(path) || createdPaths.has(path));
}

function formatFailure({ output, notRun, exitCode, timedOut }: CheckEvent): ToolResult {
  const cause = notRun ?? (timedOut ? "timed out" : `failed with exit code ${exitCode}`);
  return { output: `${output.trimEnd()}\nNot submitted: test_command ${cause}.`.trimStart(), status: "failed" };
}
