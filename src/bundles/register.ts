import type { Session } from "../agent/session.ts";
import type { Variables } from "../agent/template.ts";
import { BASH_TOOL } from "../tools/builtin/bash.ts";
import { createExitTool } from "../tools/builtin/exit.ts";
import type { ToolSettings } from "../tools/settings.ts";
import type { Tool } from "../tools/tool.ts";
import { linkHome, readJsonObject, rewriteHomePaths } from "./home.ts";
import { readManifest } from "./manifest.ts";
import { createRegistryCommand, createViewerSync, toText } from "./registry.ts";
import { getStockName } from "./stock.ts";
import { handleControlTokens, hasCommand } from "./tokens.ts";
import { formatSweAgentWindow, STOCK_TOOLS } from "./tools/index.ts";

/** Registers the tools and state readers of the bundles that `createBundleInstaller` installed. */
export async function registerBundles(session: Session): Promise<void> {
  const { settings, context, variables } = session;
  const { bundles } = settings.tools;
  for (const bundle of bundles)
    addTools(session, await loadBundleTools(bundle, settings.tools, variables), bundle.hidden_tools);
  const stockNames = bundles.map(getStockName);
  if (stockNames.includes("windowed")) context.viewer.format = formatSweAgentWindow;
  if (stockNames.includes("diff_state"))
    session.stateReaders.push(async () => ({ diff: context.workspace.snapshots.patch.toString().trim() }));
  if (!session.tools.has("exit")) addTools(session, [createExitTool()], ["exit"]);

  const home = context.workspace.sandbox.facts.bundle_home;
  if (home) await connectBundlePrograms(session, home);
}

export async function loadBundleTools(bundle: { path: string }, settings: ToolSettings, variables: Variables) {
  const stockName = getStockName(bundle);
  if (stockName) return STOCK_TOOLS[stockName](settings, variables);
  const { createProgramTool } = await import("./program.ts");
  return readManifest(bundle.path).tools.map(([name, entry]) => createProgramTool(name, entry, variables));
}

/** A bundle's tool replaces an earlier one with its name, and moves to the end. */
function addTools({ tools: registry }: Session, tools: Tool[], hiddenNames: string[]): void {
  registry.unregister(tools.map(({ name }) => name));
  registry.register(tools.map((tool) => (hiddenNames.includes(tool.name) ? { ...tool, hidden: true } : tool)));
}

async function connectBundlePrograms(session: Session, home: string): Promise<void> {
  const { context } = session;
  await linkHome(context.workspace.sandbox);
  context.shell.registerCommands(() => [createRegistryCommand(context.shell, home)]);

  const syncViewer = createViewerSync(context, home);
  const programNames = session.tools.all.filter(({ program }) => program).map(({ name }) => name);
  session.tools.update((tool) => ({
    ...tool,
    async run(args) {
      await syncViewer();
      const result = await tool.run(args, context).finally(syncViewer);
      const isBundleCall = tool.program || (tool.name === BASH_TOOL && hasCommand(String(args.command), programNames));
      return isBundleCall ? handleControlTokens(result, home, session) : result;
    },
  }));
  session.stateReaders.push(createStateReader(session, home));
}

/** Creates a reader that runs each `state_command`, then reads the state.json that the bundles write. */
function createStateReader({ context, settings, log, signal }: Session, home: string) {
  const { shell } = context;
  const userBundles = settings.tools.bundles.filter((bundle) => !getStockName(bundle));
  const commands = userBundles.flatMap(({ path }) => readManifest(path).stateCommand ?? []);
  const path = `${home}/state.json`;
  const limits = { seconds: settings.tools.execution_timeout, maxBytes: 1000, signal };
  const loggedKeys = new Set<string>();
  const logOnce = (key: string, text: string) => {
    if (!loggedKeys.has(key)) log.append({ type: "note", text });
    loggedKeys.add(key);
  };
  return async () => {
    for (const command of commands) {
      const job = await shell.start(rewriteHomePaths(command, home));
      const { exitCode, output } = await job.finish(limits);
      if (exitCode !== 0) logOnce(command, `The state command "${command}" failed. ${output}`.trim());
    }
    const state = await readJsonObject(shell, path);
    if (!state) logOnce(path, `${path} is not a JSON object, so it adds no template variables.`);
    return Object.fromEntries(Object.entries(state ?? {}).map(([key, value]) => [key, toText(value)]));
  };
}
