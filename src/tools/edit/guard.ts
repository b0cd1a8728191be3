import * as z from "zod";
import { type Diagnostic, repairIndentation } from "../../syntax/index.ts";
import { formatCount } from "../../util/format.ts";
import type { ToolSettings } from "../settings.ts";
import { type TextFile, writeTextFile } from "../text-file.ts";
import { type FileContext, includeIf, type ToolResult } from "../tool.ts";
import { applyChange, type TextChange } from "./change.ts";
import { CONTEXT_LINES, formatDiagnostics, formatRefusal } from "./feedback.ts";
import { findCommandErrors } from "./lint-command.ts";
import { reportReparenting } from "./reparenting.ts";

export function createForceParameter({ assists }: ToolSettings) {
  return includeIf(assists.force_edit, {
    force: z.boolean().optional().describe("Apply it even if the linter objects."),
  });
}

interface EditOptions {
  force?: boolean;
  /** The file does not exist yet. */
  isNew?: boolean;
  /** Shows the changed lines instead of a full window. */
  isBrief?: boolean;
}

/** Writes `requestedChange` unless it adds lint errors, and shows the result. */
export async function applyGuardedEdit(
  file: TextFile,
  requestedChange: TextChange,
  options: EditOptions,
  context: FileContext,
): Promise<ToolResult> {
  const { force, isNew } = options;
  const { change, after, errors, warnings, notes } = await lintAndRepair(file, requestedChange, !force, context);
  const createRefusal = (diagnostics: Diagnostic[]): ToolResult => ({
    output: formatRefusal({ before: file, after, change, errors: diagnostics }, context),
    status: "refused",
  });
  if (errors.length > 0 && !force) return createRefusal(errors);

  const formatView = () => showChange(file, after, change, options, context);
  if (!isNew && after.bytes.equals(file.bytes))
    return { output: `${formatView()}\nThat is what the file held already.` };
  await writeTextFile(after, isNew ? undefined : file, context);
  const commandErrors = force ? [] : await findCommandErrors(file, after, context);
  if (commandErrors.length > 0) {
    if (isNew) await context.shell.exec(["rm", "-f", file.path]);
    return createRefusal(commandErrors);
  }

  const report = [
    formatView(),
    isNew ? "The file was created." : "The edit was applied.",
    ...notes,
    ...(context.settings.assists.moved_definitions ? await reportReparenting(file, after, change) : []),
    ...formatDiagnostics("It was forced past these errors:", errors),
    ...formatDiagnostics("It adds these warnings:", warnings),
  ];
  return { output: report.join("\n"), edited: { path: file.path, before: isNew ? undefined : file.bytes } };
}

function showChange(
  before: TextFile,
  after: TextFile,
  change: TextChange,
  { isNew, isBrief }: EditOptions,
  { viewer }: FileContext,
): string {
  const first = after.getLineNumber(change.from);
  if (!isBrief) return viewer.showLine(after, first);
  if (isNew) return viewer.openUnseen(after);
  const last = after.getLineNumber(change.to + after.bytes.length - before.bytes.length - 1);
  return viewer.showExcerpt(after, first - CONTEXT_LINES, last + CONTEXT_LINES);
}

/** Lints `change`. Returns a reindented change instead if `mayRepair` and exactly one shift removes its errors. */
export async function lintAndRepair(file: TextFile, change: TextChange, mayRepair: boolean, context: FileContext) {
  const { linter, settings } = context;
  const before = file.bytes.toString();
  const lintChange = async (candidate: TextChange, notes: string[]) => {
    const after = applyChange(file, candidate);
    return { change: candidate, after, notes, ...(await linter.review(file.path, before, after.bytes.toString())) };
  };

  const original = await lintChange(change, []);
  const startsLine =
    change.from === file.getLineOffset(file.getLineNumber(change.from)) || change.from === file.bytes.length;
  if (original.errors.length === 0 || !mayRepair || !startsLine || !settings.assists.repair_indentation)
    return original;
  const buildFile = (text: string) => applyChange(file, { ...change, text }).bytes.toString();
  const repair = await repairIndentation(linter, file.path, before, buildFile, change.text);
  if (!repair) return original;
  const shift = `${formatCount(Math.abs(repair.shift), "column")} to the ${repair.shift > 0 ? "right" : "left"}`;
  const note = `Its indentation did not fit, so the text was shifted ${shift}. Check that it is in the block you meant.`;
  return lintChange({ ...change, text: repair.replacement }, [note]);
}
