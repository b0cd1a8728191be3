import * as z from "zod";
import { BASH_TOOL, clampTimeout, startBackgroundJob } from "../builtin/bash.ts";
import type { ToolSettings } from "../settings.ts";
import { defineTool, Mistake, type Tool, type ToolContext, type ToolResult } from "../tool.ts";
import { withOriginalSource } from "./evidence.ts";
import { shortenOutput } from "./output.ts";

/** This much is read from the sandbox, so that failures in the middle of long output are found. */
const MAX_SCANNED_BYTES = 4 * 1024 * 1024;

export function createCompactBashTool(settings: ToolSettings): Tool {
  const { execution_timeout: defaultTimeout } = settings;
  const advertised = z.object({
    command: z.string(),
    timeout: z.number().optional(),
    original: z.boolean().optional(),
  });
  return defineTool({
    name: BASH_TOOL,
    description: `Starts at the repository root. Has rg. timeout: seconds (${defaultTimeout}). original: run on the unfixed source, with your tests.`,
    parameters: advertised.extend({ background: z.boolean().optional() }),
    advertisedParameters: advertised,
    writes: true,
    stub: false,
    async run({ command, timeout = defaultTimeout, original, background }, context) {
      const { shell, root } = context;
      if (background) {
        if (original) throw new Mistake("Nothing ran: original cannot be combined with background.");
        return startBackgroundJob(command, context);
      }
      const seconds = clampTimeout(timeout, settings);
      const run = () => runCommand(command, seconds, context);
      const result = await (original ? withOriginalSource(context.workspace, run) : run());
      if (shell.cwd !== root) await shell.setDefaultCwd(root);
      return result;
    },
  });
}

async function runCommand(
  command: string,
  seconds: number,
  { shell, settings, signal }: ToolContext,
): Promise<ToolResult> {
  const result = await shell.run(command, { seconds, maxBytes: MAX_SCANNED_BYTES, signal });
  const { timedOut, exitCode } = result;
  const notes = [
    timedOut &&
      (signal.aborted ? "interrupted" : `killed after ${seconds} s; raise timeout, or end the command with &`),
    !timedOut && exitCode !== 0 && `exit code ${exitCode}`,
  ].filter(Boolean);
  const lines = [shortenOutput(result, settings.max_output_bytes), notes.length > 0 && `(${notes.join("; ")})`];
  const status = timedOut && !signal.aborted ? "timeout" : timedOut || exitCode ? "failed" : "ok";
  return { output: lines.filter(Boolean).join("\n") || "(no output)", status };
}
