import * as z from "zod";
import type { ToolSettings } from "../settings.ts";
import { readTextFile } from "../text-file.ts";
import { defineTool, type FileContext, type FileTool, includeIf } from "../tool.ts";
import { findSymbol, formatMembers, formatOutline } from "../view/outline.ts";
import { formatLineRangeError } from "../view/window.ts";

const MAX_OTHER_MATCHES = 10;

export const createOpenTool = ({ assists, registry_variables: { WINDOW } }: ToolSettings): FileTool =>
  defineTool({
    name: "open",
    description: `Shows ${WINDOW} lines of a file and makes it the open file.`,
    parameters: z.object({
      path: z.string(),
      line_number: z.int().optional().describe("A line to bring into view."),
      ...includeIf(assists.symbols, {
        symbol: z.string().optional().describe("A definition to bring into view, such as Cart.total."),
      }),
    }),
    syntax: { positional: ["path", "line_number"] },
    async run({ path, line_number = 1, symbol }, context: FileContext) {
      const { viewer, linter } = context;
      const file = await readTextFile(await context.resolve(path), context);
      const notes: string[] = [];
      let line = line_number;
      if (symbol) {
        const [match, ...others] = await findSymbol(file, symbol);
        line = match.line;
        notes.push(`${match.name} is on lines ${match.line}-${match.endLine}.`);
        if (match.endLine - match.line > WINDOW) notes.push(await formatMembers(file, match));
        notes.push(
          ...others.slice(0, MAX_OTHER_MATCHES).map((other) => `There is also ${other.name}, at ${other.line}.`),
        );
      } else if (line > Math.max(file.lineCount, 1)) {
        notes.push(formatLineRangeError(file, line));
      }
      if (assists.symbols && !viewer.outlined.has(file.path) && file.lineCount > 2 * WINDOW) {
        viewer.outlined.add(file.path);
        notes.push(await formatOutline(file));
      }
      // An edit is likely to follow, so load the parser during the next model call.
      linter.warm(file.path);
      return { output: [viewer.showLine(file, line), ...notes.filter(Boolean)].join("\n") };
    },
  });
