import { findStockByName, STOCK_PREFIX } from "../bundles/stock.ts";
import { getKey } from "../config/swe-agent/raw-config.ts";

/** Parses a `replay_config`, which is an object or a JSON string. Returns undefined for invalid JSON. */
export function parseRecordedConfig(config: unknown): unknown {
  try {
    return typeof config === "string" ? JSON.parse(config) : config;
  } catch {
    return undefined;
  }
}

/** Returns only the stock bundles: an untrusted recording must not select a host directory to upload and run. */
export function getRecordedBundles(config: unknown): { path: string }[] {
  return [getKey(config, "agent.tools.bundles") ?? []].flat().flatMap((bundle) => {
    const name = findStockByName(String(getKey(bundle, "path")).split(/[/:]/).at(-1) ?? "");
    return name ? [{ path: STOCK_PREFIX + name }] : [];
  });
}
