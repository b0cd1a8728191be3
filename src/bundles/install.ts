import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { AgentSettings } from "../agent/settings.ts";
import type { Sandbox } from "../sandbox/open.ts";
import { quoteShell } from "../sandbox/quote.ts";
import type { Shell } from "../sandbox/shell.ts";
import { getPackagePath } from "../util/package.ts";
import { runSetUp } from "../workspace/set-up.ts";
import type { Installer } from "../workspace/workspace.ts";
import { type BundleFile, decodeText, readBundleFiles } from "./files.ts";
import { chooseHome, rewriteHomePaths } from "./home.ts";
import { createRegistryCommand, getRegistryPath } from "./registry.ts";
import { getStockName } from "./stock.ts";

type ToolsConfig = AgentSettings["tools"];

/** An environment variable is limited to 128 KiB, and a UTF-16 code unit takes up to 3 bytes. */
const MAX_PROBLEM_CHARACTERS = 40_000;
const SUPPORT_IMPORT = /\b(?:from|import) (?:registry|windowed_file|flake8_utils)\b/;
/** SWE-agent installs a standalone Python at /root/python3.11. */
const LINK_PYTHON = `[ -e "$home/python3.11" ] || { mkdir -p "$home/python3.11/bin" && ln -s "$(type -P python3)" "$_"; }`;

/** Installs the user's bundles. Each `install.sh` runs as a setup command, with network access. */
export function createBundleInstaller(settings: ToolsConfig, problem: string, signal: AbortSignal): Installer {
  const directories = settings.bundles.filter((bundle) => !getStockName(bundle)).map(({ path }) => path);
  const timeout = { timeoutSeconds: settings.install_timeout, timeoutConfigKey: "agent.tools.install_timeout" };
  const formatExports = (variables: Record<string, string>) =>
    Object.entries(variables).map(([name, value]) => `export ${name}=${quoteShell(value)}`);

  return {
    needsNetwork: directories.some((directory) => existsSync(join(directory, "install.sh"))),
    async run(sandbox, root) {
      const { shell } = sandbox;
      const taskExports = formatExports({ ROOT: root, PROBLEM_STATEMENT: problem.slice(0, MAX_PROBLEM_CHARACTERS) });
      await shell.run(taskExports.join("\n"), { seconds: timeout.timeoutSeconds, maxBytes: 0, signal });
      if (directories.length === 0) return;

      const home = await chooseHome(sandbox, root);
      sandbox.facts.bundle_home = home;
      shell.registerCommands(() => [createRegistryCommand(shell, home)]);
      const commands = await uploadBundles(directories, home, sandbox);
      const registryExports = formatExports({ SWE_AGENT_ENV_FILE: getRegistryPath(home) });
      await runSetUp(
        shell,
        { ...timeout, commands: [...registryExports, ...commands, `cd ${quoteShell(root)}`] },
        signal,
      );
      await shell.writeOrThrow(getRegistryPath(home), JSON.stringify(settings.registry_variables));
      await shell.writeOrThrow(`${home}/state.json`, "{}");
    },
  };
}

/** Uploads the support files and the bundles, and returns the commands that install them. */
async function uploadBundles(directories: string[], home: string, { shell }: Sandbox): Promise<string[]> {
  const bundles = [getPackagePath("shell", "bundle-support"), ...directories].map((directory, index, all) => {
    const isDuplicate = all.slice(0, index).some((other) => basename(other) === basename(directory));
    const target = `${home}/tools/${basename(directory)}${isDuplicate ? index : ""}`;
    return { target, files: readBundleFiles(directory) };
  });
  for (const { target, files } of bundles) await uploadFiles(shell, target, files, home);

  const hasMatch = (pattern: RegExp) =>
    bundles.slice(1).some(({ files }) => files.some((file) => pattern.test(decodeText(file) ?? "")));
  const libraryPath = quoteShell(`${home}/tools/bundle-support/lib`);
  return [
    // Set only when needed, because it could shadow a repository's `registry` module.
    ...(hasMatch(SUPPORT_IMPORT) ? [`export PYTHONPATH=\${PYTHONPATH:+$PYTHONPATH:}${libraryPath}`] : []),
    ...(hasMatch(/\/root\/python3\.11\b/) ? [`(home=${quoteShell(home)}; ${LINK_PYTHON}) || :`] : []),
    ...bundles.flatMap(({ target, files }) => [
      `export PATH=${quoteShell(`${target}/bin`)}:$PATH`,
      ...(files.some(({ path }) => path === "install.sh") ? [`cd ${quoteShell(target)} && source ./install.sh`] : []),
    ]),
  ];
}

async function uploadFiles(shell: Shell, target: string, files: BundleFile[], home: string): Promise<void> {
  for (const file of files) {
    const isCode = file.isProgram || /\.(sh|py)$/.test(file.path);
    const text = isCode ? decodeText(file) : undefined;
    await shell.writeOrThrow(`${target}/${file.path}`, text === undefined ? file.bytes : rewriteHomePaths(text, home));
  }
  const programs = files.filter(({ isProgram }) => isProgram).map(({ path }) => `${target}/${path}`);
  if (programs.length > 0) await shell.execOrThrow("install a bundle", ["chmod", "+x", ...programs]);
}
