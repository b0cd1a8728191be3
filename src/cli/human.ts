import { loadBundleTools } from "../bundles/register.ts";
import { createOfflineReply } from "../model/offline.ts";
import type { Model } from "../model/types.ts";
import type { Hooks } from "../run/execute.ts";
import type { RunReport } from "../run/publish.ts";
import type { RunPlan } from "../run/resolve.ts";
import { runPlan } from "../run/run.ts";
import type { ToolSignature } from "../tools/arguments.ts";
import { createBuiltInTools, WINDOWED_COMMANDS } from "../tools/catalogue.ts";
import { parseLeadingCall } from "../tools/text-command.ts";
import { sanitizeTerminalText } from "../util/terminal.ts";
import { type LineReader, openLineReader } from "./line-reader.ts";

/** Runs `plan` with the user typing commands instead of a model. */
export async function runInteractively(stream: NodeJS.WriteStream, plan: RunPlan, options: Hooks): Promise<RunReport> {
  const { agent } = plan.config;
  const commands = agent.tools.commands === "compact" ? WINDOWED_COMMANDS : agent.tools.commands;
  const tools = { ...agent.tools, commands, parse_function: { type: "action_only" as const } };
  const templates = { ...agent.templates, system_template: "Commands:\n\n{{command_docs}}\n\n", demonstrations: [] };
  const bundleTools = await Promise.all(tools.bundles.map((bundle) => loadBundleTools(bundle, tools, {})));
  const customModel = createHumanModel(
    openLineReader(),
    [...bundleTools.reverse().flat(), ...createBuiltInTools(tools)],
    stream,
  );
  // The user types each action and sees its full output, so confirmation and progress are disabled.
  const hooks = { ...options, customModel, onEvent: undefined, beforeAction: undefined };
  const config = { ...plan.config, agent: { ...agent, tools, templates, max_requeries: 100 } };
  return runPlan({ ...plan, config }, hooks);
}

/** Prints the messages that a model would receive, and reads each reply from `readLine`. */
function createHumanModel(readLine: LineReader, tools: ToolSignature[], stream: NodeJS.WriteStream): Model {
  return {
    name: "human",
    async complete({ messages }, signal) {
      const newMessages = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
      for (const message of newMessages) if ("text" in message) stream.write(`${sanitizeTerminalText(message.text)}\n`);

      let text = "";
      while (text === "" || isUnfinished(text, tools)) {
        const line = await readLine(text ? "... " : "> ", signal);
        if (line === undefined) break;
        text = `${text}${line}\n`.trimStart();
      }
      return createOfflineReply([{ type: "text", text: text || "exit" }]);
    },
  };
}

/** A command continues until its end marker or closing quote. */
function isUnfinished(text: string, tools: ToolSignature[]): boolean {
  const { call } = parseLeadingCall(text, tools) ?? {};
  if (!call) return ["'", '"'].some((quote) => parseLeadingCall(text + quote, tools));
  const body = call.tool.syntax?.body;
  if (!body || ("args" in call.bound && body.parameter in call.bound.args)) return false;
  // Waits for an optional body too, since its lines would otherwise run as commands.
  return !call.text.endsWith(body.endMarker);
}
