import { ensureNewline } from "../util/format.ts";
import {
  type ArgumentResult,
  filterVisibleTools,
  getParameters,
  getParameterType,
  isRequired,
  type ToolSignature,
} from "./arguments.ts";

// Text command syntax: signatures, docs, and conversion between command text and arguments.

/** `text` is the command's source text. Its arguments are bound to parameter names but not yet coerced. */
type TextCall<T> = { tool: T; text: string; bound: ArgumentResult };

const TOKEN = /[ \t]*((?:[^\s'"\\|&;<>`$]|\$(?![\w({])|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+)/sy;
const LINE_END = /[ \t]*(?:#.*)?(?:\r?\n|$)/y;

export function getCommandName(text: string): string {
  return text.trimStart().split(/\s/, 1).join("");
}

function getPositionalSlots(tool: ToolSignature): string[] {
  const { positional, body } = tool.syntax ?? {};
  const names = Object.keys(getParameters(tool));
  return positional ?? names.filter((name) => isRequired(tool, name) && name !== body?.parameter);
}

function getFlagNames(tool: ToolSignature): string[] {
  const nonFlagNames = [...getPositionalSlots(tool).flatMap((token) => token.split(":")), tool.syntax?.body?.parameter];
  return Object.keys(getParameters(tool)).filter((name) => !nonFlagNames.includes(name));
}

function formatSignature(tool: ToolSignature): string {
  if (tool.program) return tool.program.signature;
  const formatSlot = (name: string) => (isRequired(tool, name) ? `<${name}>` : `[${name}]`);
  const positional = getPositionalSlots(tool).map((token) => token.split(":").map(formatSlot).join(":"));
  const flags = getFlagNames(tool).map((name) =>
    getParameterType(tool, name) === "boolean" ? `[--${name}]` : `[--${name} VALUE]`,
  );
  const body = tool.syntax?.body;
  const line = [tool.name, ...positional, ...flags].join(" ");
  return body ? [line, formatSlot(body.parameter), body.endMarker].join("\n") : line;
}

export function formatCommandDocs(tools: readonly ToolSignature[]): string {
  const entries = filterVisibleTools(tools).map((tool) => {
    const described = Object.entries(getParameters(tool)).filter(([, schema]) => schema.description);
    const parameterLines = described.map(([name, schema]) => `${name}: ${schema.description}`);
    return [formatSignature(tool), ...tool.description.split("\n"), ...parameterLines].join("\n    ");
  });
  return entries.join("\n\n");
}

/** Formats a call of `tool` with `args` as a text command. */
export function formatCall(tool: ToolSignature, args: Record<string, unknown>): string {
  if (tool.program) return tool.program.commandLine(args);
  const formatValue = (value: unknown): string => {
    const isNumberList = Array.isArray(value) && value.length > 0 && value.every((item) => typeof item === "number");
    if (isNumberList) return value.join(" ");
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return /^[\w./:@%+,=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
  };
  const slots = getPositionalSlots(tool).map((slot) => slot.split(":").filter((name) => name in args));
  const positional = slots.flatMap((names) => names.map((name) => formatValue(args[name])).join(":") || []);
  const flags = getFlagNames(tool)
    .filter((name) => name in args && args[name] !== false)
    .map((name) => (args[name] === true ? `--${name}` : `--${name} ${formatValue(args[name])}`));
  const line = [tool.name, ...positional, ...flags].join(" ");
  const body = tool.syntax?.body;
  if (!body || !(body.parameter in args)) return line;
  return `${line}\n${ensureNewline(String(args[body.parameter]))}${body.endMarker}`;
}

/** Rewrites each command body in `script` as a here-document, so that bash does not execute its lines. */
export function convertBodiesToHereDocuments(script: string, tools: readonly ToolSignature[]): string {
  const lines = script.split("\n");
  const lastIndexByLine = new Map(lines.map((line, index) => [line.trim(), index]));
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as string;
    const name = getCommandName(line.split(/&&|;/).at(-1) ?? "");
    const marker = tools.find((tool) => tool.name === name)?.syntax?.body?.endMarker;
    if (!marker || line.includes("<<") || (lastIndexByLine.get(marker) ?? 0) <= index) continue;
    lines[index] = `${line} <<'${marker}'`;
    do index++;
    while (lines[index]?.trim() !== marker);
    lines[index] = marker;
  }
  return lines.join("\n");
}

/** Parses a tool command at the start of `text`. A line with a pipe, redirection or expansion is left to bash. */
export function parseLeadingCall<T extends ToolSignature>(
  text: string,
  tools: readonly T[],
): { call: TextCall<T>; rest: string } | undefined {
  const [name] = text.split(/\s/, 1);
  const tool = tools.find((candidate) => candidate.name === name);
  const line = tool && tokenizeLine(text, tool.name.length);
  if (!line) return undefined;

  let bound = bindArguments(tool, line.tokens);
  let end = line.end;
  const body = tool.syntax?.body;
  if (body) {
    const lines = text.slice(end).split("\n");
    const markerIndex = lines.findIndex((bodyLine) => bodyLine.trim() === body.endMarker);
    if (markerIndex >= 0) {
      const content = lines.slice(0, markerIndex).map((bodyLine) => `${bodyLine}\n`);
      if ("args" in bound) bound.args[body.parameter] = content.join("");
      end += lines.slice(0, markerIndex + 1).join("\n").length;
    } else if (isRequired(tool, body.parameter)) {
      const problem = `The text of ${tool.name} must end with a line that holds only ${body.endMarker}.`;
      bound = reportUsage(tool, problem);
      end = text.length;
    }
  }
  return { call: { tool, text: text.slice(0, end).trimEnd(), bound: bound }, rest: text.slice(end).trim() };
}

export function bindArguments(tool: ToolSignature, tokens: string[]): ArgumentResult {
  const args: Record<string, unknown> = {};
  const slots = [...getPositionalSlots(tool)];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as string;
    const flag = token.slice(2);
    if (token.startsWith("--") && Object.hasOwn(getParameters(tool), flag)) {
      const numbers: number[] = [];
      while (getParameterType(tool, flag) === "array" && /^-?\d+$/.test(tokens[index + 1] ?? ""))
        numbers.push(Number(tokens[++index]));
      args[flag] = numbers.length > 0 ? numbers : getParameterType(tool, flag) === "boolean" || tokens[++index];
      continue;
    }
    const names = slots.shift()?.split(":") ?? [];
    const values = names.length > 1 ? token.split(":") : [token];
    if (names.length === 0)
      return reportUsage(tool, `Unexpected "${token}". Put quotes around an argument with spaces.`);
    if (names.length !== values.length) return reportUsage(tool, `Expected ${names.join(":")}, and not "${token}".`);
    for (const [valueIndex, name] of names.entries()) args[name] = values[valueIndex];
  }
  return { args };
}

function reportUsage(tool: ToolSignature, problem: string): ArgumentResult {
  return { problem: `${problem} Usage:\n${formatSignature(tool)}` };
}

function tokenizeLine(text: string, startOffset: number): { tokens: string[]; end: number } | undefined {
  const tokens: string[] = [];
  for (let offset = startOffset; ; offset = TOKEN.lastIndex) {
    LINE_END.lastIndex = TOKEN.lastIndex = offset;
    if (LINE_END.test(text)) return { tokens, end: LINE_END.lastIndex };
    const [, token] = TOKEN.exec(text) ?? [];
    if (token === undefined) return undefined;
    tokens.push(unquote(token));
  }
}

function unquote(token: string): string {
  return token.replace(
    /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/gs,
    (_, single, double, escaped) => single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped,
  );
}
