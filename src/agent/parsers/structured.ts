import * as z from "zod";
import { getReplyText } from "../../events/log.ts";
import type { Reply, ToolCall } from "../../model/types.ts";
import { BASH_TOOL } from "../../tools/builtin/bash.ts";
import type { Tool } from "../../tools/tool.ts";
import { getErrorMessage } from "../../util/errors.ts";
import {
  buildAction,
  createParseResult,
  type ParsedAction,
  type Parser,
  parseTextActions,
  TRUNCATED,
} from "./action.ts";

// Parsers for calls with named arguments: native function calls, and XML or JSON text for models without them.

/** Tool names used by models that were trained on other agents. */
const ALIASES = new Map([
  ["execute_bash", BASH_TOOL],
  ["finish", "submit"],
]);

export const parseXmlFunctionCall: Parser = (reply, tools) => {
  const text = getReplyText(reply).replaceAll("\r\n", "\n");
  const [call] = findElements(text, "function");
  const format = "<function=NAME>\n<parameter=KEY>VALUE</parameter>\n</function>";
  if (!call) return createParseResult(reply, text.trim(), [], `End your reply with one call:\n${format}`);
  const isRegistered = tools.some(({ name }) => name === call.name);
  const name = (!isRegistered && ALIASES.get(call.name)) || call.name;
  const parameters = findElements(call.content, "parameter");
  const args = parameters.map(({ name, content }) => [name, content.replace(/^\n|\n$/g, "")]);
  const thought = (text.slice(0, call.start) + text.slice(call.end)).trim();
  return { thought, actions: [buildAction(name, Object.fromEntries(args), tools)] };
};

/** Finds each `<tag=NAME>CONTENT</tag>` in `text`. CONTENT is not unescaped. */
function findElements(text: string, tag: string): { name: string; content: string; start: number; end: number }[] {
  const elements = [];
  const openingTag = new RegExp(`<${tag}=([^<>]+)>`, "g");
  for (let match = openingTag.exec(text); match; match = openingTag.exec(text)) {
    const end = text.indexOf(`</${tag}>`, openingTag.lastIndex);
    if (end < 0) break;
    const content = text.slice(openingTag.lastIndex, end);
    openingTag.lastIndex = end + `</${tag}>`.length;
    elements.push({ name: (match[1] ?? "").trim(), content, start: match.index, end: openingTag.lastIndex });
  }
  return elements;
}

export const parseJsonCommand: Parser = (reply, tools) => {
  const text = getReplyText(reply);
  const { thought = "", command } = decodeJsonReply(text) ?? {};
  const format = '{"thought": "...", "command": {"name": "...", "arguments": {...}}}';
  if (!command) return createParseResult(reply, text.trim(), [], `Reply with one JSON object and no more: ${format}`);
  const { name, arguments: args } = command;
  const isShell = !tools.some((tool) => tool.name === name);
  const actions = isShell ? parseTextActions([name, ...Object.values(args)].join(" "), tools) : [];
  return { thought, actions: actions.length > 0 ? actions : [buildAction(name, args, tools)] };
};

function decodeJsonReply(text: string) {
  const command = z.object({ name: z.string(), arguments: z.record(z.string(), z.unknown()).default({}) });
  try {
    return z.object({ thought: z.string().optional(), command }).parse(JSON.parse(text), { jitless: true });
  } catch {
    return undefined;
  }
}

export const parseFunctionCalls: Parser = (reply, tools) => {
  const calls = reply.parts.filter((part) => part.type === "tool-call");
  const actions = calls.map((call) => ({ ...parseToolCall(call, reply, tools), callId: call.id }));
  const formatHint = "Call a tool, as a function call and not as text; call submit if you are done.";
  return createParseResult(reply, getReplyText(reply).trim(), actions, formatHint);
};

function parseToolCall({ name, arguments: json }: ToolCall, { finish }: Reply, tools: readonly Tool[]): ParsedAction {
  let args: unknown;
  try {
    args = JSON.parse(json.trim() || (finish === "length" ? "" : "{}")) ?? {};
    if (typeof args !== "object" || Array.isArray(args)) throw new Error("it is some other value");
  } catch (error) {
    const call = { text: `${name} ${json}`, toolName: name };
    if (finish === "length") return { ...call, problem: TRUNCATED, code: "cut_off" };
    const problem = `The arguments of ${name} are not a JSON object: ${getErrorMessage(error)}`;
    return { ...call, problem, code: "invalid_json" };
  }
  return buildAction(name, args as Record<string, unknown>, tools);
}
