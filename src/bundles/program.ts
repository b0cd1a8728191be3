import * as z from "zod";
import { renderJinja } from "../agent/jinja.ts";
import type { Variables } from "../agent/template.ts";
import { quoteShell } from "../sandbox/quote.ts";
import { createBashTool } from "../tools/builtin/bash.ts";
import { convertBodiesToHereDocuments } from "../tools/text-command.ts";
import { Mistake, type Tool } from "../tools/tool.ts";
import type { ArgumentEntry, CommandEntry } from "./manifest.ts";

/** Also matches the quotes around a placeholder, because the substituted value is already quoted. */
const PLACEHOLDER = /(["']?)(?:\[?<([\w-]+)>\]?|\{([\w-]+)\})\1/g;

/** Creates the tool for a bundle command. `variables` replace the `{KEY}` placeholders in its description. */
export function createProgramTool(name: string, entry: CommandEntry, variables: Variables): Tool {
  const parameters = entry.arguments ?? [];
  const endMarker = entry.end_name ?? entry.end_marker;
  const signature = entry.signature?.trim() || buildSignature(name, parameters, endMarker);
  const commandLine = (args: Variables) => fillSignature(signature, parameters, args, Boolean(endMarker));
  const tool: Tool = {
    name,
    description: (entry.docstring ?? "").trim().replace(/\{(\w+)\}/g, (match, key) => String(variables[key] ?? match)),
    parameters: z.object(Object.fromEntries(parameters.map((entry) => [entry.name, buildArgumentSchema(entry)]))),
    syntax: endMarker ? { body: { parameter: parameters.at(-1)?.name ?? "", endMarker } } : undefined,
    program: { signature, commandLine },
    writes: true,
    async run(args, context) {
      const line = commandLine(args);
      if (line.split("\n").filter((text) => text.trim() === endMarker).length > 1) {
        throw new Mistake(`The text cannot have a line that holds only ${endMarker}.`);
      }
      return createBashTool(context.settings).run({ command: convertBodiesToHereDocuments(line, [tool]) }, context);
    },
  };
  return tool;
}

function buildSignature(name: string, parameters: ArgumentEntry[], endMarker?: string | null): string {
  const slots = parameters.map(({ name, required }) => (required ? `<${name}>` : `[<${name}>]`));
  if (!endMarker) return [name, ...slots].join(" ");
  return [[name, ...slots.slice(0, -1)].join(" "), ...slots.slice(-1), endMarker].join("\n");
}

/** Substitutes `args` into `signature`. Values are shell-quoted, except in the lines passed as standard input. */
function fillSignature(signature: string, parameters: ArgumentEntry[], args: Variables, hasInput: boolean): string {
  const fillLine = (line: string, index: number) =>
    line.replace(PLACEHOLDER, (match, _, angled, braced) => {
      const parameter = parameters.find(({ name }) => name === (angled ?? braced));
      if (!parameter) return match;
      if (!(parameter.name in args)) return "";
      const value = hasInput && index > 0 ? args[parameter.name] : quoteValue(args[parameter.name]);
      return renderJinja(parameter.argument_format ?? "{{value}}", { value });
    });
  return signature.split("\n").map(fillLine).join("\n").trim();
}

function quoteValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(quoteValue);
  if (typeof value === "object") return quoteShell(JSON.stringify(value));
  return typeof value === "string" ? quoteShell(value) : value;
}

function buildArgumentSchema({ type, items, enum: choices, description, required }: ArgumentEntry): z.ZodType {
  const enumSchema =
    choices?.length && (type === "string" ? z.enum(choices.map(String)) : z.literal(choices.map(Number)));
  const schema = enumSchema || buildTypeSchema(type, items?.type);
  return (required ? schema : schema.optional()).describe(description);
}

function buildTypeSchema(type: ArgumentEntry["type"], items: ArgumentEntry["type"] = "string"): z.ZodType {
  if (type === "array") return z.array(buildTypeSchema(items));
  if (type === "object") return z.looseObject({});
  return { string: z.string, integer: z.int, number: z.number, boolean: z.boolean }[type]();
}
