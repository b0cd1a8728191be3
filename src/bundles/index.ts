import type { ToolProvider } from "../agent/session.ts";

/** Provides the tools of `agent.tools.bundles`. Their code is loaded only if there are any. */
export const bundleProvider: ToolProvider = {
  async createInstaller({ tools }, problem, signal) {
    if (tools.bundles.length === 0) return undefined;
    return (await import("./install.ts")).createBundleInstaller(tools, problem, signal);
  },
  async registerTools(session) {
    if (session.settings.tools.bundles.length > 0) await (await import("./register.ts")).registerBundles(session);
  },
};
