import { UsageError } from "../util/errors.ts";
import type { BackendName, Deployment } from "./deployment.ts";

const LIMITS = ["memory_mib", "cpus", "max_processes"] as const;
type Policy = (typeof LIMITS)[number] | "offline";

export const DEFAULT_MEMORY_MIB = 8192;
export const DEFAULT_MAX_PROCESSES = 4096;

/** `none` lacks "offline" but is accepted without `network`, since selecting it opts out of isolation. */
const ENFORCED: Record<BackendName, Policy[]> = {
  bwrap: ["offline", "memory_mib"],
  seatbelt: ["offline"],
  none: [],
  docker: ["offline", "memory_mib", "cpus", "max_processes"],
  podman: ["offline", "memory_mib", "cpus", "max_processes"],
  kubernetes: ["offline", "memory_mib", "cpus"],
  modal: ["offline", "memory_mib", "cpus"],
  fargate: ["memory_mib", "cpus"],
  swerex: [],
  command: [],
};

/** Lists the explicitly configured limits. A default limit applies only where supported, and never causes an error. */
export function listRequestedLimits(deployment: Deployment) {
  return LIMITS.filter((limit) => deployment[limit]);
}

export function findUnenforceableLimit(backend: BackendName, deployment: Deployment): string | undefined {
  return listRequestedLimits(deployment).find((limit) => !ENFORCED[backend].includes(limit));
}

export function assertEnforceable(backend: BackendName, deployment: Deployment): void {
  const limit = findUnenforceableLimit(backend, deployment);
  if (limit) throw new UsageError(`The ${backend} sandbox cannot enforce env.deployment.${limit}.`);
  if (!deployment.network && backend !== "none" && !ENFORCED[backend].includes("offline")) {
    throw new UsageError(`The ${backend} sandbox cannot turn the network off. Pass --network to run with it on.`);
  }
}

/** In MiB. Undefined if `memory_mib` is null, which disables the limit. */
export function getMemoryLimit({ memory_mib = DEFAULT_MEMORY_MIB }: Deployment): number | undefined {
  return memory_mib ?? undefined;
}

/**
 * The scheduler's resource request for one task. It is far below the limits, since an agent mostly waits for its model.
 */
export function getReservation(deployment: Deployment): { memoryMiB: number; cpus: number } {
  return {
    memoryMiB: Math.min(deployment.reserved_memory_mib, getMemoryLimit(deployment) ?? Infinity),
    cpus: Math.min(deployment.reserved_cpus, deployment.cpus ?? Infinity),
  };
}
