import { createBuiltInTools } from "../tools/catalogue.ts";
import { createCompactContext } from "../tools/compact/index.ts";
import { createToolContext } from "../tools/context.ts";
import { ToolRegistry } from "../tools/registry.ts";
import { formatCommandDocs } from "../tools/text-command.ts";
import type { Tool, ToolContext } from "../tools/tool.ts";
import type { Installer, Workspace } from "../workspace/workspace.ts";
import type { ModelCallContext } from "./model-call.ts";
import type { AgentSettings } from "./settings.ts";
import { createStubCommands } from "./stubs.ts";
import type { Variables } from "./template.ts";

/** An action that is about to run. */
export interface ProposedAction {
  tool: string;
  args: Record<string, unknown>;
  /** The action as a text command. */
  text: string;
}

/** Returns a rejection message for the model, or undefined to allow the action. */
export type ActionCheck = (
  action: ProposedAction,
  workspace: Workspace,
) => string | undefined | Promise<string | undefined>;

/** A source of tools. Providers register in order, after the built-in tools. */
export interface ToolProvider {
  /** Returns an installer that runs in the sandbox before the baseline snapshot. */
  createInstaller?(settings: AgentSettings, problem: string, signal: AbortSignal): Promise<Installer | undefined>;
  /** Adds to `session.tools`. It may also add template variables and state readers. */
  registerTools(session: Session): void | Promise<void>;
}

export interface AgentDependencies extends ModelCallContext {
  checks: ActionCheck[];
  /** Credential values, which must not reach the sandbox, the prompt or the patch. */
  secrets: string[];
  toolProviders: ToolProvider[];
  /** Stores the current patch on the host. */
  savePatch(patch: Buffer): void;
}

/** The state of one agent in one workspace. */
export interface Session extends AgentDependencies {
  settings: AgentSettings;
  tools: ToolRegistry;
  context: ToolContext;
  /** Available in every template. */
  variables: Variables;
  /** Each adds fields to the state after every action. */
  stateReaders: (() => Promise<Record<string, string>>)[];
}

export function provideTools(tools: Tool[]): ToolProvider {
  return { registerTools: (session) => session.tools.register(tools) };
}

export async function createSession(
  workspace: Workspace,
  settings: AgentSettings,
  taskVariables: Variables,
  dependencies: AgentDependencies,
): Promise<Session> {
  const { registry_variables, env_variables } = settings.tools;
  const repo = workspace.root.split("/").at(-1);
  const isCompact = settings.tools.commands === "compact";
  const scratch_dir = isCompact ? "$SCRATCH" : workspace.shell.scratchDirectory;
  const variables = { ...registry_variables, ...env_variables, repo, scratch_dir, ...taskVariables };
  const baseContext = createToolContext(workspace, settings.tools, dependencies.signal);
  const context = isCompact ? await createCompactContext(baseContext) : baseContext;
  const tools = new ToolRegistry();
  const session: Session = { ...dependencies, settings, tools, context, variables, stateReaders: [] };
  workspace.shell.registerCommands(() => createStubCommands(session));
  tools.register(createBuiltInTools(settings.tools, dependencies.model.name));
  for (const provider of dependencies.toolProviders) await provider.registerTools(session);
  session.variables.command_docs ??= formatCommandDocs(tools.all);
  session.variables.commands ??= tools.all.map(({ name }) => name);
  return session;
}

/** Returns the working directory, the open file and what `stateReaders` add, for templates and the log. */
export async function readState({ context, stateReaders }: Session): Promise<Record<string, string>> {
  const extraState = {};
  for (const read of stateReaders) Object.assign(extraState, await read());
  return { working_dir: context.shell.cwd, open_file: context.viewer.path ?? "n/a", ...extraState };
}
