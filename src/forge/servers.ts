import type { Env } from "../model/types.ts";
import { UsageError } from "../util/errors.ts";
import type { Server } from "./types.ts";

/** Environment variables for each kind of server. In each list, the first that is set takes precedence. */
const SERVER_VARIABLES = {
  github: { url: ["GITHUB_SERVER_URL", "GH_HOST"], api: ["GITHUB_API_URL"], token: ["GITHUB_TOKEN", "GH_TOKEN"] },
  gitlab: { url: ["CI_SERVER_URL", "GITLAB_HOST"], api: ["CI_API_V4_URL"], token: ["GITLAB_TOKEN"] },
} as const;

const KINDS = ["github", "gitlab"] as const;
const PUBLIC_URL = { github: "https://github.com", gitlab: "https://gitlab.com" };

/** Returns the servers configured in `env`, with their tokens, followed by the public servers without tokens. */
export function listKnownServers(env: Env): Server[] {
  return [
    ...KINDS.map((kind) => readServerConfig(kind, env)),
    ...KINDS.map((kind) => createAnonymousServer(kind, PUBLIC_URL[kind])),
  ];
}

export function readServerConfig(kind: Server["kind"], env: Env): Server {
  const names = SERVER_VARIABLES[kind];
  const apiUrl = readUrl(names.api, env);
  const url = readUrl(names.url, env) ?? apiUrl?.match(/^(.+)\/api\/v[34]$/)?.[1] ?? PUBLIC_URL[kind];
  const token = names.token.map((name) => env[name]?.trim()).find(Boolean);
  if (token && /[^!-~]/.test(token)) {
    throw new UsageError(`${names.token[0]} contains whitespace, control or non-ASCII characters.`);
  }
  return { kind, url, apiUrl: apiUrl ?? getDefaultApiUrl(kind, url), token };
}

export function createAnonymousServer(kind: Server["kind"], url: string): Server {
  return { kind, url, apiUrl: getDefaultApiUrl(kind, url) };
}

/** Names the environment variables that supply a token for the server. */
export function formatTokenHint({ kind, url }: Server): string {
  const names = SERVER_VARIABLES[kind];
  return url === PUBLIC_URL[kind] ? `set ${names.token[0]}` : `set ${names.token[0]} and ${names.url[0]}=${url}`;
}

function getDefaultApiUrl(kind: Server["kind"], url: string): string {
  if (kind === "gitlab") return `${url}/api/v4`;
  const { protocol, host } = new URL(url);
  return host === "github.com" || host.endsWith(".ghe.com") ? `${protocol}//api.${host}` : `${url}/api/v3`;
}

function readUrl(names: readonly string[], env: Env): string | undefined {
  const name = names.find((candidate) => env[candidate]?.trim());
  if (!name) return undefined;
  const value = env[name]?.trim() ?? "";
  const url = URL.parse(value.includes("://") ? value : `https://${value}`);
  if (!url || !/^https?:$/.test(url.protocol)) throw new UsageError(`${name} is not an http or https URL.`);
  return url.origin + url.pathname.replace(/\/+$/, "");
}
