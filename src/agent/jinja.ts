import { Environment } from "minijinja-js";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import type { Variables } from "./template.ts";

// Templates are written for Python's Jinja2. This module compensates for MiniJinja's differences from it.

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const RAW_OR_COMMENT = String.raw`\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}|\{#.*?#\}`;
const TAG = new RegExp(
  String.raw`${RAW_OR_COMMENT}|(\{\{[-+]?)((?:${QUOTED}|[^"'])*?)([-+]?\}\})|(\{%(?:${QUOTED}|[^"'])*?%\})`,
  "gs",
);
const TAIL_SLICE = new RegExp(String.raw`${QUOTED}|\[\s*(-[^[\]:]+):\s*\]`, "g");
/** A macro, because a filter cannot distinguish `none` from undefined and would copy every string out of the engine. */
const PRINT_MACRO =
  "{% macro _print(v) %}{% if v is none %}None{% elif v is string or v is undefined %}{{v}}" +
  "{% elif v is number and v is not boolean %}{{v}}{% else %}{{v|_repr}}{% endif %}{% endmacro %}";

export function renderJinja(template: string, variables: Variables): string {
  const environment = new Environment();
  try {
    environment.enablePyCompat();
    environment.addFilter("_repr", toPythonRepr);
    environment.addFilter("tojson", toJson);
    return environment.renderStr(PRINT_MACRO + rewriteTemplate(template), variables);
  } catch (error) {
    throw new UsageError(`Cannot render the template: ${getErrorMessage(error)}\n${template}`);
  } finally {
    environment.free();
  }
}

function rewriteTemplate(template: string): string {
  // MiniJinja evaluates `x[-n:]` as empty when `n` exceeds the length of `x`.
  const rewriteTailSlices = (code: string) =>
    code.replace(TAIL_SLICE, (match, start) => (start ? `[::-1][:-(${start}) or none][::-1]` : match));
  return template.replace(TAG, (match, open, expression, close, statement) => {
    if (open) return `${open} _print(${rewriteTailSlices(expression)}) ${close}`;
    return statement ? rewriteTailSlices(statement) : match;
  });
}

function toPythonRepr(value: unknown): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(toPythonRepr).join(", ")}]`;
  if (value instanceof Map) return `{${Array.from(value, (entry) => entry.map(toPythonRepr).join(": ")).join(", ")}}`;
  if (typeof value !== "string") return String(value);
  const escaped = JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"');
  return value.includes("'") && !value.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
}

/** Matches Jinja2's `tojson`: sorted keys, a space after each separator, and only HTML-safe ASCII. */
function toJson(value: unknown, option?: number | Map<string, number>): string {
  const indent = option instanceof Map ? option.get("indent") : option;
  const sortKeys = (_: string, item: unknown) =>
    item instanceof Map ? Object.fromEntries([...item].sort(([a], [b]) => (a < b ? -1 : 1))) : (item ?? null);
  const indented = JSON.stringify(value, sortKeys, indent ?? 1);
  const formatted = indent === undefined ? indented.replace(/(,?)\n */g, (_, comma) => comma && ", ") : indented;
  return formatted.replace(/[^\n -~]|[<>&']/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
