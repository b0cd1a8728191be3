import type { Reply } from "../../model/types.ts";
import {
  type ArgumentErrorCode,
  type ArgumentResult,
  checkArguments,
  filterVisibleTools,
} from "../../tools/arguments.ts";
import { BASH_TOOL } from "../../tools/builtin/bash.ts";
import { type Call, translateCall } from "../../tools/compact/call-variants.ts";
import {
  convertBodiesToHereDocuments,
  formatCall,
  getCommandName,
  parseLeadingCall,
} from "../../tools/text-command.ts";
import type { Tool } from "../../tools/tool.ts";
import { suggestClosest } from "../../util/suggest.ts";

export interface Action {
  /** Set for a function call. */
  callId?: string;
  /** The action as a text command. */
  text: string;
  tool: Tool;
  args: Record<string, unknown>;
}

/** A part of a reply that cannot be executed. `code` is the `error_code` of `format_error_template`. */
interface MalformedAction extends Pick<Action, "callId" | "text"> {
  toolName?: string;
  problem: string;
  code: "missing" | "cut_off" | "invalid_command" | "invalid_json" | "invalid_arguments" | ArgumentErrorCode;
}

export type ParsedAction = Action | MalformedAction;

/** `actions` is never empty: a reply with no action yields one `MalformedAction`. */
type ParseResult = { thought: string; actions: ParsedAction[] };
export type Parser = (reply: Reply, tools: readonly Tool[]) => ParseResult;

export const TRUNCATED =
  "Your reply hit the output limit and was cut off, so nothing ran. Say less, or make a smaller change.";

/** If `actions` is empty, substitutes an error with the cause and `hint`, which describes the expected format. */
export function createParseResult(
  { finish }: Reply,
  thought: string,
  actions: ParsedAction[],
  hint: string,
): ParseResult {
  if (actions.length > 0) return { thought, actions };
  const cause = finish === "refusal" ? "The provider withheld your reply." : "Nothing ran.";
  const problem = `${finish === "length" ? TRUNCATED : cause} ${hint}`;
  return { thought, actions: [{ text: "", problem, code: finish === "length" ? "cut_off" : "missing" }] };
}

/** Builds the action for a tool name and structured arguments. */
export function buildAction(name: string, rawArgs: Record<string, unknown>, tools: readonly Tool[]): ParsedAction {
  const { tool, args } = resolveCall({ name, args: rawArgs }, tools);
  const rawText = `${name} ${JSON.stringify(rawArgs)}`;
  if (!tool) return rejectUnknownTool(name, rawText, tools);
  const action = toAction(tool, checkArguments(tool, args), rawText);
  if ("problem" in action) return action;
  return { ...action, text: tool.name === BASH_TOOL ? String(action.args.command) : formatCall(tool, action.args) };
}

/** A user's tool takes precedence over a variant of the same name. */
function resolveCall(call: Call, tools: readonly Tool[]): { tool?: Tool; args: Call["args"] } {
  const findTool = (name?: string) => tools.find((tool) => tool.name === name);
  const namedTool = findTool(call.name);
  const variant = !namedTool || namedTool.acceptsVariants ? translateCall(call) : undefined;
  const tool = findTool(variant?.name);
  return variant && tool?.acceptsVariants ? { tool, args: variant.args } : { tool: namedTool, args: call.args };
}

/** Parses the standalone tool commands at the start of `block`. The remaining text becomes one bash action. */
export function parseTextActions(block: string, tools: readonly Tool[]): ParsedAction[] {
  const commands = tools.filter(({ name, program }) => name !== BASH_TOOL && !program);
  const actions: ParsedAction[] = [];
  let rest = block.trim();
  for (let parsed = parseLeadingCall(rest, commands); parsed; parsed = parseLeadingCall(rest, commands)) {
    const { tool, text, bound } = parsed.call;
    actions.push(toAction(tool, "problem" in bound ? bound : checkArguments(tool, bound.args), text));
    rest = parsed.rest;
  }
  if (rest === "") return actions;
  if (!tools.some(({ name }) => name === BASH_TOOL))
    return [...actions, rejectUnknownTool(getCommandName(rest), rest, tools)];
  return [
    ...actions,
    { ...buildAction(BASH_TOOL, { command: convertBodiesToHereDocuments(rest, tools) }, tools), text: rest },
  ];
}

function toAction(tool: Tool, checked: ArgumentResult, text: string): ParsedAction {
  return "problem" in checked
    ? { text, toolName: tool.name, problem: checked.problem, code: checked.code ?? "invalid_arguments" }
    : { text, tool, ...checked };
}

function rejectUnknownTool(name: string, text: string, tools: readonly Tool[]): MalformedAction {
  const names = filterVisibleTools(tools).map((tool) => tool.name);
  const problem = `There is no tool "${name}".${suggestClosest(name.slice(0, 100), names)} The tools are ${names.join(", ")}.`;
  return { text, toolName: name, problem, code: "invalid_command" };
}
