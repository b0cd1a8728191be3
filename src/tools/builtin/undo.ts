import * as z from "zod";
import { listDifferingPaths } from "../../workspace/patch.ts";
import { defineTool, Mistake, type Tool, type ToolContext } from "../tool.ts";
import type { UndoEntry } from "../undo-history.ts";

export const createUndoTool = (): Tool =>
  defineTool({
    name: "undo",
    description: "Reverts the last change to files, whether an editor or the shell made it. Repeat to go further back.",
    parameters: z.object({}),
    // `writes` is unset, because it would push the undo itself onto the history.
    async run(_, context) {
      const entry = context.history.pop();
      if (!entry) throw new Mistake("There is no change to undo.");
      const paths = await applyUndoEntry(entry, context).catch((error) => {
        // The entry may hold the only copy of the previous content.
        context.history.push(entry);
        throw error;
      });
      return { output: `Reverted the last change, to ${paths.join(", ")}.` };
    },
  });

/** Returns the changed paths. */
export async function applyUndoEntry(entry: UndoEntry, { shell, workspace }: ToolContext): Promise<string[]> {
  const { snapshots } = workspace;
  if ("patch" in entry) {
    const paths = listDifferingPaths(snapshots.patch.toString(), entry.patch.toString());
    const failure = await snapshots.restore(entry.patch);
    if (failure) throw new Mistake(`Cannot undo it: ${failure}`);
    return paths;
  }
  const { path, before } = entry;
  const failure = before ? await shell.write(path, before) : (await shell.exec(["rm", "-f", path])).stderr;
  if (failure) throw new Mistake(`Cannot undo it: ${failure}`);
  await snapshots.fullCheckpoint();
  return [path];
}
