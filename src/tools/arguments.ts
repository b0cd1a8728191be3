import * as z from "zod";
import type { ToolSchema } from "../model/types.ts";
import { acceptsType, getSchemasAt, type JsonSchema, parseTypedText } from "../util/json-schema.ts";
import { memoizeByIdentity } from "../util/memoize.ts";
import { suggestClosest } from "../util/suggest.ts";
import type { Tool } from "./tool.ts";

/** The fields of a tool that define how it is called. */
export type ToolSignature = Omit<Tool, "run">;

export type ArgumentErrorCode = "missing_arg" | "unexpected_arg";
export type ArgumentResult = { args: Record<string, unknown> } | { problem: string; code?: ArgumentErrorCode };

export const filterVisibleTools = <T extends ToolSignature>(tools: readonly T[]): T[] =>
  tools.filter(({ hidden }) => !hidden);

const getInputSchema = memoizeByIdentity((parameters: ToolSignature["parameters"]): JsonSchema => {
  if (!(parameters instanceof z.ZodType)) return parameters;
  // Zod's default safe-integer bounds would only waste tokens.
  const override = ({ jsonSchema }: { jsonSchema: JsonSchema }) => {
    if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  };
  const { $schema, ...schema } = z.toJSONSchema(parameters, { io: "input", unrepresentable: "any", override });
  return schema;
});

const getValidator = memoizeByIdentity((parameters: ToolSignature["parameters"]) =>
  parameters instanceof z.ZodType ? parameters : (z.fromJSONSchema(parameters) as z.ZodObject),
);

export function toFunctionSchema(tool: ToolSignature): ToolSchema {
  const { name, description, parameters, advertisedParameters = parameters, textParameter } = tool;
  return {
    name,
    description,
    parameters: getInputSchema(advertisedParameters),
    ...(textParameter && { textParameter }),
  };
}

/** Returns the JSON Schema of each parameter, by name. */
export function getParameters({ parameters }: ToolSignature): Record<string, JsonSchema> {
  return (getInputSchema(parameters).properties ?? {}) as Record<string, JsonSchema>;
}

function getParameterSchemas(tool: ToolSignature, name: string): JsonSchema[] {
  return getSchemasAt(getInputSchema(tool.parameters), [name]);
}

export function isRequired(tool: ToolSignature, name: string): boolean {
  return getInputSchema(tool.parameters).required?.includes(name) ?? false;
}

/** The parameter's JSON Schema type, ignoring null. Undefined if it accepts several types. */
export function getParameterType(tool: ToolSignature, name: string): string | undefined {
  const types = new Set(getParameterSchemas(tool, name).map(({ type }) => type as string | undefined));
  types.delete("null");
  return types.size === 1 ? [...types][0] : undefined;
}

/** Coerces and validates `rawArgs`. Text commands supply strings, and models send `"12"` for 12, `null` for unset. */
export function checkArguments(tool: ToolSignature, rawArgs: Record<string, unknown>): ArgumentResult {
  const names = Object.keys(getParameters(tool));
  const acceptsNull = (name: string) => isRequired(tool, name) && acceptsType(getParameterSchemas(tool, name), "null");
  const entries = Object.entries(rawArgs).filter(([name, value]) => value !== null || acceptsNull(name));
  const [unknownName] = entries.find(([name]) => !names.includes(name)) ?? [];
  if (unknownName !== undefined) {
    const problem = `${tool.name} has no argument "${unknownName}".${suggestClosest(unknownName, names)}`;
    return { problem, code: "unexpected_arg" };
  }

  const coerceValue = (name: string, value: unknown) =>
    typeof value === "string" ? parseTypedText(value, getParameterSchemas(tool, name)) : value;
  const args = Object.fromEntries(entries.map(([name, value]) => [name, coerceValue(name, value)]));
  const { data, error } = getValidator(tool.parameters).safeParse(args, { jitless: true });
  if (data) return { args: data };
  const problems = error.issues.map(({ path: [name = ""], message }) =>
    name in args ? `${String(name)}: ${message}.` : `${String(name)} is missing.`,
  );
  const code = names.some((name) => isRequired(tool, name) && !(name in args)) ? "missing_arg" : undefined;
  return { problem: `Wrong arguments for ${tool.name}. ${problems.join(" ")}`, code };
}
