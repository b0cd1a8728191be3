import { hasMultipleAttempts } from "../config/attempts.ts";
import type { Config } from "../config/schema.ts";
import { agentLoop } from "./agent-loop.ts";
import type { Strategy, StrategyWrapper } from "./strategy.ts";

/** Each loader wraps the part that runs once per attempt. Imports are lazy to keep startup fast. */
const STRATEGY_LOADERS: Record<Config["agent"]["type"], (wrap: StrategyWrapper) => Promise<Strategy>> = {
  default: async (wrap) => wrap(agentLoop),
  retry: async (wrap) => wrap(agentLoop),
  codeact: async (wrap) => wrap((await import("./codeact/codeact.ts")).codeact),
  "self-evolving": async (wrap) => wrap((await import("./self-evolving.ts")).selfEvolving),
  rag: async (wrap) => wrap((await import("./pipelines/one-shot.ts")).rag),
  agentless: async (wrap) => (await import("./pipelines/agentless.ts")).createAgentlessStrategy(wrap),
};

/** Returns `customStrategy` or the strategy for `agent.type`, wrapped to run the configured number of attempts. */
export async function loadStrategy(config: Config, customStrategy?: Strategy): Promise<Strategy> {
  const bestOf = hasMultipleAttempts(config) ? await import("./attempts/best-of.ts") : undefined;
  const wrap: StrategyWrapper = bestOf?.withBestOfN ?? ((strategy) => strategy);
  if (customStrategy) return wrap(customStrategy);
  const { type } = config.agent;
  return STRATEGY_LOADERS[type]((defaultStrategy) =>
    wrap(async (task, context) => {
      // An entry of `agent_configs` may override `type` for its attempts.
      const strategy = context.config.agent.type === type ? defaultStrategy : await loadStrategy(context.config);
      return strategy(task, context);
    }),
  );
}
