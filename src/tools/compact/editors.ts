import * as z from "zod";
import { findUniqueMatch } from "../builtin/replace.ts";
import type { TextChange } from "../edit/change.ts";
import { findReplacements } from "../edit/locate.ts";
import type { TextFile } from "../text-file.ts";
import { defineTool, Mistake, type Tool } from "../tool.ts";
import { EditSet } from "./edit-set.ts";
import { locateHunks, parseFilePatch } from "./file-patch.ts";

const force = z.boolean().optional();
const edit = z.object({
  path: z.string(),
  old_text: z.string(),
  new_text: z.string(),
  replace_all: z.boolean().optional(),
});

export const createMultiReplaceTool = (): Tool =>
  defineTool({
    name: "replace",
    description: "All or nothing, in any files. Use the shortest unique old_text.",
    // The arguments of a single edit may also be given directly, and `path` is the default for `edits`.
    parameters: edit.partial().extend({ edits: z.array(edit.partial({ path: true })).optional(), force }),
    advertisedParameters: z.object({ edits: z.array(edit) }),
    syntax: { positional: ["path", "old_text", "new_text"] },
    writes: true,
    isEditor: true,
    async run({ edits = [], force, ...single }, context) {
      const allEdits = single.old_text === undefined && edits.length > 0 ? edits : [single, ...edits];
      const editSet = new EditSet(context);
      for (const [index, { path = single.path, old_text, new_text, replace_all }] of allEdits.entries()) {
        try {
          if (!path || !old_text || new_text === undefined)
            throw new Mistake("Nothing was changed: each edit needs path, old_text and new_text.");
          const file = await editSet.read(path);
          editSet.change(
            file,
            (replace_all && findAllMatches(file, old_text, new_text)) || [findUniqueMatch(file, old_text, new_text)],
          );
        } catch (error) {
          if (!(error instanceof Mistake) || allEdits.length === 1) throw error;
          throw new Mistake(
            `Edit ${index + 1} failed, so none was applied. ${error.message.replace(/^Nothing was changed: t/, "T")}`,
          );
        }
      }
      return editSet.commit(force);
    },
  });

/** Returns the matches that do not overlap an earlier one, or undefined if there is none. */
function findAllMatches(file: TextFile, oldText: string, newText: string): TextChange[] | undefined {
  const matches: TextChange[] = [];
  for (const match of findReplacements(file, oldText, newText, Number.POSITIVE_INFINITY).sort(
    (a, b) => a.from - b.from,
  )) {
    if (match.from >= (matches.at(-1)?.to ?? 0)) matches.push(match);
  }
  return matches.length > 0 ? matches : undefined;
}

export function createCompactCreateTool(): Tool {
  const advertised = z.object({ path: z.string(), content: z.string() });
  return defineTool({
    name: "create",
    description: "Writes a new file.",
    parameters: advertised.partial({ content: true }).extend({ overwrite: z.boolean().optional(), force }),
    advertisedParameters: advertised,
    syntax: { body: { parameter: "content", endMarker: "end_of_create" } },
    writes: true,
    isEditor: true,
    async run({ path, content, overwrite, force }, context) {
      if (overwrite && content === undefined) throw new Mistake("Nothing was changed: content is missing.");
      const editSet = new EditSet(context);
      await editSet.create(path, content ?? "", { overwrite });
      return editSet.commit(force);
    },
  });
}

export const createApplyPatchTool = (): Tool =>
  defineTool({
    name: "apply_patch",
    description: "Edits files, all or nothing, with a patch from *** Begin Patch to *** End Patch.",
    parameters: z.object({ input: z.string(), force }),
    advertisedParameters: z.object({ input: z.string() }),
    textParameter: "input",
    syntax: { positional: ["input"], body: { parameter: "input", endMarker: "end_of_patch" } },
    writes: true,
    isEditor: true,
    async run({ input, force }, context) {
      const editSet = new EditSet(context);
      for (const operation of parseFilePatch(input)) {
        if (operation.kind === "Add") await editSet.create(operation.path, operation.content, { overwrite: true });
        else if (operation.kind === "Delete") await editSet.delete(operation.path);
        else {
          const file = await editSet.read(operation.path);
          editSet.change(file, locateHunks(file, operation.hunks));
          if (operation.moveTo) await editSet.move(operation.path, operation.moveTo);
        }
      }
      return editSet.commit(force);
    },
  });
