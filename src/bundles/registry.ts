import { posix } from "node:path";
import type { HostCommand } from "../sandbox/protocol/stubs.ts";
import type { Shell } from "../sandbox/shell.ts";
import type { ToolContext } from "../tools/tool.ts";
import { readJsonObject } from "./home.ts";

export const getRegistryPath = (home: string) => `${home}/.swe-agent-env`;
export const toText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

/** Backs `_read_env` and `_write_env`, so that they need no Python: `get KEY DEFAULT` or `set KEY VALUE`. */
export function createRegistryCommand(shell: Shell, home: string): HostCommand {
  const path = getRegistryPath(home);
  return {
    name: "_registry",
    async execute({ args: [operation, key = "", value = ""] }) {
      const registry = await readJsonObject(shell, path);
      if (!registry) return { output: `${path} does not hold a JSON object.\n`, exitCode: 1 };
      if (operation === "get")
        return { output: `${Object.hasOwn(registry, key) ? toText(registry[key]) : value}\n`, exitCode: 0 };
      await shell.writeOrThrow(path, JSON.stringify({ ...registry, [key]: value }));
      return { output: "", exitCode: 0 };
    },
  };
}

/** Returns a function that syncs the open file and line between the viewer and the registry. The changed side wins. */
export function createViewerSync({ shell, viewer }: ToolContext, home: string): () => Promise<void> {
  const path = getRegistryPath(home);
  const toPositionKey = (file: unknown, line: unknown) => `${Number(line) || 0} ${file || ""}`;
  let syncedKey = toPositionKey("", 0);
  return async () => {
    const registry = (await readJsonObject(shell, path)) ?? {};
    const { CURRENT_FILE: file, FIRST_LINE: line } = registry;
    if (toPositionKey(file, line) !== syncedKey) {
      viewer.path = file ? posix.resolve(shell.cwd, String(file)) : undefined;
      viewer.firstLine = Math.max(0, Math.trunc(Number(line)) || 0) + 1;
    }
    syncedKey = toPositionKey(viewer.path, viewer.firstLine - 1);
    if (syncedKey === toPositionKey(file, line)) return;
    const position = { CURRENT_FILE: viewer.path ?? "", FIRST_LINE: viewer.firstLine - 1 };
    await shell.writeOrThrow(path, JSON.stringify({ ...registry, ...position }));
  };
}
