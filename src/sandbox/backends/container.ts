import { UsageError } from "../../util/errors.ts";
import { createRandomId } from "../../util/random.ts";
import { BASH, type Backend, DEFAULT_IMAGE, type OrphanedResource, SandboxError } from "../backend.ts";
import type { Deployment } from "../deployment.ts";
import { getOwnerId, hasOwnerExited, OWNER_LABEL } from "../owner.ts";
import { DEFAULT_MAX_PROCESSES, getMemoryLimit, listRequestedLimits } from "../policy.ts";
import { findProgram, runOnHost, spawnBash } from "../process.ts";

type Engine = "docker" | "podman";

const LIFECYCLE_FLAGS = ["--interactive", "--rm", "--init", "--log-driver=none"];
const NO_NEW_PRIVILEGES = "--security-opt=no-new-privileges";
/** Podman would otherwise forward the host's proxy variables, which may hold a password. */
const ISOLATION_FLAGS = { docker: [NO_NEW_PRIVILEGES], podman: [NO_NEW_PRIVILEGES, "--http-proxy=false"] };

const CONTROLLERS = { memory_mib: "memory", max_processes: "pids", cpus: "cpu" };
/** Templates for `info` that list the cgroup controllers available to the engine. */
const CONTROLLER_TEMPLATES = {
  docker: "{{if .MemoryLimit}}memory{{end}} {{if .PidsLimit}}pids{{end}} {{if .CPUCfsQuota}}cpu{{end}}",
  podman: "{{range .Host.CgroupControllers}}{{.}} {{end}}",
};

/** Bash is the container's main process and reads a pipe from this process, so it exits even if this one is killed. */
export function createContainerBackend(engine: Engine): Backend {
  return async ({ deployment, network, signal }) => {
    if (!findProgram(engine)) throw new SandboxError(`${engine} is not installed, or not on PATH.`);
    const image = deployment.image ?? DEFAULT_IMAGE;
    const identity = await ensureImage(engine, image, deployment, signal);
    const limits = await buildLimitFlags(engine, deployment, signal);
    const names: string[] = [];
    let snapshot: string | undefined;

    function start(imageId: string, online: boolean) {
      const name = `tsugi-${createRandomId()}`;
      names.push(name);
      const [entrypoint = "", ...args] = BASH;
      const identification = ["--name", name, `--label=${OWNER_LABEL}=${getOwnerId()}`];
      const isolation = [...ISOLATION_FLAGS[engine], ...limits, ...(online ? [] : ["--network=none"])];
      const flags = [...identification, ...isolation, ...getPlatformFlags(deployment), ...deployment.docker_args];
      return spawnBash([engine, "run", ...LIFECYCLE_FLAGS, ...flags, "--entrypoint", entrypoint, imageId, ...args]);
    }

    const stream = start(identity.image_id, network);
    return {
      stream,
      facts: { image, ...identity },
      ownsCgroup: true,
      ephemeral: true,
      buildExecCommand: (command) => [engine, "exec", "--interactive", names.at(-1) as string, ...command],
      async goOffline() {
        snapshot = (await runOnHost([engine, "commit", ...names], signal)).split("\n").at(-1) as string;
        await stream.close();
        return start(snapshot, false);
      },
      async dispose() {
        // Needed only if the client was killed or bash hangs; otherwise `--rm` has removed the container.
        await runOnHost([engine, "rm", "--force", ...names]).catch(() => {});
        if (snapshot) await runOnHost([engine, "rmi", "--no-prune", snapshot]).catch(() => {});
      },
    };
  };
}

/** Lists orphaned containers, and the images committed by `goOffline`, which inherit the owner label. */
export async function findOrphanedContainers(engine: Engine): Promise<OrphanedResource[]> {
  async function listOrphans(
    kind: "container" | "image",
    filters: string[],
    removeArgs: string[],
  ): Promise<OrphanedResource[]> {
    const ids = await runOnHost([engine, kind, "ls", "--quiet", "--filter", `label=${OWNER_LABEL}`, ...filters]);
    const found: OrphanedResource[] = [];
    for (const name of ids.split("\n").filter(Boolean)) {
      const format = `{{index .Config.Labels "${OWNER_LABEL}"}}`;
      // A live run may remove its container or image concurrently.
      const label = await runOnHost([engine, kind, "inspect", "--format", format, name]).catch(() => "");
      if (hasOwnerExited(label))
        found.push({ kind: `${engine} ${kind}`, name, remove: () => runOnHost([engine, ...removeArgs, name]) });
    }
    return found;
  }
  // The user has chosen to keep a tagged image.
  const images = await listOrphans("image", ["--filter", "dangling=true"], ["rmi", "--no-prune"]);
  return [...(await listOrphans("container", ["--all"], ["rm", "--force"])), ...images];
}

/** Pulls separately from `run`, so that the download does not count against `startup_timeout`. */
async function ensureImage(engine: string, image: string, deployment: Deployment, signal: AbortSignal) {
  const format = "{{.Id}} {{range .RepoDigests}}{{.}} {{end}}";
  const inspect = () => runOnHost([engine, "image", "inspect", "--format", format, "--", image], signal);
  const pull = () => runOnHost([engine, "pull", "--quiet", ...getPlatformFlags(deployment), "--", image], signal);
  if (deployment.pull === "always") await pull();
  const description = await (deployment.pull === "missing" ? inspect().catch(() => pull().then(inspect)) : inspect());
  const [id = "", digest] = description.split(" ");
  return { image_id: id, ...(digest && { image_digest: digest }) };
}

const getPlatformFlags = ({ platform }: Deployment) => (platform ? [`--platform=${platform}`] : []);

export async function buildLimitFlags(engine: Engine, deployment: Deployment, signal: AbortSignal) {
  const requested = listRequestedLimits(deployment);
  // Docker ignores an unsupported limit, which is acceptable for a default. Podman may fail to start.
  const needsQuery = requested.length > 0 || engine === "podman";
  const info = needsQuery && (await runOnHost([engine, "info", "--format", CONTROLLER_TEMPLATES[engine]], signal));
  const canEnforce = (limit: keyof typeof CONTROLLERS) =>
    info === false || info.split(" ").includes(CONTROLLERS[limit]);
  const missing = requested.find((limit) => !canEnforce(limit));
  if (missing) throw new UsageError(`${engine} lacks the cgroup controller to enforce env.deployment.${missing}.`);

  const { max_processes = DEFAULT_MAX_PROCESSES, cpus, docker_args } = deployment;
  // A --memory in `docker_args` would override the one below, but conflict with its --memory-swap.
  const memory = docker_args.some((arg) => /^(-m|--memory(=|$))/.test(arg)) ? undefined : getMemoryLimit(deployment);
  return [
    ...(memory && canEnforce("memory_mib") ? [`--memory=${memory}m`, `--memory-swap=${memory}m`] : []),
    ...(max_processes && canEnforce("max_processes") ? [`--pids-limit=${max_processes}`] : []),
    ...(cpus ? [`--cpus=${cpus}`] : []),
  ];
}
