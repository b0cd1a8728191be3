import type { Sandbox } from "../sandbox/open.ts";
import type { Shell } from "../sandbox/shell.ts";
import { isMap } from "../util/merge.ts";

// Bundles assume a dedicated container and store their files in /root.

const DEFAULT_HOME = "/root";
const DOCUMENTED_ROOT_PATHS =
  /(?<![\w./-])\/root(?=\/(?:tools\b|state\.json|model\.patch|\.swe-agent-env|python3\.11\b))/g;
/** With these backends, /root may be a user's home directory or be shared with other runs. */
const SHARED_HOME_BACKENDS = ["none", "command", "swerex", "seatbelt"];

/** Returns /root if it is private and writable, otherwise a directory that is deleted with the sandbox. */
export async function chooseHome(sandbox: Sandbox, root: string): Promise<string> {
  const { shell, backend } = sandbox;
  if (!SHARED_HOME_BACKENDS.includes(backend) && root !== DEFAULT_HOME) {
    await linkHome(sandbox);
    if ((await shell.exec(["test", "-w", DEFAULT_HOME])).status === 0) return DEFAULT_HOME;
  }
  // Disabling the network deletes `shell.directory`, but these two backends cannot disable it.
  return ["command", "swerex"].includes(backend) ? `${shell.directory}/home` : `${shell.directory}-home`;
}

/** Under bubblewrap a non-root user has no /root but can write to /, which is recreated on each shell start. */
export async function linkHome({ shell, backend }: Sandbox): Promise<void> {
  if (backend === "bwrap")
    await shell.exec(["bash", "-c", 'mkdir -p "$0" && [ ! -e /root ] && ln -s "$0" /root', "/var/tmp/root"]);
}

/** Rewrites SWE-agent's documented /root paths in `text` to be under `home`. */
export function rewriteHomePaths(text: string, home: string): string {
  return text.replace(DOCUMENTED_ROOT_PATHS, () => home);
}

/** Returns `{}` for a missing or empty file, and undefined if its content is not a JSON object. */
export async function readJsonObject(shell: Shell, path: string): Promise<Record<string, unknown> | undefined> {
  const read = await shell.read(path);
  try {
    const value = read.kind === "file" ? JSON.parse(read.bytes.toString() || "{}") : {};
    return isMap(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
