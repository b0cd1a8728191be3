import * as z from "zod";
import { acceptsType, getSchemasAt, type JsonSchema, parseTypedText, toInputSchema } from "../util/json-schema.ts";
import { memoizeByIdentity } from "../util/memoize.ts";
import { expandDottedKey, isMap } from "../util/merge.ts";
import { type ConfigLayer, configSchema } from "./schema.ts";

const getInputSchema = memoizeByIdentity(toInputSchema);

/** Converts `--KEY VALUE` to a layer, parsing `values` by the key's schema type. A list key's flag may be repeated. */
export function parseDottedFlag(key: string, values: string[]): ConfigLayer {
  const root = getInputSchema(configSchema);
  const path = key.split(".");
  const schemas = getSchemasAt(root, path);
  const isList = acceptsOnly(schemas, "array");
  const lastValue = values.at(-1) ?? "";
  if (lastValue === "null") return expandDottedKey(key, isList ? [] : null) as ConfigLayer;
  if (!isList) return expandDottedKey(key, parseScalar(lastValue, schemas)) as ConfigLayer;
  const itemSchemas = getSchemasAt(root, [...path, "0"]);
  const items = values.flatMap((text) => parseList(text, itemSchemas));
  return expandDottedKey(key, items) as ConfigLayer;
}

/** Whether `schemas` accept one of `types` and, apart from null, nothing else. */
function acceptsOnly(schemas: JsonSchema[], ...types: unknown[]): boolean {
  const nonNull = schemas.filter(({ type }) => type !== "null");
  return nonNull.length > 0 && nonNull.every(({ type }) => types.includes(type));
}

function parseScalar(text: string, schemas: JsonSchema[]): unknown {
  if (acceptsOnly(schemas, "number", "integer")) return Number(text.trim().replaceAll("_", "") || Number.NaN);
  if (acceptsOnly(schemas, "boolean")) return z.stringbool().safeParse(text).data ?? text;
  if (/^(True|False)$/.test(text) && !acceptsType(schemas, "string")) return text === "True";
  const value = parseTypedText(text, schemas);
  // Keeps a commit hash such as 1234e56 as a string.
  return typeof value === "number" && String(value) !== text.replace(/\.0+$/, "") ? text : value;
}

function parseList(text: string, itemSchemas: JsonSchema[]): unknown[] {
  const value = parseTypedText(text, []);
  if (Array.isArray(value)) return value;
  if (isMap(value)) return [acceptsType(itemSchemas, "object") ? value : text];
  // Text with whitespace, such as a command, is a single item even if it contains commas.
  return /\s/.test(text) ? [text] : text.split(",");
}
