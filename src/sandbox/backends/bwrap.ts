import { existsSync, lstatSync, mkdtempSync, readlinkSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { isWithin } from "../../util/paths.ts";
import { BASH, type Backend, type BashStream, type Machine, type MachineRequest, SandboxError } from "../backend.ts";
import { getMemoryLimit } from "../policy.ts";
import { findProgram, spawnBash } from "../process.ts";
import { canPinObjects, copyDirectories, pinObjects, writeAlternates } from "./copy.ts";
import { ensureDirectory, findBundledRipgrep, withTempDirectory } from "./host.ts";
import { resolveRealPath } from "./host-files.ts";
import { canWatchMemory, watchMemory } from "./memory-watchdog.ts";
import { createOverlayMount, isWritableThroughOverlay, listOverlayChanges } from "./overlay.ts";
import { findMaskedFiles } from "./toolchain-credentials.ts";
import { hostEnvironment, listToolchainPaths } from "./toolchains.ts";

/** The host directories that are mounted. /run, /tmp and /var hold sockets, and the home directory holds secrets. */
const SYSTEM_DIRECTORIES = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store"];
/** Entries of /etc that only root can read, masked when Tsugi runs as root. */
const ROOT_SECRETS = ["shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "docker", "kubernetes"];
const ISOLATION_FLAGS = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
/** If the host itself runs out of memory, the kernel kills the sandbox's processes before the user's. */
const RAISE_OOM_SCORE = "{ echo 500 >/proc/self/oom_score_adj; } 2>/dev/null";
const RIPGREP = "/run/tsugi/rg";
const PINNED_OBJECTS = "/run/tsugi/objects";

export const startBubblewrap: Backend = (request) =>
  withTempDirectory(async (path) => {
    if (!findProgram("bwrap"))
      throw new SandboxError("Bubblewrap is not installed. Install it: sudo apt-get install bubblewrap");
    const { directories, copy: { omitted = [], mountable = [], objectDirectories = [] } = {}, signal } = request;
    const overlaid = mountable.filter(isWritableThroughOverlay);
    const pinned = objectDirectories.filter(canPinObjects);
    await copyDirectories(directories, [...omitted, ...overlaid, ...pinned], `${path}/copy`, signal);
    // After the refs, so that every copied ref has its objects.
    for (const [index, objects] of pinned.entries()) {
      await pinObjects(objects, `${path}/objects/${index}`, signal);
      writeAlternates(`${path}/copy${objects}`, `${PINNED_OBJECTS}/${index}`);
    }
    const mounts = [
      ...directories.map((directory) => ["--bind", `${path}/copy${directory}`, directory]),
      ["--ro-bind", ensureDirectory(`${path}/objects`), PINNED_OBJECTS],
    ];
    // Bubblewrap before 0.11, old kernels and some file systems have no overlays.
    return launchWithOverlays(request, path, mounts, overlaid).catch(async () => {
      await copyDirectories(overlaid, omitted, `${path}/copy`, signal);
      return launch(request, path, [...listToolchains(request).map(bindReadOnly), ...mounts]);
    });
  });

/** Lists the toolchains outside the system directories and the copy. */
function listToolchains({ directories, copy }: MachineRequest): string[] {
  return listToolchainPaths([...SYSTEM_DIRECTORIES, ...directories, ...(copy?.alias ? [copy.alias] : [])]);
}

async function launchWithOverlays(request: MachineRequest, path: string, mounts: string[][], overlaid: string[]) {
  const layers = [...overlaid, ...listToolchains(request)];
  const overlays = layers.map((directory, index) => {
    if (!statSync(directory).isDirectory()) return bindReadOnly(directory);
    // Offline, little can be added to a toolchain, and a layer in memory is much quicker to create and remove.
    if (!request.network && !overlaid.includes(directory))
      return ["--overlay-src", directory, "--tmp-overlay", directory];
    return createOverlayMount(directory, `${path}/overlays/${index}`);
  });
  return {
    ...(await launch(request, path, [...mounts, ...overlays])),
    listMountChanges: () => layers.flatMap((layer, index) => listOverlayChanges(layer, `${path}/overlays/${index}`)),
  };
}

/** Each of `mounts` is a list of arguments that ends with its mount point. */
async function launch(request: MachineRequest, path: string, mounts: string[][]): Promise<Machine> {
  const ripgrep = findBundledRipgrep();
  const layout = [
    ...createSystemMounts(path),
    bindNewDirectory(`${path}/tmp`, "/tmp"),
    bindNewDirectory(`${path}/var-tmp`, "/var/tmp"),
    ...(homedir() === "/" ? [] : [bindNewDirectory(`${path}/home`, homedir())]),
    ...(ripgrep ? [["--ro-bind", ripgrep, RIPGREP]] : []),
    ...mounts,
    ...createCredentialMasks(request, ensureDirectory(`${path}/masks`)),
  ];
  // An outer mount must come before those inside it.
  layout.sort((a, b) => (a.at(-1) ?? "").length - (b.at(-1) ?? "").length);
  const limitMiB = getMemoryLimit(request.deployment);
  if (request.deployment.memory_mib && !canWatchMemory())
    throw new SandboxError("Cannot enforce env.deployment.memory_mib: the kernel lacks CONFIG_PROC_CHILDREN.");
  const killedPids: number[] = [];
  const start = (network: boolean) => {
    const command = ["bwrap", ...ISOLATION_FLAGS, ...layout.flat(), "--remount-ro", "/dev"];
    const stream = spawnBash([...command, ...(network ? getNetworkFlags() : []), ...BASH], hostEnvironment());
    if (limitMiB && stream.pid) watchMemory(stream.pid, limitMiB, stream.closed, (pid) => killedPids.push(pid));
    return waitForStartup(stream);
  };

  const stream = await start(request.network);
  const goOffline = () => stream.close().then(() => start(false));
  const takeOomKill = () => killedPids.splice(0).length > 0;
  return { stream, prefix: "", ripgrep: ripgrep && RIPGREP, activated: true, ephemeral: true, goOffline, takeOomKill };
}

/** Every writable mount is backed by `privatePath`, not a tmpfs, so that it survives `goOffline` and uses no memory. */
function createSystemMounts(privatePath: string): string[][] {
  // A failed launch may have left mount points and links in an earlier root.
  const root = mkdtempSync(`${privatePath}/root-`);
  const existing = SYSTEM_DIRECTORIES.filter((path) => existsSync(path));
  const links = existing.filter((path) => dirname(path) === "/" && lstatSync(path).isSymbolicLink());
  // Bubblewrap's --symlink may fail on the second start, when the link exists.
  for (const path of links) symlinkSync(readlinkSync(path), root + path);
  const visible = existing.filter((path) => !links.includes(path)).map(bindReadOnly);
  const secrets = process.getuid?.() === 0 ? ROOT_SECRETS.map((name) => `/etc/${name}`).filter(existsSync) : [];
  const masks = secrets.map((path) =>
    statSync(path).isDirectory() ? bindNewDirectory(privatePath + path, path) : ["--ro-bind", "/dev/null", path],
  );
  const sharedMemory = bindNewDirectory(`${privatePath}/shm`, "/dev/shm");
  return [["--bind", root, "/"], ...visible, ...masks, ["--dev", "/dev"], sharedMemory, ["--proc", "/proc"]];
}

/** Mounts a sanitized copy, stored in `maskDirectory`, over each host file with credentials outside `directories`. */
function createCredentialMasks(request: MachineRequest, maskDirectory: string): string[][] {
  const { directories } = request;
  const system = SYSTEM_DIRECTORIES.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory());
  return findMaskedFiles(listToolchains(request), system)
    .filter(({ path }) => !directories.some((directory) => isWithin(path, directory)))
    .map(({ path, content }, index) => {
      writeFileSync(`${maskDirectory}/${index}`, content);
      return ["--bind", `${maskDirectory}/${index}`, path];
    });
}

function getNetworkFlags(): string[] {
  // Often a symbolic link into /run.
  const resolver = resolveRealPath("/etc/resolv.conf");
  return ["--share-net", "--ro-bind-try", resolver, resolver];
}

/** Bubblewrap prints nothing on success, so this waits for bash to echo a line. */
function waitForStartup(stream: BashStream): Promise<BashStream> {
  stream.stdin.on("error", () => {}).write(`${RAISE_OOM_SCORE}; echo\n`);
  return new Promise((resolve, reject) => {
    stream.stdout.once("data", () => resolve(stream));
    void stream.closed.then((reason) => reject(new SandboxError(`Bubblewrap could not start: ${reason}`)));
  });
}

const bindReadOnly = (path: string) => ["--ro-bind", path, path];
const bindNewDirectory = (source: string, target: string) => ["--bind", ensureDirectory(source), target];
