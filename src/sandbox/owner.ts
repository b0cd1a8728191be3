import { existsSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";

/** The label on Tsugi's containers, images and Pods. Its value is the owner id. */
export const OWNER_LABEL = "tsugi.sandbox";

/** Identifies this process across hosts, within the 63-character limit of a Kubernetes label. */
export function getOwnerId(): string {
  return `${getPidNamespaceId()}-${process.pid}`;
}

/** False if `ownerId` belongs to another host or PID namespace, where its state is unknown. */
export function hasOwnerExited(ownerId: string): boolean {
  const [, namespaceId, pid] = /^(.*)-(\d+)$/.exec(ownerId) ?? [];
  if (namespaceId !== getPidNamespaceId()) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** Containers may share a host name but have separate PID namespaces. */
function getPidNamespaceId(): string {
  const namespace = existsSync("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : "";
  const host = hostname().replace(/\..*/, "");
  return `${host}${namespace.replace("pid", "")}`.replace(/[^a-z0-9]/gi, "").slice(-50);
}
