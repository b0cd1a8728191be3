import type { Parser } from "./action.ts";
import { parseFunctionCalls, parseJsonCommand, parseXmlFunctionCall } from "./structured.ts";
import * as text from "./text.ts";

/** Keyed by `agent.tools.parse_function.type`. */
export const PARSERS = {
  function_calling: parseFunctionCalls,
  single_command_block: text.parseSingleCommandBlock,
  thought_action: text.parseThoughtAction,
  edit_format: text.parseThoughtAction,
  xml_thought_action: text.parseXmlThoughtAction,
  xml_function_calling: parseXmlFunctionCall,
  json: parseJsonCommand,
  single_bash_code_block: text.parseSingleBashBlock,
  all_bash_code_blocks: text.parseAllBashBlocks,
  action: text.parseToolOnly,
  action_only: text.parseActionOnly,
  identity: text.parseActionOnly,
} satisfies Record<string, Parser>;
