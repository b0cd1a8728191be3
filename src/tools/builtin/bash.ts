import * as z from "zod";
import type { JobResult } from "../../sandbox/protocol/job.ts";
import { ensureNewline } from "../../util/format.ts";
import type { ToolSettings } from "../settings.ts";
import { defineTool, includeIf, type Tool, type ToolContext, type ToolResult } from "../tool.ts";

export const BASH_TOOL = "bash";
/** Long enough to report a server that fails at start-up. */
const BACKGROUND_WAIT_SECONDS = 1;

export const createBashTool = (settings: ToolSettings): Tool => {
  const { execution_timeout: defaultTimeout, max_execution_timeout: maxTimeout, max_output_bytes: maxBytes } = settings;
  return defineTool({
    name: BASH_TOOL,
    description: "Runs a bash command. The directory and variables carry over. There is no terminal and no input.",
    parameters: z.object({
      command: z.string(),
      ...includeIf(maxTimeout > defaultTimeout, {
        timeout: z.number().optional().describe(`Seconds; default ${defaultTimeout}, at most ${maxTimeout}.`),
      }),
      ...includeIf(settings.commands.includes("job"), {
        background: z.boolean().optional().describe("Leave it running as a job: for servers and long builds."),
      }),
    }),
    writes: true,
    stub: false,
    async run({ command, timeout = defaultTimeout, background }, context) {
      if (background) return startBackgroundJob(command, context);
      const { shell, signal } = context;
      const seconds = clampTimeout(timeout, settings);
      const { cwd } = shell;
      const result = await shell.run(command, { seconds, maxBytes, signal });
      if (!result.timedOut) {
        const cwdNote =
          settings.assists.brief_replies && shell.cwd !== cwd ? `; the directory is now ${shell.cwd}` : "";
        const toolResult = formatCommandResult(result, `exit code ${result.exitCode}${cwdNote}`, context);
        return settings.assists.exit_codes ? toolResult : { ...toolResult, output: result.output };
      }
      const reason = signal.aborted ? "was interrupted" : `timed out after ${seconds} s and was ended`;
      const status = signal.aborted ? "failed" : "timeout";
      return { ...formatCommandResult(result, `the command ${reason}`, context), status };
    },
  });
};

export async function startBackgroundJob(command: string, context: ToolContext): Promise<ToolResult> {
  const { shell, jobs, settings, signal } = context;
  const job = await shell.start(command);
  const id = jobs.push(job);
  const result = await job.wait({ seconds: BACKGROUND_WAIT_SECONDS, maxBytes: settings.max_output_bytes, signal });
  return formatJobResult(id, result, context);
}

/** Returns the seconds that a command gets for the model's `timeout`. */
export function clampTimeout(timeout: number, { execution_timeout, max_execution_timeout }: ToolSettings): number {
  return timeout > 0 ? Math.min(timeout, Math.max(max_execution_timeout, execution_timeout)) : execution_timeout;
}

export function formatJobResult(id: number, result: JobResult, context: ToolContext): ToolResult {
  const state = result.exitCode === undefined ? "is running" : `ended with exit code ${result.exitCode}`;
  return formatCommandResult(result, `job ${id} ${state}`, context);
}

function formatCommandResult(result: JobResult, summary: string, context: ToolContext): ToolResult {
  const { output, outputPath, isTruncated, exitCode } = result;
  const savedNote = isTruncated && context.settings.assists.saved_output ? `; the full output is in ${outputPath}` : "";
  return { output: `${ensureNewline(output)}(${summary}${savedNote})`, status: exitCode ? "failed" : "ok" };
}
