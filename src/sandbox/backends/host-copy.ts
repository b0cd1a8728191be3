import { BASH, type Backend, type Machine, type MachineRequest } from "../backend.ts";
import { spawnBash } from "../process.ts";
import { copyDirectories } from "./copy.ts";
import { findBundledRipgrep, withTempDirectory } from "./host.ts";
import { hostEnvironment } from "./toolchains.ts";

type StartBash = (privatePath: string) => Promise<Pick<Machine, "stream" | "goOffline">>;

/** For backends with no mount namespace, whose copy of `directories` is under a path prefix. */
export function startOnHostCopy({ directories, copy, signal }: MachineRequest, start: StartBash): Promise<Machine> {
  return withTempDirectory(async (path) => {
    const prefix = `${path}/copy`;
    await copyDirectories(directories, copy?.omitted ?? [], prefix, signal);
    return { ...(await start(path)), prefix, temporaryDirectory: path, ripgrep: findBundledRipgrep(), activated: true };
  });
}

/** A private copy and a clean environment, but no isolation: commands have all of the user's permissions. */
export const startUnisolated: Backend = (request) =>
  startOnHostCopy(request, async () => {
    const stream = spawnBash(BASH, hostEnvironment());
    return { stream, goOffline: async () => stream };
  });
