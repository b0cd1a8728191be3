import { Agent } from "../agent/agent.ts";
import { createSession, type ToolProvider } from "../agent/session.ts";
import { preloadProjectLinter } from "../syntax/warm.ts";
import { inWorkspace } from "./in-workspace.ts";
import type { Strategy } from "./strategy.ts";

/** Runs one agent in one sandbox. */
export const agentLoop: Strategy = (task, context) => {
  if ("hostPath" in task.repository) preloadProjectLinter(task.repository.hostPath, context.config.agent.tools.lint);
  return inWorkspace(task, context, async (workspace) => {
    const variables = { ...task.fields, problem_statement: task.problem };
    const agent = await Agent.start(await createSession(workspace, context.config.agent, variables, context));
    const { checks } = context.config;
    if (!checks.test_command && !checks.lint_command) return agent.run();
    return (await import("./checked-loop.ts")).runCheckedLoop(agent, checks);
  });
};

/** Returns `agentLoop` with one more tool provider, which registers last. */
export function withToolProvider(provider: ToolProvider): Strategy {
  return (task, context) => agentLoop(task, { ...context, toolProviders: [...context.toolProviders, provider] });
}
