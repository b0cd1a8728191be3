import { expandDottedKey, isMap, mergeDeep } from "../../util/merge.ts";

/** Settings before validation. */
export type RawConfig = Record<string, unknown>;

/** `key` is a dotted path, here and below. */
export function getKey(config: unknown, key: string): unknown {
  return key.split(".").reduce((section, name) => (isMap(section) ? section[name] : undefined), config);
}

/** Deletes `key` and returns its value. */
export function takeKey(config: RawConfig, key: string): unknown {
  const dotIndex = key.lastIndexOf(".");
  const section = dotIndex < 0 ? config : getKey(config, key.slice(0, dotIndex));
  const value = getKey(config, key);
  if (isMap(section)) delete section[key.slice(dotIndex + 1)];
  return value;
}

/** Merges `value` over the current value of `key`. */
export function setKey(config: RawConfig, key: string, value: unknown): void {
  if (value !== undefined) Object.assign(config, mergeDeep(config, expandDottedKey(key, value)));
}
