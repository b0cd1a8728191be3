import * as z from "zod";
import { isGeneratedPath } from "../../workspace/generated-files.ts";
import { summarizePatch } from "../../workspace/patch.ts";
import { reportExcludedPaths } from "../excluded-paths.ts";
import { defineTool, type Tool, type ToolContext } from "../tool.ts";
import { formatTruncatedList } from "../truncated-list.ts";

const MAX_LISTED_FILES = 30;

export const createSubmitTool = (): Tool =>
  defineTool({
    name: "submit",
    description: "Hands in your changes and ends the task.",
    parameters: z.object({}),
    async run(_, context) {
      const objection = await reviewPatch(context, () => true);
      return objection ? { output: objection, status: "failed" } : { output: "Submitted.", end: "submitted" };
    },
  });

/** Returns a reason to reject the submission. Each is given only once. `isSuspect` selects the new files to report. */
export async function reviewPatch(context: ToolContext, isSuspect: (path: string) => boolean) {
  const { workspace, sentReviews, settings } = context;
  const { snapshots } = workspace;
  const warnings = [
    ["review_empty_patch", checkEmptyPatch(snapshots.patch)],
    ["review_new_files", checkNewFiles(snapshots.patch, isSuspect)],
  ] as const;
  for (const [assist, warning] of warnings) {
    if (!warning || !settings.assists[assist] || sentReviews.has(assist)) continue;
    sentReviews.add(assist);
    return `Not submitted yet. ${warning}`;
  }
  // An excluded directory is build output, which does not justify another step.
  const excludedPaths = settings.assists.report_left_out ? await snapshots.listLeftOut() : [];
  const sourcePaths = excludedPaths.filter((path) => !path.endsWith("/") && !isGeneratedPath(path));
  const notice = reportExcludedPaths(sourcePaths, context);
  return notice && `Not submitted yet. ${notice}\nSubmit again if the fix does not need them.`;
}

function checkEmptyPatch(patch: Buffer): string | undefined {
  if (patch.length > 0) return undefined;
  return "The patch is empty: no file has changed. Find the code and change it first, unless no change is needed.";
}

function checkNewFiles(patch: Buffer, isSuspect: (path: string) => boolean): string | undefined {
  const added = summarizePatch(patch.toString()).filter(({ isNew, path }) => isNew && isSuspect(path));
  if (added.length === 0) return undefined;
  return [
    "The patch adds these files:",
    ...formatTruncatedList(added, MAX_LISTED_FILES, ({ path }) => path).map((entry) => `  ${entry}`),
    "Delete any that were only for trying things out, then submit again.",
  ].join("\n");
}
