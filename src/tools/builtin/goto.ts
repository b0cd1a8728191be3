import * as z from "zod";
import { defineTool, type FileContext, type FileTool, Mistake } from "../tool.ts";
import { readOpenFile } from "../view/viewer.ts";
import { formatLineRangeError } from "../view/window.ts";

export const createGotoTool = (): FileTool =>
  defineTool({
    name: "goto",
    description: "Brings a line of the open file into view.",
    parameters: z.object({ line_number: z.int() }),
    async run({ line_number }, context: FileContext) {
      const file = await readOpenFile(context);
      if (line_number > Math.max(file.lineCount, 1)) throw new Mistake(formatLineRangeError(file, line_number));
      return { output: context.viewer.showLine(file, line_number) };
    },
  });
