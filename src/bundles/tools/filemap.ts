import * as z from "zod";
import { findDefinitions } from "../../syntax/index.ts";
import { readTextFile, type TextFile } from "../../tools/text-file.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import { truncateLine } from "../../tools/view/window.ts";

const MIN_OMITTED_LINES = 6;

/** Formats lines like `cat -n`. */
export function formatNumberedLines(file: TextFile, first: number, last: number): string[] {
  const formatLine = (line: number) => `${String(line).padStart(6)}\t${truncateLine(file.getLine(line), 2000)}`;
  return file.listLineNumbers(first, last).map(formatLine);
}

/** Formats `file` with long function bodies omitted. */
export async function formatFileMap(file: TextFile): Promise<string> {
  const parts: string[][] = [];
  let nextLine = 1;
  for (const { kind, line, endLine } of await findDefinitions(file.path, file.bytes.toString())) {
    if (line < nextLine || (kind !== "function" && kind !== "method")) continue;
    let headerEnd = line;
    while (headerEnd < endLine && !/[:{]\s*(#.*)?$/.test(file.getLine(headerEnd))) headerEnd++;
    if (endLine - headerEnd < MIN_OMITTED_LINES) continue;
    const placeholder = `${"...".padStart(6)}\t(lines ${headerEnd + 1}-${endLine} left out)`;
    parts.push(formatNumberedLines(file, nextLine, headerEnd), [placeholder]);
    nextLine = endLine + 1;
  }
  return [...parts, formatNumberedLines(file, nextLine, file.lineCount)].flat().join("\n");
}

export const createFilemapTool = (): Tool =>
  defineTool({
    name: "filemap",
    description: "Shows a source file with line numbers, less the bodies of its long functions.",
    parameters: z.object({ file_path: z.string() }),
    run: async ({ file_path }, context) => ({
      output: await formatFileMap(await readTextFile(await context.resolve(file_path), context)),
    }),
  });
