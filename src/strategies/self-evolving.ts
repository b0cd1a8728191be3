import * as z from "zod";
import type { Session } from "../agent/session.ts";
import type { RunEvent, ToolMadeEvent } from "../events/events.ts";
import { filterEvents } from "../events/log.ts";
import { quoteShell } from "../sandbox/quote.ts";
import type { Shell } from "../sandbox/shell.ts";
import { defineTool, Mistake, type Tool } from "../tools/tool.ts";
import { withToolProvider } from "./agent-loop.ts";
import type { Strategy } from "./strategy.ts";

const WAIT_OPTIONS = { seconds: 10, maxBytes: 1000 };
const isArgumentName = (text: string) => /^([a-z_]\w*|\[[a-z_]\w*\])$/i.test(text);

export const madeToolSchema = z.object({
  name: z.string().regex(/^[a-z][a-z0-9_]{0,63}$/, "must be lower-case letters, digits and _"),
  description: z.string().min(1).describe("What it does and prints, for someone who has not seen it."),
  usage: z
    .string()
    .refine((text) => splitUsage(text).every(isArgumentName), "must be names, such as: path [limit]")
    .optional()
    .describe("The names of its arguments in order, optional ones last and in brackets: path [limit]"),
  script: z.string().startsWith("#!", "must start with a #! line").describe("The whole program, in any language."),
});

export const splitUsage = (usage = ""): string[] => usage.match(/\S+/g) ?? [];

/** Returns the latest `tool_made` event for each tool name. */
export function listMadeTools(events: readonly RunEvent[]): ToolMadeEvent[] {
  return [...new Map(filterEvents(events, "tool_made").map((tool) => [tool.name, tool])).values()];
}

/**
 * Lets the agent define tools. They are installed as executables on PATH, because changing the request's tool list
 * would invalidate the prompt cache.
 */
export const selfEvolving: Strategy = withToolProvider({ registerTools });

async function registerTools(session: Session): Promise<void> {
  const { shell } = session.context;
  await shell.run(`export PATH=$PATH:${quoteShell(getToolDirectory(shell))}`, WAIT_OPTIONS);
  for (const tool of listMadeTools(session.log.events)) await installTool(tool, shell);
  session.tools.register([createMakeTool(session)]);
}

const createMakeTool = (session: Session): Tool =>
  defineTool({
    name: "make_tool",
    description: "Makes a command of your own, outside the patch, to run with bash. Make it again to change it.",
    parameters: madeToolSchema,
    syntax: { body: { parameter: "script", endMarker: "end_of_tool" } },
    async run(tool, { shell }) {
      const { name, usage = "" } = tool;
      const isRedefinition = listMadeTools(session.log.events).some((existing) => existing.name === name);
      const isNameTaken = async () =>
        session.tools.has(name) || (await (await shell.start(`type ${name}`)).finish(WAIT_OPTIONS)).exitCode === 0;
      if (!isRedefinition && (await isNameTaken()))
        throw new Mistake(`There is a command ${name} already. Choose another name.`);
      const event: ToolMadeEvent = { type: "tool_made", ...tool, script: tool.script.replaceAll("\r\n", "\n") };
      await installTool(event, shell);
      session.log.append(event);
      return { output: `The tool is ready. Run it with bash: ${name} ${usage}`.trim() };
    },
  });

const getToolDirectory = (shell: Shell) => `${shell.directory}/made-tools`;

async function installTool({ name, script }: ToolMadeEvent, shell: Shell): Promise<void> {
  const path = `${getToolDirectory(shell)}/${name}`;
  const writeError = await shell.write(path, script);
  if (writeError) throw new Mistake(`Could not write the tool: ${writeError}`);
  await shell.execOrThrow("make the tool a program", ["chmod", "+x", path]);
}
