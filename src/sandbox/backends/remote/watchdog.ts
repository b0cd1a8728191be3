import { BASH } from "../../backend.ts";
import type { Deployment } from "../../deployment.ts";
import { loadShellScript } from "../../script.ts";

const buildCommand = (...args: string[]) => ["bash", "-c", loadShellScript("watchdog"), "watchdog", ...args];

/** The container's main process. It exits with the watched bash, or if none starts within `startup_timeout`. */
export function buildWatchdogCommand({ startup_timeout, deployment_timeout }: Deployment): string[] {
  return buildCommand("watch", String(Math.ceil(startup_timeout)), String(deployment_timeout));
}

export const buildWatchedBashCommand = (): string[] => buildCommand("run", ...BASH);
