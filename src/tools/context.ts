import { posix } from "node:path";
import type { Sandbox } from "../sandbox/open.ts";
import { createLinter } from "../syntax/index.ts";
import { ensureNewline } from "../util/format.ts";
import { isWithin } from "../util/paths.ts";
import { DiskFullError } from "../workspace/store.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { reportExcludedPaths } from "./excluded-paths.ts";
import type { ToolSettings } from "./settings.ts";
import { type FileContext, runTool, type Tool, type ToolContext, type ToolResult } from "./tool.ts";
import { UndoHistory } from "./undo-history.ts";
import { Viewer } from "./view/viewer.ts";

export function createFileContext(
  { shell, ripgrep }: Pick<Sandbox, "shell" | "ripgrep">,
  root: string,
  settings: ToolSettings,
  signal: AbortSignal,
): FileContext {
  return {
    settings,
    shell,
    root,
    ripgrep,
    viewer: new Viewer(settings.registry_variables.WINDOW),
    linter: createLinter(settings.lint),
    resolve: (path) => posix.resolve(shell.cwd, path),
    signal,
  };
}

export function createToolContext(workspace: Workspace, settings: ToolSettings, signal: AbortSignal): ToolContext {
  const files = createFileContext(workspace.sandbox, workspace.root, settings, signal);
  const reported = {
    sentReviews: new Set<string>(),
    reportedExcludedPaths: new Set<string>(),
    createdPaths: new Set<string>(),
  };
  return { ...files, workspace, history: new UndoHistory(), jobs: [], ...reported };
}

/** Runs `tool`, then updates the patch and the undo history with its changes. */
export async function executeTool(
  tool: Tool,
  args: Record<string, unknown>,
  context: ToolContext,
): Promise<ToolResult> {
  const { snapshots, root } = context.workspace;
  const result = await runTool(tool, args, context);
  const editedPath =
    result.edited && isWithin(result.edited.path, root) ? posix.relative(root, result.edited.path) : undefined;
  if (result.edited) context.history.push(result.edited);
  try {
    if (result.edited) await snapshots.checkpoint(editedPath);
    else if (tool.writes && result.status !== "refused") await recordChanges(context);
  } catch (error) {
    // The model can free disk space, and the next checkpoint then includes these changes.
    if (!(error instanceof DiskFullError)) throw error;
    result.output = ensureNewline(result.output) + error.message;
  }
  const excludedEdit = editedPath !== undefined && snapshots.isExcluded(editedPath) ? [editedPath] : [];
  const notice = reportExcludedPaths([...new Set([...snapshots.newlyExcluded, ...excludedEdit])], context);
  if (notice) result.output = ensureNewline(result.output) + notice;
  // Clears `context.end`, because a submission may be rejected and the run continue.
  const { end } = context;
  context.end = undefined;
  return end ? { ...result, end } : result;
}

/** Records all changes since the last checkpoint as one undo entry. */
export async function recordChanges({ workspace: { snapshots }, history }: ToolContext): Promise<void> {
  const { patch } = snapshots;
  await snapshots.checkpoint();
  if (!snapshots.patch.equals(patch)) history.push({ patch });
}
