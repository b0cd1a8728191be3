import * as z from "zod";
import { createLineChange } from "../edit/change.ts";
import { applyGuardedEdit, createForceParameter } from "../edit/guard.ts";
import type { ToolSettings } from "../settings.ts";
import { defineTool, type FileContext, type FileTool, includeIf, Mistake } from "../tool.ts";
import { readOpenFile } from "../view/viewer.ts";

export const createEditTool = (settings: ToolSettings): FileTool =>
  defineTool({
    name: "edit",
    description:
      "Replaces lines start_line to end_line, inclusive, of the open file. Indent the text as it must stand in the file.",
    parameters: z.object({
      start_line: z.int().min(1),
      end_line: z.int().describe("start_line - 1 inserts without replacing."),
      replacement_text: z.string().describe("Empty text deletes the lines."),
      ...includeIf(settings.assists.edit_path, {
        path: z.string().optional().describe("Default: the file last opened, created or edited."),
      }),
      ...createForceParameter(settings),
    }),
    syntax: { positional: ["start_line:end_line"], body: { parameter: "replacement_text", endMarker: "end_of_edit" } },
    writes: true,
    async run({ start_line, end_line, replacement_text, path, force }, context: FileContext) {
      const file = await readOpenFile(context, path);
      if (context.isShared && context.viewer.hasChanged(file)) {
        const window = context.viewer.showLine(file, start_line);
        throw new Mistake(
          `${window}\nNothing was changed: the file has changed since you saw it. Check the line numbers.`,
        );
      }
      const change = createLineChange(file, start_line, end_line, replacement_text);
      return applyGuardedEdit(file, change, { force, isBrief: settings.assists.brief_replies }, context);
    },
  });
