import * as z from "zod";
import type { ToolSettings } from "../settings.ts";
import { defineTool, Mistake, type Tool } from "../tool.ts";
import { formatJobResult } from "./bash.ts";

/** Without a wait, most calls would spend a step to report that the job is still running. */
const DEFAULT_WAIT_SECONDS = 10;

export const createJobTool = ({ max_execution_timeout: maxTimeout, max_output_bytes: maxBytes }: ToolSettings): Tool =>
  defineTool({
    name: "job",
    description: "Shows a background job's new output, or stops the job.",
    parameters: z.object({
      id: z.int(),
      wait: z.number().optional().describe(`Seconds to wait for it to end; default ${DEFAULT_WAIT_SECONDS}.`),
      stop: z.boolean().optional(),
    }),
    writes: true,
    stub: false,
    async run({ id, wait = DEFAULT_WAIT_SECONDS, stop }, context) {
      const target = context.jobs[id - 1];
      if (!target) throw new Mistake(`There is no job ${id}. Start one with bash and background.`);
      const waitOptions = { seconds: Math.min(wait, maxTimeout), maxBytes, signal: context.signal };
      const result = formatJobResult(id, await (stop ? target.stop(maxBytes) : target.wait(waitOptions)), context);
      return stop ? { ...result, status: "ok" } : result;
    },
  });
