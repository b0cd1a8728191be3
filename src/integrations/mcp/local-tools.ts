import pLimit from "p-limit";
import { BASH } from "../../sandbox/backend.ts";
import { findBundledRipgrep } from "../../sandbox/backends/host.ts";
import { hostEnvironment } from "../../sandbox/backends/toolchains.ts";
import { spawnBash } from "../../sandbox/process.ts";
import { Shell } from "../../sandbox/shell.ts";
import { createBuiltInTools, FILE_TOOLS } from "../../tools/catalogue.ts";
import { createFileContext } from "../../tools/context.ts";
import type { ToolSettings } from "../../tools/settings.ts";
import { type FileTool, runTool, type ToolResult } from "../../tools/tool.ts";
import { resolveWithinRoot } from "./confine.ts";

const STARTUP_TIMEOUT_SECONDS = 30;

/** The file tools, bound to the host directory `root`. */
export interface LocalTools {
  root: string;
  tools: FileTool[];
  /** Calls are serialized, because an edit is a read-modify-write and all calls share one viewer. */
  call(tool: FileTool, args: Record<string, unknown>, signal: AbortSignal): Promise<ToolResult>;
  /** Waits for pending calls, so that no file is partially written. */
  close(): Promise<void>;
}

export async function openLocalTools(root: string, settings: ToolSettings, signal: AbortSignal): Promise<LocalTools> {
  const tools = createBuiltInTools(settings).filter(({ name }) => Object.hasOwn(FILE_TOOLS, name)) as FileTool[];
  const stream = spawnBash(BASH, hostEnvironment());
  const shell = await Shell.open({ stream }, STARTUP_TIMEOUT_SECONDS);
  await shell.setDefaultCwd(root);
  const fileContext = createFileContext({ shell, ripgrep: findBundledRipgrep() }, root, settings, signal);
  const context = { ...fileContext, isShared: true, resolve: (path: string) => resolveWithinRoot(root, path) };

  const enqueue = pLimit(1);
  return {
    root,
    tools,
    call(tool, args, callSignal) {
      return enqueue(() => {
        callSignal.throwIfAborted();
        return runTool(tool, args, context);
      });
    },
    close: () => enqueue(() => stream.close()),
  };
}
