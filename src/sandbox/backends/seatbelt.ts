import { existsSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../../util/paths.ts";
import { BASH, type Backend, SandboxError } from "../backend.ts";
import { spawnBash } from "../process.ts";
import { quoteShell } from "../quote.ts";
import { ensureDirectory, findBundledRipgrep } from "./host.ts";
import { startOnHostCopy } from "./host-copy.ts";
import { resolveRealPath } from "./host-files.ts";
import { findMaskedFiles, type MaskedFile } from "./toolchain-credentials.ts";
import { hostEnvironment, listToolchainPaths } from "./toolchains.ts";

/** Users' files and temporary directories. Seatbelt matches real paths: /tmp and /var are links into /private. */
const PRIVATE_DIRECTORIES = [
  "/Users",
  "/Volumes",
  "/System/Volumes/Data/Users",
  "/Network",
  "/cores",
  "/private/tmp",
  "/private/var/tmp",
  "/private/var/folders",
  "/private/var/root",
  "/private/var/mail",
  "/Library/Keychains",
  "/opt/homebrew/var",
  "/usr/local/var",
];
const SYSTEM_DIRECTORIES = ["/usr", "/bin", "/sbin", "/etc", "/opt", "/Library", "/System", "/Applications"];
const WRITABLE_DEVICES = ["null", "zero", "fd", "stdout", "stderr", "tty", "dtracehelper"];
/** `getaddrinfo` resolves names through this socket. */
const RESOLVER_SOCKET = "/private/var/run/mDNSResponder";

/** Version managers look under HOME unless these variables are set. Their directories are read-only in the sandbox. */
const MANAGER_DIRECTORIES = {
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  NVM_DIR: ".nvm",
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  UV_PYTHON_INSTALL_DIR: ".local/share/uv/python",
};
/** Seatbelt can deny a file but cannot replace it, so these variables name the sanitized copy. */
const CONFIG_VARIABLES: Record<string, string> = {
  npmrc: "NPM_CONFIG_GLOBALCONFIG",
  "pip.conf": "PIP_CONFIG_FILE",
  gitconfig: "GIT_CONFIG_SYSTEM",
  ".condarc": "CONDARC",
};

export const startSeatbelt: Backend = (request) =>
  startOnHostCopy(request, async (path) => {
    // The links' targets are read-only, so a sandbox that can download packages starts with empty caches instead.
    if (!request.network) linkHomeToolchains(path, request.directories);
    const start = async (network: boolean) => {
      const { command, environment } = await prepareSeatbelt(path, request.directories, network);
      return spawnBash(["/bin/bash", "-c", command], environment);
    };
    const stream = await start(request.network);
    return { stream, goOffline: () => stream.close().then(() => start(false)) };
  });

/**
 * Returns the `sandbox-exec` command line and the environment for a bash that writes only under `privatePath`, and
 * creates that bash's home and temporary directories. `repositories` are the host directories that were copied.
 */
export async function prepareSeatbelt(privatePath: string, repositories: string[], network: boolean) {
  // The package's main entry would also start proxy servers, which this backend does not use.
  const { wrapCommandWithSandboxMacOS } = await import(
    "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"
  );
  const [home, temporary] = [ensureDirectory(`${privatePath}/home`), ensureDirectory(`${privatePath}/tmp`)];
  const denied = [homedir(), tmpdir(), ...PRIVATE_DIRECTORIES, ...repositories].filter((path) => path !== "/");
  const toolchains = listToolchainPaths(repositories).filter(
    (path) =>
      denied.some((outer) => isWithin(path, outer)) || !SYSTEM_DIRECTORIES.some((outer) => isWithin(path, outer)),
  );
  const masked = findMaskedFiles(toolchains, SYSTEM_DIRECTORIES);
  const ripgrep = findBundledRipgrep();
  // A socket's path is limited to 104 bytes, so TMPDIR uses the shorter spelling.
  const shortTemporary = temporary.replace(/^\/private(?=\/(var|tmp)\/)/, "");
  // The JVM reads neither TMPDIR nor HOME on macOS.
  const javaOptions = quoteShell(` "-Djava.io.tmpdir=${temporary}" "-Duser.home=${home}"`);
  const readable = [privatePath, ...toolchains, ...(ripgrep ? [ripgrep] : [])];

  const command = wrapCommandWithSandboxMacOS({
    // The library sets TMPDIR to a directory of its own, which is not writable here.
    command: `TMPDIR=${quoteShell(shortTemporary)} JAVA_TOOL_OPTIONS=$JAVA_TOOL_OPTIONS${javaOptions} exec ${BASH.join(" ")}`,
    binShell: "/bin/bash",
    // Without this, the library allows all networking, which includes host sockets such as Docker's and ssh-agent's.
    needsNetworkRestriction: true,
    allowLocalBinding: true,
    allowUnixSockets: [privatePath, ...(network ? [RESOLVER_SOCKET] : [])],
    // Go and other users of the system's TLS verifier need trustd, which can itself reach the network.
    enableWeakerNetworkIsolation: network,
    allowMachLookup: network
      ? ["com.apple.trustd", "com.apple.SystemConfiguration.configd", "com.apple.SystemConfiguration.DNSConfiguration"]
      : [],
    // The library would otherwise copy this variable, which may hold a password, from the host's environment.
    unsetEnvVars: ["JAVA_TOOL_OPTIONS"],
    readConfig: { denyOnly: [...addRealPaths(denied), "/dev/ttys*"], allowWithinDeny: addRealPaths(readable) },
    degradeToDenyPaths: addRealPaths(masked.map(({ path }) => path)),
    writeConfig: { allowOnly: [privatePath, ...WRITABLE_DEVICES.map((name) => `/dev/${name}`)], denyWithinAllow: [] },
    allowGitConfig: true,
  });
  const environment = {
    ...findManagerDirectories(),
    ...hostEnvironment(),
    ...writeSanitizedConfigs(masked, privatePath),
    HOME: home,
    // These must be writable. The host's are read-only here.
    CARGO_HOME: `${home}/.cargo`,
    GOPATH: `${home}/go`,
    // Apple's tools otherwise use the per-user directory under /var/folders.
    xcrun_db: `${temporary}/xcrun_db`,
    CLANG_MODULE_CACHE_PATH: `${temporary}/clang`,
  };
  return { command: appendRules(command, buildExtraRules(privatePath, network)), environment };
}

/** Links the host's toolchains and package caches into the sandbox's home. Call it before any command has run. */
export function linkHomeToolchains(privatePath: string, repositories: string[]): void {
  for (const path of listToolchainPaths(repositories).filter((toolchain) => isWithin(toolchain, homedir()))) {
    const link = join(privatePath, "home", relative(homedir(), path));
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(path, link);
  }
}

/** Rules that the library's options cannot express. */
function buildExtraRules(privatePath: string, network: boolean): string[] {
  return [
    ...(network ? ['(allow network-outbound (remote ip "*:*"))'] : []),
    // The library's allowPty would also open the user's own terminals. The extension marks the sandbox's.
    "(allow pseudo-tty)",
    '(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))',
    '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))',
    // The library denies writes to names such as .vscode under `process.cwd()`, which may contain the copy.
    `(allow file-write* file-write-create file-write-unlink (subpath ${JSON.stringify(privatePath)}))`,
  ];
}

/** In `command`, the profile is the single-quoted argument before the shell. A later rule overrides an earlier one. */
function appendRules(command: string, rules: string[]): string {
  const index = command.lastIndexOf("' /bin/bash -c ");
  if (index < 0) throw new SandboxError("sandbox-runtime returned a command with no Seatbelt profile.");
  return `${command.slice(0, index + 1)}${quoteShell(`\n${rules.join("\n")}`)}${command.slice(index + 1)}`;
}

function addRealPaths(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => [path, resolveRealPath(path)]))];
}

function findManagerDirectories(): Record<string, string> {
  const entries = Object.entries(MANAGER_DIRECTORIES).map(([name, path]) => [name, join(homedir(), path)] as const);
  return Object.fromEntries(entries.filter(([, path]) => existsSync(path)));
}

/** Writes the first of `masked` for each of `CONFIG_VARIABLES` to a new directory, and returns the variables. */
function writeSanitizedConfigs(masked: MaskedFile[], privatePath: string): Record<string, string> {
  const directory = mkdtempSync(`${privatePath}/config-`);
  const variables: Record<string, string> = {};
  for (const [name, variable] of Object.entries(CONFIG_VARIABLES)) {
    const file = masked.find(({ path }) => basename(path) === name);
    if (!file) continue;
    variables[variable] = join(directory, name);
    writeFileSync(join(directory, name), file.content);
  }
  return variables;
}
