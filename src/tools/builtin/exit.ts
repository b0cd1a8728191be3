import * as z from "zod";
import { defineTool, type Tool } from "../tool.ts";

export const createExitTool = (): Tool =>
  defineTool({
    name: "exit",
    description: "Gives up: ends the task without submitting.",
    parameters: z.object({}),
    stub: false,
    run: async () => ({ output: "Ended without submitting.", end: "exit_command" }),
  });
