import { type Backend, SandboxError } from "./backend.ts";
import type { BackendName, Deployment } from "./deployment.ts";
import { assertEnforceable, findUnenforceableLimit, listRequestedLimits } from "./policy.ts";

const BACKENDS: Record<BackendName, () => Promise<Backend>> = {
  bwrap: async () => (await import("./backends/bwrap.ts")).startBubblewrap,
  seatbelt: async () => (await import("./backends/seatbelt.ts")).startSeatbelt,
  docker: async () => (await import("./backends/container.ts")).createContainerBackend("docker"),
  podman: async () => (await import("./backends/container.ts")).createContainerBackend("podman"),
  kubernetes: async () => (await import("./backends/remote/kubernetes.ts")).startKubernetes,
  swerex: async () => (await import("./backends/remote/swerex.ts")).connectSwerex,
  modal: async () => (await import("./backends/remote/modal.ts")).startModal,
  fargate: async () => (await import("./backends/remote/fargate.ts")).startFargate,
  command: async () => (await import("./backends/remote/command.ts")).startCommand,
  none: async () => (await import("./backends/host-copy.ts")).startUnisolated,
};

export const HOST_BACKENDS: Deployment["type"][] = ["bwrap", "seatbelt", "none"];

/** The `auto` type found no backend that isolates commands on this host. */
export class NoIsolationError extends SandboxError {
  override name = "NoIsolationError";
}

/** Calls `start` with the chosen backend or, for `auto`, with each candidate until one starts. */
export async function withBackend<T>(
  deployment: Deployment,
  start: (backend: Backend, name: string) => Promise<T>,
): Promise<T> {
  const { type, image } = deployment;
  if (type !== "auto") {
    assertEnforceable(type, deployment);
    if (image && HOST_BACKENDS.includes(type)) throw new SandboxError(`The ${type} sandbox cannot run an image.`);
    return start(await BACKENDS[type](), type);
  }

  const nativeBackend = process.platform === "darwin" ? "seatbelt" : "bwrap";
  const needsContainer = image || findUnenforceableLimit(nativeBackend, deployment);
  const failures: string[] = [];
  for (const name of [...(needsContainer ? [] : [nativeBackend]), "docker", "podman"] as BackendName[]) {
    try {
      return await start(await BACKENDS[name](), name);
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      failures.push(`\n  ${name}: ${error.message}`);
    }
  }
  if (needsContainer)
    throw new SandboxError(`No container engine could start ${image ?? "a sandbox with limits"}.${failures.join("")}`);
  if (listRequestedLimits(deployment).length > 0)
    throw new SandboxError(`No sandbox with limits could start.${failures.join("")}`);
  throw new NoIsolationError(`No sandbox could start.${failures.join("")}`);
}
