import * as z from "zod";
import { findUniqueMatch } from "../../tools/builtin/replace.ts";
import { applyUndoEntry } from "../../tools/builtin/undo.ts";
import { applyChange, createLineChange, type TextChange } from "../../tools/edit/change.ts";
import { formatDiagnostics } from "../../tools/edit/feedback.ts";
import { listFiles } from "../../tools/search/files.ts";
import { readTextFile, TextFile, writeTextFile } from "../../tools/text-file.ts";
import { defineTool, Mistake, type Tool, type ToolContext, type ToolResult } from "../../tools/tool.ts";
import { UndoHistory } from "../../tools/undo-history.ts";
import { formatLineRangeError } from "../../tools/view/window.ts";
import { formatFileMap, formatNumberedLines } from "./filemap.ts";

const MAX_CHARACTERS = 16_000;
const CONTEXT_LINES = 4;

const parameters = z.object({
  command: z.enum(["view", "create", "str_replace", "insert", "undo_edit"]),
  path: z.string().describe("A file or, for view, a directory."),
  file_text: z.string().optional().describe("For create: what the new file holds."),
  view_range: z.array(z.int()).length(2).optional().describe("For view: the first and the last line; -1 is the end."),
  old_str: z.string().min(1).optional().describe("For str_replace: text that occurs exactly once in the file."),
  new_str: z.string().optional().describe("For str_replace and insert: the text to put in."),
  insert_line: z.int().min(0).optional().describe("For insert: the line that the text follows."),
});

type EditorArguments = z.output<typeof parameters>;

export function createStrReplaceEditor(): Tool {
  const histories = new Map<string, UndoHistory>();
  return defineTool({
    name: "str_replace_editor",
    description: [
      "Views and edits files.",
      "view shows a file with line numbers, or a directory two levels deep. Long output is clipped.",
      "create makes a file that does not exist yet. str_replace and insert change one. undo_edit reverts its last edit.",
    ].join("\n"),
    parameters,
    async run(args, context) {
      const path = await context.resolve(args.path);
      if (args.command === "view") return { output: await viewPath(path, args.view_range, context) };
      const history = histories.get(path) ?? new UndoHistory();
      if (args.command === "undo_edit") return undoEdit(path, history, context);
      const result = await editFile(path, args, context);
      history.push(result.edited);
      histories.set(path, history);
      return result;
    },
  });
}

function isEnabled(key: string, { settings }: ToolContext): boolean {
  return String(settings.registry_variables[key]).toLowerCase() === "true";
}

function truncateOutput(text: string, advice: string): string {
  return text.length <= MAX_CHARACTERS
    ? text
    : `${text.slice(0, MAX_CHARACTERS).toWellFormed()}\n<response clipped> ${advice}`;
}

async function viewPath(path: string, range: number[] | undefined, context: ToolContext): Promise<string> {
  const files = await listFiles(path, context);
  if (files) {
    const visible = files
      .map((file) => file.split("/").slice(0, 3))
      .filter((segments) => !segments.slice(0, 2).some((name) => name.startsWith(".")));
    const entries = new Set(
      visible.map((segments) => `${path}/${segments.slice(0, 2).join("/")}${segments[2] ? "/" : ""}`),
    );
    const header = `${path}, two levels deep, less hidden and ignored files:`;
    return truncateOutput([header, ...entries].join("\n"), "View a directory in it.");
  }

  const file = await readTextFile(path, context);
  context.linter.warm(path);
  const [first = 1, last = -1] = range ?? [];
  if (first > Math.max(file.lineCount, 1)) throw new Mistake(formatLineRangeError(file, first));
  if (last !== -1 && last < first) throw new Mistake(`The last line, ${last}, comes before the first, ${first}.`);
  const advice = "Give a view_range to see more; grep -n finds the lines.";
  if (!range && path.endsWith(".py") && file.bytes.length > MAX_CHARACTERS && isEnabled("USE_FILEMAP", context)) {
    return `${path} is long, so the bodies of its functions are left out. ${advice}\n${truncateOutput(await formatFileMap(file), advice)}`;
  }
  const end = Math.min(last === -1 ? file.lineCount : last, first + MAX_CHARACTERS);
  return `${path} (${file.lineCount} lines total):\n${truncateOutput(formatNumberedLines(file, first, end).join("\n"), advice)}`;
}

/** Never refuses an edit for lint errors, and reports them only if `USE_LINTER` is set. */
async function editFile(path: string, args: EditorArguments, context: ToolContext) {
  const isNew = args.command === "create";
  if (isNew && (await context.shell.read(path)).kind !== "missing") {
    throw new Mistake(`${path} already exists. Change it with str_replace or insert.`);
  }
  const file = isNew ? new TextFile(path, Buffer.alloc(0)) : await readTextFile(path, context);
  const change = createChange(file, args);
  const after = applyChange(file, change);
  await writeTextFile(after, isNew ? undefined : file, context);

  const first = after.getLineNumber(change.from);
  const last = after.getLineNumber(change.to + after.bytes.length - file.bytes.length - 1);
  const snippet = formatNumberedLines(after, first - CONTEXT_LINES, Math.max(first, last) + CONTEXT_LINES).join("\n");
  const review =
    isEnabled("USE_LINTER", context) && (await context.linter.review(path, String(file.bytes), String(after.bytes)));
  const report = [
    isNew ? `${path} was created.` : `${path} was edited. It now reads:\n${truncateOutput(snippet, "")}`,
    ...formatDiagnostics("It adds these errors:", review ? review.errors : []),
  ];
  return { output: report.join("\n"), edited: { path, before: isNew ? undefined : file.bytes } };
}

function createChange(file: TextFile, args: EditorArguments): TextChange {
  function requireArgument<Name extends keyof EditorArguments>(name: Name): NonNullable<EditorArguments[Name]> {
    const value = args[name];
    if (value === undefined) throw new Mistake(`${args.command} needs ${name}.`);
    return value;
  }
  if (args.command === "create") return { from: 0, to: 0, text: requireArgument("file_text") };
  if (args.command === "str_replace") return findUniqueMatch(file, requireArgument("old_str"), args.new_str ?? "");
  const line = requireArgument("insert_line");
  if (line > file.lineCount) throw new Mistake(formatLineRangeError(file, line));
  return createLineChange(file, line + 1, line, requireArgument("new_str") || "\n");
}

async function undoEdit(path: string, history: UndoHistory, context: ToolContext): Promise<ToolResult> {
  const entry = history.pop();
  if (!entry) throw new Mistake(`There is no edit of ${path} to undo.`);
  await applyUndoEntry(entry, context);
  return { output: `The last edit of ${path} was reverted.` };
}
