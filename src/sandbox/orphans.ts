import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getErrorMessage, tryCall } from "../util/errors.ts";
import type { OrphanedResource } from "./backend.ts";
import { findOrphanedContainers } from "./backends/container.ts";
import { REMOVE_TREE } from "./backends/host.ts";
import { findOrphanedPods } from "./backends/remote/kubernetes.ts";
import type { Deployment } from "./deployment.ts";
import { hasOwnerExited, OWNER_LABEL } from "./owner.ts";
import { findProgram, runOnHost } from "./process.ts";

/**
 * Lists the resources of exited runs in the deployment's engine or, for `auto`, on this host. `skipped` holds the
 * errors of engines that are installed but unreachable.
 */
export async function findOrphans(deployment: Deployment): Promise<{ orphans: OrphanedResource[]; skipped: string[] }> {
  const { type } = deployment;
  const skipped: string[] = [];
  if (type === "kubernetes") return { orphans: await findOrphanedPods(deployment), skipped };
  if (type === "docker" || type === "podman") return { orphans: await findOrphanedContainers(type), skipped };

  const orphans = findOrphanedDirectories();
  for (const engine of type === "auto" ? (["docker", "podman"] as const).filter(findProgram) : []) {
    try {
      orphans.push(...(await findOrphanedContainers(engine)));
    } catch (error) {
      skipped.push(getErrorMessage(error));
    }
  }
  return { orphans, skipped };
}

function findOrphanedDirectories(): OrphanedResource[] {
  return readdirSync(tmpdir())
    .filter((name) => /^tsugi-(\w{6}|\w+-\d+)$/.test(name))
    .map((name) => join(tmpdir(), name))
    .filter((directory) => tryCall(() => isOrphan(directory)))
    .map((name) => ({ kind: "directory", name, remove: () => runOnHost(["sh", "-c", REMOVE_TREE, "sh", name]) }));
}

function isOrphan(directory: string): boolean {
  const stat = lstatSync(directory);
  const isOwnedByUser = stat.isDirectory() && stat.uid === process.getuid?.();
  return isOwnedByUser && hasOwnerExited(readFileSync(join(directory, OWNER_LABEL), "utf8"));
}
