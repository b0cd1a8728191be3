import { createGitHubClient } from "./github.ts";
import { createGitLabClient } from "./gitlab.ts";
import type { Forge, ProjectRef } from "./types.ts";

export function createForge(project: ProjectRef, signal: AbortSignal): Forge {
  return (project.server.kind === "github" ? createGitHubClient : createGitLabClient)(project, signal);
}
