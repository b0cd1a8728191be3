import * as z from "zod";
import type { Session } from "../../agent/session.ts";
import { hasStub } from "../../agent/stubs.ts";
import { filterEvents } from "../../events/log.ts";
import { getParameters, isRequired } from "../../tools/arguments.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import { withToolProvider } from "../agent-loop.ts";
import type { Strategy } from "../strategy.ts";
import { type Interpreter, openInterpreter, type PythonFunction } from "./interpreter.ts";

const RESTART_NOTICE = "(The interpreter had to start again, so earlier variables and imports are gone.)";

/** Runs actions as Python cells in a persistent interpreter, which exposes the tools as functions. */
export const codeact: Strategy = withToolProvider({ registerTools });

async function registerTools(session: Session): Promise<void> {
  const functions = session.tools.all.filter((tool) => hasStub(tool) && !tool.hidden);
  const interpreter = await openInterpreter(session.context.shell, functions.map(toPythonFunction));
  session.tools.update((tool) => (functions.includes(tool) ? { ...tool, hidden: true } : tool));
  session.tools.register([createPythonTool(interpreter, session)], "start");
  session.variables.function_docs = functions.map(formatFunctionDoc).join("\n");
}

function toPythonFunction(tool: Tool): PythonFunction {
  return { name: tool.name, parameters: listParameterNames(tool), body: tool.syntax?.body?.parameter ?? null };
}

function createPythonTool(interpreter: Interpreter, { settings, log }: Session): Tool {
  const { execution_timeout: defaultTimeout, max_execution_timeout, max_output_bytes: maxBytes } = settings.tools;
  let isResumed = filterEvents(log.events, "observation").length > 0;
  return defineTool({
    name: "python",
    description: "Runs Python. Variables carry over. You see what it prints, and the value of a last expression.",
    parameters: z.object({
      code: z.string(),
      timeout: z.number().positive().optional().describe(`Seconds; default ${defaultTimeout}.`),
    }),
    syntax: { body: { parameter: "code", endMarker: "end_of_python" } },
    writes: true,
    stub: false,
    async run({ code, timeout = defaultTimeout }, { signal }) {
      const seconds = Math.min(timeout, Math.max(max_execution_timeout, defaultTimeout));
      const waitOptions = { seconds, maxBytes, signal };
      const { output, outputPath, isTruncated, exitCode, timedOut, isStateLost } = await interpreter(code, waitOptions);
      const lines = [
        output.trimEnd() || "(no output)",
        isTruncated && `(The full output is in ${outputPath})`,
        timedOut && (signal.aborted ? "(The code was interrupted.)" : `(The code was stopped after ${seconds} s.)`),
        (isStateLost || isResumed) && RESTART_NOTICE,
      ];
      isResumed = false;
      const status = timedOut && !signal.aborted ? "timeout" : timedOut || exitCode ? "failed" : "ok";
      return { output: lines.filter(Boolean).join("\n"), status };
    },
  });
}

/** Required parameters come first, as Python signatures demand. */
function listParameterNames(tool: Tool): string[] {
  const names = Object.keys(getParameters(tool));
  return names.sort((a, b) => Number(isRequired(tool, b)) - Number(isRequired(tool, a)));
}

function formatFunctionDoc(tool: Tool): string {
  const names = listParameterNames(tool);
  const signature = names.map((name) => (isRequired(tool, name) ? name : `${name}=None`)).join(", ");
  const notes = names.flatMap((name) => {
    const description = getParameters(tool)[name]?.description;
    return description ? `${name}: ${description}` : [];
  });
  return [`tools.${tool.name}(${signature})`, tool.description, ...notes].join("\n    ");
}
