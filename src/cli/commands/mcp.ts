import { once } from "node:events";
import { realpathSync, statSync } from "node:fs";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Command } from "commander";
import { type ConfigSource, loadConfig } from "../../config/load.ts";
import { openLocalTools } from "../../integrations/mcp/local-tools.ts";
import { createMcpServer } from "../../integrations/mcp/server.ts";
import { UsageError } from "../../util/errors.ts";
import { printError } from "../../util/terminal.ts";
import { addConfigFlag } from "../flags.ts";
import { createInterruptSignal } from "../interrupt.ts";

export function define(command: Command): void {
  addConfigFlag(command)
    .argument("[dir]", "the only directory that the tools can reach", ".")
    .action(async (directory: string, { config = [] }: { config?: ConfigSource[] }) => {
      if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
        throw new UsageError(`There is no directory ${directory}.`);
      const { agent } = await loadConfig(["windowed", ...config]);
      const signal = createInterruptSignal();
      const tools = await openLocalTools(realpathSync.native(directory), agent.tools, signal);
      const onerror = ({ message }: Error) => printError(message);
      const connection = serveStdio(() => createMcpServer(tools), { onerror });
      // The transport pauses its input when it closes, whatever the reason.
      const closeEvents = ["end", "pause"].map((event) => once(process.stdin, event, { signal }));
      await Promise.race(closeEvents).catch(() => {});
      await connection.close();
      await tools.close();
    });
}
