import { formatLeftOutPaths, isCachePath } from "../workspace/generated-files.ts";
import type { ToolContext } from "./tool.ts";

const MAX_NAMED_PATHS = 20;

/** Returns a notice of the excluded `paths` not yet reported to the model, and marks them as reported. */
export function reportExcludedPaths(
  paths: string[],
  { settings, reportedExcludedPaths }: ToolContext,
): string | undefined {
  if (!settings.assists.report_left_out) return undefined;
  const unreported = paths.filter((path) => !isCachePath(path) && !reportedExcludedPaths.has(path));
  if (unreported.length === 0) return undefined;
  for (const path of unreported) reportedExcludedPaths.add(path);
  return `Left out of the patch (ignored, generated, over 64 MB or holding secrets): ${formatLeftOutPaths(unreported, MAX_NAMED_PATHS)}`;
}
