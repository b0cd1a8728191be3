import * as z from "zod";
import { findUniqueMatch } from "../../tools/builtin/replace.ts";
import { createLineChange, type TextChange } from "../../tools/edit/change.ts";
import { applyGuardedEdit } from "../../tools/edit/guard.ts";
import { findReplacements } from "../../tools/edit/locate.ts";
import { TextFile } from "../../tools/text-file.ts";
import { defineTool, Mistake, type Tool, type ToolContext } from "../../tools/tool.ts";
import { readOpenFile } from "../../tools/view/viewer.ts";
import { clampFirstLine } from "../../tools/view/window.ts";

function getWindowRange(file: TextFile, { viewer }: ToolContext): [number, number] {
  const first = clampFirstLine(viewer.firstLine, viewer.size, file.lineCount);
  return [first, Math.min(first + viewer.size - 1, file.lineCount)];
}

export const createWindowReplaceTool = (): Tool =>
  defineTool({
    name: "edit",
    description:
      "Replaces text that occurs exactly once in the window. Indent the new text as it must stand in the file.",
    parameters: z.object({
      search: z.string().min(1).describe("Copied from the window, without line numbers."),
      replace: z.string(),
      "replace-all": z.boolean().optional().describe("Replace it everywhere in the file."),
    }),
    syntax: { positional: ["search", "replace", "replace-all"] },
    writes: true,
    async run({ search, replace, "replace-all": replaceAll }, context) {
      const file = await readOpenFile(context);
      const change = replaceAll
        ? createReplaceAllChange(file, search, replace)
        : findMatchInWindow(file, search, replace, context);
      return applyGuardedEdit(file, change, {}, context);
    },
  });

function findMatchInWindow(file: TextFile, search: string, replace: string, context: ToolContext): TextChange {
  const [first, last] = getWindowRange(file, context);
  const offset = file.getLineOffset(first);
  const view = new TextFile(file.path, file.bytes.subarray(offset, file.getLineOffset(last + 1)));
  const toFileOffsets = ({ from, to, text }: TextChange) => ({ from: from + offset, to: to + offset, text });
  const [match, ...others] = findReplacements(view, search, replace).map(toFileOffsets);
  if (match && others.length === 0) return match;
  // `findUniqueMatch` throws the more specific error unless `search` occurs exactly once in the file.
  const line = file.getLineNumber(findUniqueMatch(file, search, replace).from);
  throw new Mistake(`Nothing was changed: the text is at line ${line}, and not all in the window. Go there first.`);
}

/** Returns a single change that spans all occurrences of `search`. */
function createReplaceAllChange(file: TextFile, search: string, replace: string): TextChange {
  const needle = Buffer.from(search.replace(/\r?\n/g, file.getLineEnding(1)));
  const from = file.bytes.indexOf(needle);
  if (from < 0) return findUniqueMatch(file, search, replace);
  const to = file.bytes.lastIndexOf(needle) + needle.length;
  const span = file.bytes.subarray(from, to);
  const text = span.toString();
  const isLossless = Buffer.from(text.replace(/\r?\n/g, file.getLineEnding(file.getLineNumber(from)))).equals(span);
  if (!isLossless) throw new Mistake("The file mixes line endings or is not UTF-8. Replace one occurrence at a time.");
  return { from, to, text: text.split(needle.toString()).join(replace) };
}

export const createInsertTool = (): Tool =>
  defineTool({
    name: "insert",
    description: "Adds lines to the open file.",
    parameters: z.object({
      text: z.string(),
      line: z.int().min(0).optional().describe("The line that they follow; by default the last."),
    }),
    syntax: { positional: ["text", "line"] },
    writes: true,
    async run({ text, line = Number.POSITIVE_INFINITY }, context) {
      const file = await readOpenFile(context);
      const precedingLine = Math.min(line, file.lineCount);
      return applyGuardedEdit(file, createLineChange(file, precedingLine + 1, precedingLine, text), {}, context);
    },
  });

export const createWindowRewriteTool = (): Tool =>
  defineTool({
    name: "edit",
    description: "Replaces all the lines in the window.",
    parameters: z.object({ text: z.string() }),
    writes: true,
    async run({ text }, context) {
      const file = await readOpenFile(context);
      return applyGuardedEdit(file, createLineChange(file, ...getWindowRange(file, context), text), {}, context);
    },
  });
