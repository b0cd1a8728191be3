import { getReplyText } from "../../events/log.ts";
import { getCommandName } from "../../tools/text-command.ts";
import type { Tool } from "../../tools/tool.ts";
import { createParseResult, type Parser, parseTextActions } from "./action.ts";

/** Splits a reply into its thought and its commands. Returns undefined if it has no command. */
type Splitter = (text: string, tools: readonly Tool[]) => { thought: string; commands: string } | undefined;

/** Creates the parser of a text protocol. `formatHint` is sent to the model when a reply has no action. */
function createTextParser(split: Splitter, formatHint: string): Parser {
  return (reply, tools) => {
    const text = getReplyText(reply).replaceAll("\r\n", "\n");
    // A truncated reply may contain an incomplete command.
    const parts = reply.finish === "length" ? undefined : split(text, tools);
    const actions = parts ? parseTextActions(parts.commands, tools) : [];
    return createParseResult(reply, (parts?.thought ?? text).trim(), actions, formatHint);
  };
}

export interface Fence {
  language: string;
  /** Line indexes of the opening and closing delimiters. */
  startIndex: number;
  endIndex: number;
  firstLine: string;
}

/** Finds the outermost unindented code fences. A delimiter with a language opens a nested fence. */
export function findFences(lines: string[]): Fence[] {
  const fences: Fence[] = [];
  const stack: { tickCount: number; language: string; opening: number }[] = [];
  for (const [index, line] of lines.entries()) {
    const [, backticks, language = ""] = /^(`{3,}) ?([^\s`]*)\s*$/.exec(line) ?? [];
    const inner = stack.at(-1);
    if (!backticks || (inner && backticks.length < inner.tickCount)) continue;
    if (!inner || language) stack.push({ tickCount: backticks.length, language, opening: index });
    else if (stack.pop() && stack.length === 0) {
      const { language, opening } = inner;
      fences.push({ language, startIndex: opening, endIndex: index, firstLine: lines[opening + 1] ?? "" });
    }
  }
  return fences;
}

/** Creates a splitter whose commands are the fences that `select` returns. The other lines are the thought. */
function splitByFences(select: (fences: Fence[], tools: readonly Tool[]) => Fence[]): Splitter {
  return (text, tools) => {
    const lines = text.split("\n");
    const blocks = select(findFences(lines), tools)
      .reverse()
      .map(({ startIndex, endIndex }) => lines.splice(startIndex, endIndex - startIndex + 1).slice(1, -1));
    return blocks.length > 0 ? { thought: lines.join("\n"), commands: blocks.reverse().flat().join("\n") } : undefined;
  };
}

const filterBash = (fences: Fence[]) => fences.filter(({ language }) => language === "bash");
const requireSingle = (fences: Fence[]) => (fences.length === 1 ? fences : []);
const startsWithTool = (text: string, tools: readonly Tool[]) =>
  tools.some(({ name }) => name === getCommandName(text));

/** A non-shell block is quoted code unless it starts with a tool name: models often label edits `python`. */
const containsCommand = ({ language, firstLine }: Fence, tools: readonly Tool[]) =>
  ["", "bash", "sh", "shell"].includes(language) || startsWithTool(firstLine, tools);

/** Rejects several commands: small models write a whole plan, and running only its final `submit` would end the run. */
export const parseSingleCommandBlock = createTextParser(
  splitByFences((fences, tools) => requireSingle(fences.filter((fence) => containsCommand(fence, tools)))),
  "A reply must hold exactly one command, in a block that opens with ```bash. Send only the next one, and wait for " +
    "its output. A block in another language is not run, and changes no file. Use submit once the files are right.",
);

export const parseThoughtAction = createTextParser(
  splitByFences((fences) => fences.slice(-1)),
  "End your reply with one command, between two lines of three backticks; use submit if you are done.",
);

export const parseSingleBashBlock = createTextParser(
  splitByFences((fences) => requireSingle(filterBash(fences))),
  "Your reply must hold exactly one block that opens with ```bash, with your commands in it.",
);

export const parseAllBashBlocks = createTextParser(
  splitByFences(filterBash),
  "Put your commands in a block that opens with ```bash.",
);

export const parseXmlThoughtAction = createTextParser((text) => {
  const end = text.lastIndexOf("</command>");
  const start = end < 0 ? -1 : text.lastIndexOf("<command>", end);
  if (start < 0) return undefined;
  const thought = text.slice(0, start) + text.slice(end + "</command>".length);
  return { thought, commands: text.slice(start + "<command>".length, end) };
}, "End your reply with one command, between <command> and </command>.");

export const parseActionOnly = createTextParser((text) => ({ thought: "", commands: text }), "Reply with one command.");

export const parseToolOnly: Parser = (reply, tools) => {
  if (startsWithTool(getReplyText(reply), tools)) return parseActionOnly(reply, tools);
  return createParseResult(reply, "", [], "Your reply must start with the name of one of the commands.");
};
