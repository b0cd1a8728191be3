import { readFileSync } from "node:fs";
import { findBundledRipgrep } from "../../sandbox/backends/host.ts";
import { quoteShell } from "../../sandbox/quote.ts";
import type { Shell } from "../../sandbox/shell.ts";
import type { ToolContext } from "../tool.ts";

const UPLOAD_COMMAND = "_upload_rg";

/** Exports `SCRATCH`, so that no prompt holds a random path, and puts `rg` on `PATH` unless the sandbox has one. */
export async function prepareShell({ shell, ripgrep }: ToolContext): Promise<void> {
  const directory = `${shell.directory}/ripgrep`;
  const launcher = `#!/bin/sh\n${UPLOAD_COMMAND} && exec ${quoteShell(`${directory}/rg`)} "$@"\n`;
  const createProgram = ripgrep
    ? `ln -s ${quoteShell(ripgrep)} "$1/rg"`
    : `printf %s ${quoteShell(launcher)} >"$1/rg" && chmod +x "$1/rg"`;
  const script = `export SCRATCH=${quoteShell(shell.scratchDirectory)}; set -- ${quoteShell(directory)}
type -P rg || { mkdir -p "$1" && ${createProgram} && PATH=$PATH:$1; }`;
  await shell.run(script, { seconds: 60, maxBytes: 0 });
  if (!ripgrep)
    shell.registerCommands(() => [{ name: UPLOAD_COMMAND, execute: () => uploadRipgrep(shell, `${directory}/rg`) }]);
}

/** Replaces the launcher with the host's binary on first use, if that runs in the sandbox. */
async function uploadRipgrep(shell: Shell, path: string): Promise<{ output: string; exitCode: number }> {
  const binary = findBundledRipgrep();
  const install = 'cat >"$0.new" && chmod +x "$0.new" && "$0.new" --version && mv "$0.new" "$0"';
  const isInstalled =
    binary && (await shell.exec(["bash", "-c", install, path], { payload: readFileSync(binary) })).status === 0;
  return isInstalled
    ? { output: "", exitCode: 0 }
    : { output: "rg cannot run in this sandbox. Use git grep.\n", exitCode: 127 };
}
