import { stripUrlCredentials } from "../config/secrets.ts";
import type { Env } from "../model/types.ts";
import { UsageError } from "../util/errors.ts";
import { createAnonymousServer, listKnownServers } from "./servers.ts";
import type { IssueRef, ProjectRef, Server } from "./types.ts";

const PATH_SEGMENT = String.raw`(?!\.\.?(?:/|$))[\w.-]+`;
const PROJECT_PATH = new RegExp(`^${PATH_SEGMENT}(?:/${PATH_SEGMENT})+$`);
const ISSUE_PATH = {
  github: /^([^/]+\/[^/]+)\/issues\/(\d{1,15})\/?$/,
  gitlab: /^(.+?)(?:\/-)?\/(?:issues|work_items)\/(\d{1,15})\/?$/,
};

export function parseIssueUrl(text: string, env: Env): IssueRef {
  const url = URL.parse(text);
  if (url) {
    const fallback = createAnonymousServer(url.pathname.includes("/-/") ? "gitlab" : "github", url.origin);
    const server = listKnownServers(env).find((known) => getRelativePath(known, url) !== undefined) ?? fallback;
    const [, path, number] = getRelativePath(server, url)?.match(ISSUE_PATH[server.kind]) ?? [];
    if (path && PROJECT_PATH.test(path)) return { server, path, number: Number(number) };
  }
  const examples = "https://github.com/OWNER/REPO/issues/1 or https://gitlab.com/GROUP/PROJECT/-/issues/1";
  throw new UsageError(`${stripUrlCredentials(text)} is not an issue URL. Expected ${examples}.`);
}

/** Parses a git remote or project URL. Returns undefined unless it is on one of `servers`. */
export function parseProjectUrl(text: string, servers: Server[]): ProjectRef | undefined {
  // Git also accepts the scp syntax `user@host:path`, which is not a URL.
  const url = URL.parse(text.includes("://") ? text : text.replace(/^([^/:]+):\/?/, "ssh://$1/"));
  if (!url) return undefined;
  for (const server of servers) {
    const path = getRelativePath(server, url)?.replace(/(\.git)?\/?$/, "");
    if (path && PROJECT_PATH.test(path)) return { server, path };
  }
  return undefined;
}

export function isSameProject(a: ProjectRef, b: ProjectRef): boolean {
  return a.server.url === b.server.url && a.path.toLowerCase() === b.path.toLowerCase();
}

export function getCloneUrl({ server, path }: ProjectRef): string {
  return `${server.url}/${path}.git`;
}

export function getIssueUrl({ server, path, number }: IssueRef): string {
  return `${server.url}/${path}${server.kind === "gitlab" ? "/-" : ""}/issues/${number}`;
}

/** Returns `url`'s path relative to `server`. SSH URLs use a different port and omit the server's path prefix. */
function getRelativePath(server: Server, url: URL): string | undefined {
  const base = new URL(`${server.url}/`);
  if (url.protocol === "ssh:") return url.hostname.toLowerCase() === base.hostname ? url.pathname.slice(1) : undefined;
  const isSameHost = url.host.replace(/^www\./, "") === base.host.replace(/^www\./, "");
  return isSameHost && url.pathname.startsWith(base.pathname) ? url.pathname.slice(base.pathname.length) : undefined;
}
