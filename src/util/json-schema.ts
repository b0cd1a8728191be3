import * as z from "zod";
import { isMap } from "./merge.ts";

export type JsonSchema = z.core.JSONSchema.BaseSchema;

/** The JSON Schema of the values that `schema` accepts, whatever wrappers, pipes and transforms it has. */
export function toInputSchema(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
}

/** The schemas that the value at `path` in `root` may match, with unions flattened. Empty if `path` is unknown. */
export function getSchemasAt(root: JsonSchema, path: string[]): JsonSchema[] {
  const flattenUnions = (node: unknown): JsonSchema[] => {
    if (!isMap(node)) return [];
    const schema = node as JsonSchema;
    if (schema.$ref) return flattenUnions(schema.$ref === "#" ? root : root.$defs?.[schema.$ref.replace(/.*\//, "")]);
    const members = schema.anyOf ?? schema.oneOf ?? schema.allOf;
    if (members) return members.flatMap(flattenUnions);
    return Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : [schema];
  };
  return path.reduce(
    (parents, key) =>
      parents.flatMap((parent) =>
        flattenUnions(parent.properties?.[key] ?? parent.additionalProperties ?? parent.items),
      ),
    flattenUnions(root),
  );
}

export function acceptsType(schemas: JsonSchema[], type: string): boolean {
  return schemas.some((schema) => schema.type === type);
}

/**
 * Converts `text` to a value for `schemas`. It stays a string wherever they accept that string, unless it spells an
 * array or object that they also accept. Otherwise it is parsed as JSON, and returned unchanged if that fails.
 */
export function parseTypedText(text: string, schemas: JsonSchema[]): unknown {
  const strings = schemas.filter(({ type, enum: choices }) => type === "string" || choices?.includes(text));
  const isString = strings.some((schema) => (schema.enum ?? [schema.const ?? text]).includes(text));
  const isBoolean = acceptsType(schemas, "boolean") && /^(true|false)$/i.test(text);
  try {
    const value: unknown = JSON.parse(isBoolean ? text.toLowerCase() : text);
    const collectionType = Array.isArray(value) ? "array" : isMap(value) && "object";
    return !isString || (collectionType && acceptsType(schemas, collectionType)) ? value : text;
  } catch {
    return text;
  }
}
