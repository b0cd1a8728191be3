import { type AgentSettings, agentSettingsSchema } from "../agent/settings.ts";
import { type ModelSettings, NON_INHERITED_SETTINGS } from "../model/settings.ts";
import { isMap, mergeDeep } from "../util/merge.ts";
import { parseOrThrow } from "../util/validate.ts";
import type { Config } from "./schema.ts";

export function hasMultipleAttempts({ agent }: Config): boolean {
  return agent.retry_loop.max_attempts !== 1 || agent.agent_configs.length > 0;
}

/** Returns the agents that attempts cycle through: each `agent_configs` entry merged over `agent`, or `agent` alone. */
export function listAgents({ agent }: Config): [AgentSettings, ...AgentSettings[]] {
  const type = agent.type === "retry" ? "default" : agent.type;
  const singleAttempt = { agent_configs: [], retry_loop: { ...agent.retry_loop, max_attempts: 1 } };
  const [first = { ...agent, type, ...singleAttempt }, ...others] = agent.agent_configs.map((layer, index) => {
    const name = isMap(layer.model) ? layer.model.name : undefined;
    const isDifferentModel = name && agent.model.name && name !== agent.model.name;
    const base = { ...agent, type, model: { ...agent.model, ...(isDifferentModel ? NON_INHERITED_SETTINGS : {}) } };
    const merged = {
      ...parseOrThrow(agentSettingsSchema, mergeDeep(base, layer), `agent.agent_configs.${index}`),
      ...singleAttempt,
    };
    return merged.type === "retry" ? { ...merged, type } : merged;
  });
  return [first, ...others];
}

/** Returns every model that a run may call, with the main model first. */
export function listModels(config: Config): [ModelSettings, ...ModelSettings[]] {
  const [first, ...others] = listAgents(config);
  const { chooser, model } = config.agent.retry_loop;
  const judgeModels = [chooser.model, chooser.preselector?.model, model].flatMap((settings) => settings ?? []);
  return [first.model, ...others.map((agent) => agent.model), ...judgeModels];
}

/** Returns the whole run's cost limit in US dollars, or 0 for no limit. */
export function getCostLimit({ agent }: Config): number {
  return agent.retry_loop.cost_limit ?? agent.model.per_instance_cost_limit;
}
