import { isAbsolute } from "node:path";
import { readManifest } from "../../bundles/manifest.ts";
import { findStockByContent, findStockByName, getStockName, STOCK_NAMES, STOCK_PREFIX } from "../../bundles/stock.ts";
import { UsageError } from "../../util/errors.ts";
import { isMap, mergeDeep } from "../../util/merge.ts";
import { getSweAgentDefaults } from "./defaults.ts";
import { translateAgent, translateRun } from "./keys.ts";
import { getSweAgentOutputDirectory } from "./layout.ts";
import { getKey, type RawConfig, setKey } from "./raw-config.ts";

/** Converts merged settings to a layer over the `default` preset. `firstFile` is their first config file. */
export function translateConfig(input: RawConfig, firstFile?: string): { settings: unknown; ignoredKeys: string[] } {
  // A deep copy separates objects shared through YAML anchors, since each is mutated.
  const config: RawConfig = JSON.parse(JSON.stringify(input));
  const agentConfigs = getKey(config, "agent.agent_configs");
  const agents = [config.agent, ...(Array.isArray(agentConfigs) ? agentConfigs : [])].filter(isMap);
  const sweAgents = agents.filter((agent) => isSweAgentConfig(agent, resolveBundles(agent)));
  const ignoredKeys = agents.flatMap((agent, index) =>
    translateAgent(agent).map((key) => (index === 0 ? `agent.${key}` : `agent.agent_configs.${index - 1}.${key}`)),
  );
  if (!config.output_dir && (sweAgents.length > 0 || config.suffix || process.env.SWE_AGENT_TRAJECTORY_DIR)) {
    config.output_dir = getSweAgentOutputDirectory(config, firstFile);
  }
  ignoredKeys.push(...translateRun(config));
  return {
    settings: sweAgents[0] ? mergeDeep({ agent: getSweAgentDefaults(sweAgents[0]) }, config) : config,
    ignoredKeys,
  };
}

/**
 * All of SWE-agent's tools come from bundles, so its configurations have a bundle with the submit command, or stock
 * bundles and both prompt templates. In any other configuration, bundles add to the built-in tools.
 */
function isSweAgentConfig(agent: RawConfig, bundles: { path: string }[]): boolean {
  const [submitCommand] = String(getKey(agent, "tools.submit_command") ?? "submit").split(" ");
  const canSubmit = (bundle: { path: string }) =>
    getStockName(bundle)?.includes("submit") ??
    readManifest(bundle.path).tools.some(([name]) => name === submitCommand);
  const hasPrompts = getKey(agent, "templates.system_template") && getKey(agent, "templates.instance_template");
  // `map` reads every manifest, so that an invalid one throws before the run starts.
  return bundles.map(canSubmit).includes(true) || Boolean(hasPrompts && bundles.some(getStockName));
}

/** Bundle paths are already absolute, unless the directory was not found. */
function resolveBundles(agent: RawConfig): { path: string }[] {
  const bundles = getKey(agent, "tools.bundles");
  if (!Array.isArray(bundles) || !bundles.every((bundle) => typeof bundle?.path === "string")) return [];
  const resolved = bundles.map((bundle) => ({ ...bundle, path: resolveBundlePath(bundle.path) }));
  setKey(agent, "tools.bundles", resolved);
  return resolved;
}

function resolveBundlePath(path: string): string {
  if (isAbsolute(path)) {
    readManifest(path);
    const stock = findStockByContent(path);
    return stock ? STOCK_PREFIX + stock : path;
  }
  const [, name = ""] = /^(?:stock:|(?:\.\/)?tools\/)(\w+)\/?$/.exec(path) ?? [];
  const stock = findStockByName(name);
  if (stock) return STOCK_PREFIX + stock;
  throw new UsageError(
    `There is no bundle at ${path}: a directory with a config.yaml, beside or above the config file, or under ` +
      `SWE_AGENT_CONFIG_ROOT. These need no directory, as tools/NAME: ${STOCK_NAMES.join(", ")}.`,
  );
}
