import type { HostCommand, StubCall } from "../sandbox/protocol/stubs.ts";
import { checkArguments } from "../tools/arguments.ts";
import { executeTool, recordChanges } from "../tools/context.ts";
import { bindArguments, formatCall } from "../tools/text-command.ts";
import type { Tool, ToolResult } from "../tools/tool.ts";
import { ensureNewline } from "../util/format.ts";
import type { Session } from "./session.ts";
import { validateAction } from "./validate.ts";

/** Exposes the session's tools as shell commands, for `cd src && open a.py`, pipes and subprocesses. */
export function createStubCommands(session: Session): HostCommand[] {
  return session.tools.all.filter(hasStub).map((tool) => ({
    name: tool.name,
    inputFlag: tool.syntax?.body && `--${tool.syntax.body.parameter}`,
    async execute(call) {
      const { output, status = "ok", end } = await executeStubCall(tool, call, session);
      session.context.end ??= end;
      return { output: ensureNewline(output), exitCode: status === "ok" ? 0 : 1 };
    },
  }));
}

export const hasStub = ({ stub = true, program }: Tool): boolean => stub && !program;

async function executeStubCall(tool: Tool, { args, input }: StubCall, session: Session): Promise<ToolResult> {
  const toFailure = (output: string): ToolResult => ({ output, status: "failed" });
  const bound = bindArguments(tool, args);
  if ("problem" in bound) return toFailure(bound.problem);
  const body = tool.syntax?.body && input !== undefined ? { [tool.syntax.body.parameter]: input } : {};
  const checked = checkArguments(tool, { ...body, ...bound.args });
  if ("problem" in checked) return toFailure(checked.problem);

  const validated = await validateAction({ tool, ...checked, text: formatCall(tool, checked.args) }, session);
  if (!("tool" in validated)) return toFailure(validated.output);
  // Checkpoints the enclosing command's earlier writes, so that `undo` and `submit` see them as a separate change.
  await recordChanges(session.context);
  return executeTool(tool, checked.args, session.context);
}
