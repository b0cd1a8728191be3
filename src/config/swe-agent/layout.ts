import { userInfo } from "node:os";
import { join, parse } from "node:path";
import { getKey, type RawConfig, takeKey } from "./raw-config.ts";

/** Returns SWE-agent's default output directory. For a single run it contains an `{id}` placeholder. */
export function getSweAgentOutputDirectory(config: RawConfig, firstFile = "no_config"): string {
  const base = join(process.env.SWE_AGENT_TRAJECTORY_DIR || "trajectories", process.env.USER || userInfo().username);
  const source = formatDatasetLabel(config.instances);
  const modelLabel = formatModelLabel(config.agent);
  if (!source) return join(base, `no_config__${modelLabel}___{id}`);
  const suffix = takeKey(config, "suffix");
  return join(base, `${parse(firstFile).name}__${modelLabel}___${source}${suffix ? `__${suffix}` : ""}`);
}

function formatModelLabel(agent: unknown): string {
  const name = getKey(agent, "model.name");
  if (!name) return "unknown";
  const format = (key: string, defaultValue: number) => {
    const value = getKey(agent, `model.${key}`);
    return value === null ? "None" : Number(value ?? defaultValue).toFixed(2);
  };
  const settings = `t-${format("temperature", 0)}__p-${format("top_p", 1)}__c-${format("per_instance_cost_limit", 3)}`;
  return `${String(name).replaceAll("/", "--")}__${settings}`;
}

function formatDatasetLabel(instances: unknown): string | undefined {
  const getText = (key: string) => (getKey(instances, key) ? String(getKey(instances, key)) : undefined);
  const [file, dataset] = [getText("source") ?? getText("path"), getText("dataset_name")];
  const split = getText("split") ?? (getText("source") ? "test" : "dev");
  if (file) return getText("split") ? `${parse(file).name}_${split}` : parse(file).name;
  if (dataset) return `${dataset.replace(/[^\w-]/g, "")}_${split}`;
  const isSweBench = getText("subset") || getText("type") === "swe_bench";
  return isSweBench ? `swe_bench_${getText("subset") ?? "lite"}_${split}` : undefined;
}
