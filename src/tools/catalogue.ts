import { UsageError } from "../util/errors.ts";
import { suggestClosest } from "../util/suggest.ts";
import { BASH_TOOL, createBashTool } from "./builtin/bash.ts";
import { createFileCreationTool } from "./builtin/create.ts";
import { createEditTool } from "./builtin/edit.ts";
import { createExitTool } from "./builtin/exit.ts";
import { createFindFileTool } from "./builtin/find-file.ts";
import { createGotoTool } from "./builtin/goto.ts";
import { createJobTool } from "./builtin/job.ts";
import { createOpenTool } from "./builtin/open.ts";
import { createReplaceTool } from "./builtin/replace.ts";
import { createScrollToolFactory } from "./builtin/scroll.ts";
import { createSearchDirTool } from "./builtin/search-dir.ts";
import { createSearchFileTool } from "./builtin/search-file.ts";
import { createSubmitTool } from "./builtin/submit.ts";
import { createUndoTool } from "./builtin/undo.ts";
import { createCompactTools } from "./compact/index.ts";
import type { ToolSettings } from "./settings.ts";
import type { FileTool, Tool } from "./tool.ts";

/** Factories of the tools that need only a `FileContext`. */
export const FILE_TOOLS: Record<string, (settings: ToolSettings) => FileTool> = {
  open: createOpenTool,
  goto: createGotoTool,
  scroll_down: createScrollToolFactory("down"),
  scroll_up: createScrollToolFactory("up"),
  search_file: createSearchFileTool,
  search_dir: createSearchDirTool,
  find_file: createFindFileTool,
  edit: createEditTool,
  replace: createReplaceTool,
  create: createFileCreationTool,
};

const TOOL_FACTORIES: Record<string, (settings: ToolSettings) => Tool> = {
  ...FILE_TOOLS,
  undo: createUndoTool,
  job: createJobTool,
  submit: createSubmitTool,
  exit: createExitTool,
};

export const WINDOWED_COMMANDS = Object.keys(TOOL_FACTORIES);

function assertKnownName(name: string, knownNames: string[], key: string): void {
  if (knownNames.includes(name)) return;
  throw new UsageError(`agent.tools.${key}: there is no "${name}".${suggestClosest(name, knownNames)}`);
}

export function createBuiltInTools(settings: ToolSettings, modelName = ""): Tool[] {
  const { commands, withheld, enable_bash_tool: hasBash } = settings;
  for (const name of Object.keys(withheld))
    assertKnownName(name, [...WINDOWED_COMMANDS, "read", "apply_patch"], "withheld");
  const createWindowedTool = (name: string) => {
    assertKnownName(name, WINDOWED_COMMANDS, "commands");
    return (TOOL_FACTORIES[name] as (settings: ToolSettings) => Tool)(settings);
  };
  const tools =
    commands === "compact"
      ? createCompactTools(settings, modelName, WINDOWED_COMMANDS.map(createWindowedTool))
      : [createBashTool(settings), ...commands.map(createWindowedTool)];
  return tools.filter(({ name }) => (name === BASH_TOOL ? hasBash : !withheld[name]));
}
