export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * Deep merge. `override` takes precedence unless undefined. Null, as from an empty YAML section, leaves a map
 * unchanged.
 */
export function mergeDeep(base: unknown, override: unknown): unknown {
  if (override === undefined || (override === null && isMap(base))) return base;
  if (!isMap(override)) return override;
  const baseMap = isMap(base) ? base : {};
  const entries = Object.entries(override).filter(([, value]) => value !== undefined);
  return { ...baseMap, ...Object.fromEntries(entries.map(([key, value]) => [key, mergeDeep(baseMap[key], value)])) };
}

/** Builds `{ a: { b: value } }` from the dotted `key` "a.b". */
export function expandDottedKey(key: string, value: unknown): unknown {
  return key.split(".").reduceRight((inner, name) => ({ [name]: inner }), value);
}
