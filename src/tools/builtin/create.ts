import * as z from "zod";
import { applyGuardedEdit, createForceParameter } from "../edit/guard.ts";
import type { ToolSettings } from "../settings.ts";
import { TextFile } from "../text-file.ts";
import { defineTool, type FileContext, type FileTool, includeIf, Mistake } from "../tool.ts";

export const createFileCreationTool = (settings: ToolSettings): FileTool => {
  const takesContent = settings.assists.create_content;
  return defineTool({
    name: "create",
    description: "Makes a new file, with any missing directories, and opens it.",
    parameters: z.object({
      filename: z.string(),
      ...includeIf(takesContent, { content: z.string().optional(), ...createForceParameter(settings) }),
    }),
    syntax: takesContent ? { body: { parameter: "content", endMarker: "end_of_create" } } : {},
    writes: true,
    async run({ filename, content = "", force }, context: FileContext) {
      const path = await context.resolve(filename);
      const { kind } = await context.shell.read(path);
      if (kind !== "missing") throw new Mistake(`${path} already exists. Open it to change it.`);
      const options = { force, isNew: true, isBrief: settings.assists.brief_replies };
      return applyGuardedEdit(new TextFile(path, Buffer.alloc(0)), { from: 0, to: 0, text: content }, options, context);
    },
  });
};
