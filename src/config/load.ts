import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../util/errors.ts";
import { isStream, readUserText } from "../util/files.ts";
import { isMap, mergeDeep } from "../util/merge.ts";
import { getPackagePath } from "../util/package.ts";
import { suggestClosest } from "../util/suggest.ts";
import { parseOrThrow } from "../util/validate.ts";
import { parseYaml } from "../util/yaml.ts";
import { resolveLayerPaths } from "./paths.ts";
import { type Config, type ConfigLayer, configSchema } from "./schema.ts";
import { hasSecret } from "./secrets.ts";

/** A preset name, a file path, or a settings object. */
export type ConfigSource = string | ConfigLayer;

/** Marks a loaded layer. The value is the preset name or file path that it came from, if any. */
export const ORIGIN = Symbol("origin");
export type LoadedLayer = ConfigLayer & { [ORIGIN]?: string };

type LoadOptions = { subject?: string; onWarning?(text: string): void };

let defaultPreset: ConfigLayer | undefined;

/** Reads the presets and files among `sources`. Building a configuration from the result reads none of them again. */
export function readConfigSources(sources: ConfigSource | ConfigSource[] = []): LoadedLayer[] {
  return [sources].flat().map((source) => {
    if (typeof source === "string") return { ...readLayer(source), [ORIGIN]: source };
    return ORIGIN in source ? (source as LoadedLayer) : { ...resolveLayerPaths(source), [ORIGIN]: undefined };
  });
}

/** Merges `sources` in order over the `default` preset, replacing lists. `subject` starts a validation error. */
export async function loadConfig(sources: ConfigSource[], options: LoadOptions = {}): Promise<Config> {
  const { subject = "The configuration", onWarning = (text) => console.warn(`tsugi: ${text}`) } = options;
  const layers = readConfigSources(sources);
  const merged = [...(await readVariableLayers()), ...layers].reduce<unknown>(mergeDeep, {}) as ConfigLayer;
  const keyFiles = layers.flatMap((layer) => (layer[ORIGIN] && hasSecret(layer) ? resolve(layer[ORIGIN]) : []));
  const input = keyFiles.length > 0 ? { ...merged, key_files: [merged.key_files ?? [], keyFiles].flat() } : merged;
  const parsed = configSchema.safeParse(withDefaults(input), { jitless: true }).data;
  const hasBundles = JSON.stringify(input.agent ?? "").includes('"bundles":');
  if (parsed && !hasBundles && !process.env.SWE_AGENT_TRAJECTORY_DIR) return parsed;

  // Bundles or unknown keys may mean that the configuration was written for SWE-agent.
  const { translateConfig } = await import("./swe-agent/translate.ts");
  const { settings, ignoredKeys } = translateConfig(input, layers.find((layer) => layer[ORIGIN])?.[ORIGIN]);
  const config = parseOrThrow(configSchema, withDefaults(settings as ConfigLayer), subject);
  if (ignoredKeys.length > 0) onWarning(`These SWE-agent settings do not apply here: ${ignoredKeys.join(", ")}.`);
  return config;
}

/**
 * Merges `settings` over the `default` preset. The `windowed` preset lies between them for a list of commands, a text
 * protocol, or a strategy with its own tools.
 */
function withDefaults(settings: ConfigLayer): unknown {
  defaultPreset ??= readLayer("default");
  const { type = "default", tools } = settings.agent ?? {};
  const protocol = tools?.parse_function?.type ?? "function_calling";
  const suitsCompact = ["default", "retry"].includes(type) && protocol === "function_calling";
  const isCompact = tools?.commands ? tools.commands === "compact" : suitsCompact;
  return [isCompact ? {} : readLayer("windowed"), settings].reduce<unknown>(mergeDeep, defaultPreset);
}

/** Reads one `SWE_AGENT_*` variable per top-level key, such as `SWE_AGENT_OUTPUT_DIR`. */
async function readVariableLayers(): Promise<ConfigLayer[]> {
  const readVariable = (key: string) => process.env[`SWE_AGENT_${key.toUpperCase()}`] ?? "";
  const keys = Object.keys(configSchema.shape).filter(readVariable);
  if (keys.length === 0) return [];
  const { parseDottedFlag } = await import("./dotted.ts");
  return keys.map((key) => resolveLayerPaths(parseDottedFlag(key, [readVariable(key)])));
}

function readLayer(source: string): ConfigLayer {
  const preset = getPackagePath("presets", `${source}.yaml`);
  const isName = /^[\w-]+$/.test(source);
  const path = isName && existsSync(preset) ? preset : source;
  if (isName && !existsSync(path)) {
    const presetNames = readdirSync(getPackagePath("presets")).flatMap((file) => /^(.+)\.yaml$/.exec(file)?.[1] ?? []);
    throw new UsageError(`There is no preset or file "${source}".${suggestClosest(source, presetNames)}`);
  }
  return resolveLayerPaths(readConfigFile(path), isStream(path) ? undefined : path);
}

export function readConfigFile(path: string): ConfigLayer {
  const layer = parseYaml(readUserText(path, "config file"), path) ?? {};
  if (!isMap(layer)) throw new UsageError(`${path} must hold a map of settings, such as "agent:".`);
  return layer;
}
