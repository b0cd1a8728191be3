import type { Variables } from "../../agent/template.ts";
import { createBuiltInTools } from "../../tools/catalogue.ts";
import type { ToolSettings } from "../../tools/settings.ts";
import type { Tool } from "../../tools/tool.ts";
import { formatFileHeader, truncateLine, type WindowFormat } from "../../tools/view/window.ts";
import type { StockName } from "../stock.ts";
import { createFilemapTool } from "./filemap.ts";
import { createStrReplaceEditor } from "./str-replace-editor.ts";
import { createForfeitTool, createReviewedSubmitTools } from "./termination.ts";
import { createViewImageTool } from "./view-image.ts";
import { createInsertTool, createWindowReplaceTool, createWindowRewriteTool } from "./window-editors.ts";

const selectBuiltInTools =
  (...commands: string[]) =>
  (settings: ToolSettings) =>
    createBuiltInTools({ ...settings, commands, enable_bash_tool: false });

/** The native implementation of each bundle that ships with SWE-agent. */
export const STOCK_TOOLS: Record<StockName, (settings: ToolSettings, variables: Variables) => Tool[]> = {
  windowed: selectBuiltInTools("open", "goto", "create", "scroll_up", "scroll_down"),
  search: selectBuiltInTools("find_file", "search_dir", "search_file"),
  windowed_edit_linting: selectBuiltInTools("edit"),
  windowed_edit_replace: () => [createWindowReplaceTool(), createInsertTool()],
  windowed_edit_rewrite: () => [createWindowRewriteTool()],
  edit_anthropic: () => [createStrReplaceEditor()],
  filemap: () => [createFilemapTool()],
  image_tools: () => [createViewImageTool()],
  submit: (_, variables) => createReviewedSubmitTools([], variables),
  review_on_submit: (settings, variables) =>
    createReviewedSubmitTools(settings.registry_variables.SUBMIT_REVIEW_MESSAGE, variables),
  review_on_submit_m: (settings, variables) =>
    createReviewedSubmitTools(settings.registry_variables.SUBMIT_REVIEW_MESSAGES, variables),
  forfeit: () => [createForfeitTool()],
  diff_state: () => [],
  registry: () => [],
  // This bundle imports the image's environment variables, which the shell already has.
  multilingual_setup: () => [],
};

/** The window format of SWE-agent's prompts and demonstrations. */
export const formatSweAgentWindow: WindowFormat = (file, first, last) =>
  [
    formatFileHeader(file),
    ...(first > 1 ? [`(${first - 1} more lines above)`] : []),
    ...file.listLineNumbers(first, last).map((line) => `${line}:${truncateLine(file.getLine(line))}`),
    ...(last < file.lineCount ? [`(${file.lineCount - last} more lines below)`] : []),
  ].join("\n");
