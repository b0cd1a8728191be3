import * as z from "zod";
import type { ToolSettings } from "../settings.ts";
import { defineTool, type FileContext, type FileTool } from "../tool.ts";
import { readOpenFile } from "../view/viewer.ts";

export const createScrollToolFactory =
  (direction: "up" | "down") =>
  ({ registry_variables: { OVERLAP } }: ToolSettings): FileTool =>
    defineTool({
      name: `scroll_${direction}`,
      description: `Moves the window on the open file ${direction} by one page.`,
      parameters: z.object({}),
      async run(_, context: FileContext) {
        return { output: context.viewer.scroll(await readOpenFile(context), direction, OVERLAP) };
      },
    });
