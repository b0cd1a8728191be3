import * as z from "zod";
import type { Variables } from "../../agent/template.ts";
import { createSubmitTool } from "../../tools/builtin/submit.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";

/**
 * Each `submit` returns the next of `messages`, and submits once none remain; `-f` skips them. To keep `-f`
 * undocumented, the hidden first tool handles the calls and the second supplies the schema.
 */
export function createReviewedSubmitTools(messages: unknown, variables: Variables): Tool[] {
  const baseTool = createSubmitTool();
  const pendingMessages = [messages ?? []].flat().map(String);
  const reviewTool = defineTool({
    ...baseTool,
    hidden: true,
    parameters: z.object({ force: z.boolean().optional(), flag: z.enum(["-f"]).optional() }),
    syntax: { positional: ["flag"] },
    async run({ force, flag }, context) {
      const message = force || flag ? undefined : pendingMessages.shift();
      if (message === undefined) return baseTool.run({}, context);
      const values: Variables = { ...variables, diff: context.workspace.snapshots.patch };
      return { output: message.replace(/\{\{(diff|problem_statement)\}\}/g, (_, name) => String(values[name])) };
    },
  });
  return [reviewTool, baseTool];
}

export const createForfeitTool = (): Tool =>
  defineTool({
    name: "exit_forfeit",
    description: "Gives up, and ends the task.",
    parameters: z.object({}),
    run: async () => ({ output: "Gave up.", end: "exit_forfeit" }),
  });
