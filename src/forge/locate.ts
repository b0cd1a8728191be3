import { resolve } from "node:path";
import { stripUrlCredentials } from "../config/secrets.ts";
import type { Env } from "../model/types.ts";
import { UsageError } from "../util/errors.ts";
import { runHostGit, tryHostGit } from "./git.ts";
import { isSameProject, parseIssueUrl, parseProjectUrl } from "./reference.ts";
import { createAnonymousServer, listKnownServers } from "./servers.ts";
import type { IssueRef, ProjectRef, Server } from "./types.ts";

interface LocationQuery {
  /** An issue URL, or `#123`. */
  issue?: string;
  /** The working directory, used regardless of its remotes. */
  directory?: string;
  /** A project to clone. */
  projectUrl?: string;
  env: Env;
}

export interface Location {
  issue?: IssueRef;
  /** The project that hosts the code and receives the pull request. */
  project?: ProjectRef;
  /** Undefined when the project has to be cloned. */
  directory?: string;
  /** The checkout's push URL for `project`, which may use SSH. */
  pushUrl?: string;
}

export async function resolveLocation({ issue, directory, projectUrl, env }: LocationQuery): Promise<Location> {
  const cwd = process.cwd();
  const number = issue?.match(/^#(\d+)$/)?.[1];
  const issueRef = issue && !number ? parseIssueUrl(issue, env) : undefined;
  const servers = [...(issueRef ? [issueRef.server] : []), ...listKnownServers(env)];
  const getIssueRef = (project: ProjectRef) => (number ? { ...project, number: Number(number) } : issueRef);

  if (projectUrl) {
    const origin = URL.parse(projectUrl)?.origin ?? "null";
    const fallbackServers = origin === "null" ? [] : [createAnonymousServer("github", origin)];
    const project = parseProjectUrl(projectUrl, [...servers, ...fallbackServers]);
    if (!project) throw new UsageError(`${stripUrlCredentials(projectUrl)} is not a repository URL.`);
    return { issue: getIssueRef(project), project };
  }

  const root = await tryHostGit(directory ?? cwd, ["rev-parse", "--show-toplevel"]);
  const remote = root ? await selectRemote(root, servers, issueRef) : undefined;
  if (issueRef && !directory && !(remote?.project && isSameProject(remote.project, issueRef))) {
    return { issue: issueRef, project: issueRef };
  }
  const project = remote?.project ?? issueRef;
  if (number && !project) {
    throw new UsageError(
      `${issue} needs a clone with a remote on GitHub or GitLab, and ${directory ?? cwd} is not one. ` +
        "Pass the issue's URL, or set GITHUB_SERVER_URL or CI_SERVER_URL for a self-hosted server.",
    );
  }
  return {
    issue: project && getIssueRef(project),
    project,
    directory: root || (directory ?? cwd),
    pushUrl: remote?.pushUrl,
  };
}

async function readRemote(root: string, name: string, servers: Server[]) {
  // The two URLs differ if `insteadOf` defines an alias for a server or redirects it to a mirror.
  const configuredUrl = (await tryHostGit(root, ["config", `remote.${name}.url`])) ?? "";
  const pushUrl = stripUrlCredentials(await runHostGit(root, ["remote", "get-url", "--push", "--", name]));
  const project = parseProjectUrl(configuredUrl, servers) ?? parseProjectUrl(pushUrl, servers);
  const isRelative = /^[^/:][^:]*$/.test(pushUrl);
  return { name, project, pushUrl: isRelative ? resolve(root, pushUrl) : pushUrl };
}

/** Prefers the remote that hosts `issue`, then `upstream`, because in a fork `#123` refers to the upstream project. */
async function selectRemote(root: string, servers: Server[], issue: IssueRef | undefined) {
  const names = (await runHostGit(root, ["remote"])).split("\n").filter(Boolean);
  const remotes = await Promise.all(names.map((name) => readRemote(root, name, servers)));
  return (
    remotes.find(({ project }) => project && issue && isSameProject(project, issue)) ??
    remotes.find(({ name, project }) => project && name === "upstream") ??
    remotes.find(({ name, project }) => project && name === "origin") ??
    remotes.find(({ project }) => project) ??
    remotes.find(({ name }) => name === "origin")
  );
}
