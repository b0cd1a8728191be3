import { posix } from "node:path";
import type { ToolSettings } from "../settings.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { createCompactBashTool } from "./bash.ts";
import { ChangeLinter, restrictToSyntax } from "./change-linter.ts";
import { createApplyPatchTool, createCompactCreateTool, createMultiReplaceTool } from "./editors.ts";
import { createReadTool } from "./read.ts";
import { prepareShell } from "./shell-setup.ts";
import { createCompactSubmitTool } from "./submit.ts";

/** The models that were trained on `apply_patch`. */
const PATCH_MODEL = /(^|[/.])gpt-([5-9]|\d\d(?!-turbo))|codex/;

/** Returns the compact tools, followed by the other `windowedTools`, which are callable but hidden. */
export function createCompactTools(settings: ToolSettings, modelName: string, windowedTools: Tool[]): Tool[] {
  const usesPatches = PATCH_MODEL.test(modelName) && !settings.withheld.apply_patch;
  const tools = [
    createCompactBashTool(settings),
    createReadTool(),
    { ...createMultiReplaceTool(), hidden: usesPatches },
    { ...createCompactCreateTool(), hidden: usesPatches },
    { ...createApplyPatchTool(), hidden: !usesPatches },
    createCompactSubmitTool(),
  ];
  const hiddenTools = windowedTools
    .filter(({ name }) => !tools.some((tool) => tool.name === name))
    .map((tool) => ({ ...tool, hidden: true, isEditor: tool.name === "edit" }));
  return [...tools, ...hiddenTools].map((tool) => ({ ...tool, acceptsVariants: true }));
}

/** Prepares the shell, and returns `context` with deferred linting and with `$SCRATCH` expanded in paths. */
export async function createCompactContext(context: ToolContext): Promise<ToolContext> {
  const { shell, linter, workspace } = context;
  await prepareShell(context);
  return {
    ...context,
    linter: restrictToSyntax(linter),
    changeLinter: new ChangeLinter(linter, workspace),
    resolve: (path) =>
      posix.resolve(
        shell.cwd,
        path.replace(/^\$(SCRATCH\b|\{SCRATCH\})/, () => shell.scratchDirectory),
      ),
  };
}
