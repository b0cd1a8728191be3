import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { NON_UTF8_ADVICE, type TextChange } from "../edit/change.ts";
import { formatClosestMatch } from "../edit/closest-match.ts";
import { applyGuardedEdit, createForceParameter } from "../edit/guard.ts";
import { findReplacements } from "../edit/locate.ts";
import type { ToolSettings } from "../settings.ts";
import { readTextFile, type TextFile } from "../text-file.ts";
import { defineTool, type FileContext, type FileTool, Mistake } from "../tool.ts";

export const createReplaceTool = (settings: ToolSettings): FileTool =>
  defineTool({
    name: "replace",
    description: "Replaces text that occurs exactly once in a file. The file need not be open.",
    parameters: z.object({
      path: z.string(),
      old_text: z.string().min(1).describe("Copied from the file, without line numbers."),
      new_text: z.string(),
      ...createForceParameter(settings),
    }),
    writes: true,
    async run({ path, old_text, new_text, force }, context: FileContext) {
      const file = await readTextFile(await context.resolve(path), context);
      const change = findUniqueMatch(file, old_text, new_text);
      return applyGuardedEdit(file, change, { force, isBrief: settings.assists.brief_replies }, context);
    },
  });

export function findUniqueMatch(file: TextFile, oldText: string, newText: string): TextChange {
  const getStartLine = ({ from }: TextChange) => file.getLineNumber(from);
  const [match, ...others] = findReplacements(file, oldText, newText);
  if (match && others.length === 0) return match;
  if (match) {
    const lines = [...new Set([match, ...others].map(getStartLine))].join(", ");
    throw new Mistake(
      `Nothing was changed: the text occurs more than once, at lines ${lines}. Take in more of what is around it.`,
    );
  }

  const notFoundMessage = `Nothing was changed: the old text is not in ${file.path}.`;
  if (/\P{ASCII}/u.test(oldText) && !isUtf8(file.bytes))
    throw new Mistake(`${notFoundMessage} The file is not UTF-8. ${NON_UTF8_ADVICE}`);
  const [applied, ...duplicates] = newText.trim() ? findReplacements(file, newText, newText) : [];
  const message = [notFoundMessage];
  // If `oldText` contains `newText`, its presence does not show that the edit was already applied.
  if (applied && duplicates.length === 0 && !oldText.includes(newText.trim()))
    message.push(`The new text is already there, at line ${getStartLine(applied)}.`);
  if (/^ *\d+\| /.test(oldText)) message.push("Leave out the line numbers and the bars after them.");
  const closestLines = formatClosestMatch(file, oldText);
  if (closestLines.length > 0) message.push("The nearest lines are:", ...closestLines);
  throw new Mistake(message.join("\n"));
}
