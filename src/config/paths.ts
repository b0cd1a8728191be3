import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isMap, mergeDeep } from "../util/merge.ts";
import type { ConfigLayer } from "./schema.ts";

type AgentLayer = NonNullable<ConfigLayer["agent"]>;

/**
 * Makes demonstration and bundle paths absolute, searching the directory of `file` and its ancestors, as SWE-agent's
 * checkout requires. A bundle path that is not found is kept, since it may name a stock bundle.
 */
export function resolveLayerPaths(layer: ConfigLayer, file?: string): ConfigLayer {
  const directories = file ? listAncestors(dirname(resolve(file))) : [resolve(".")];
  const roots = [process.env.SWE_AGENT_CONFIG_ROOT || [], directories].flat();
  const findPath = (path: string, markerFile = "") =>
    roots.map((root) => resolve(root, path)).find((candidate) => existsSync(join(candidate, markerFile)));

  const resolveDemonstration = (path: unknown) => findPath(String(path)) ?? resolve(roots[0] ?? "", String(path));
  function resolveBundle(entry: unknown): unknown {
    if (!isMap(entry)) return resolveBundle({ path: String(entry) });
    if (typeof entry.path !== "string") return entry;
    return { ...entry, path: findPath(entry.path, "config.yaml") ?? entry.path };
  }
  function resolveAgent(settings: unknown): unknown {
    if (!isMap(settings)) return settings;
    const { templates, tools } = settings as AgentLayer;
    return mergeDeep(settings, {
      templates: Array.isArray(templates?.demonstrations)
        ? { demonstrations: templates.demonstrations.map(resolveDemonstration) }
        : undefined,
      tools: Array.isArray(tools?.bundles) ? { bundles: tools.bundles.map(resolveBundle) } : undefined,
      agent_configs: Array.isArray(settings.agent_configs) ? settings.agent_configs.map(resolveAgent) : undefined,
    });
  }
  return { ...layer, agent: resolveAgent(layer.agent) as AgentLayer };
}

function listAncestors(directory: string): string[] {
  return dirname(directory) === directory ? [directory] : [directory, ...listAncestors(dirname(directory))];
}
