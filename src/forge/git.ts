import { UsageError } from "../util/errors.ts";
import { buildGitEnvironment } from "../util/git.ts";
import { runProcess } from "../util/process.ts";
import type { Server } from "./types.ts";

export interface GitOptions {
  /** The server's token is sent only in requests to its URL. */
  server?: Server;
  input?: string | Uint8Array;
  env?: Record<string, string>;
  signal?: AbortSignal;
}

/** Runs git on the host, without hooks or prompts. `directory` must not be writable by the model. */
export async function runHostGit(directory: string, args: string[], options: GitOptions = {}): Promise<string> {
  const env = { ...buildGitEnvironment(getAuthConfig(options.server)), ...options.env };
  const createError = (failure: string) => new UsageError(`git ${args[args[0] === "-c" ? 2 : 0]} ${failure}`);
  return (await runProcess(["git", "-C", directory, ...args], { ...options, env }, createError)).replace(/\n$/, "");
}

/** Returns undefined if git fails, for queries that report their result through the exit code. */
export function tryHostGit(directory: string, args: string[]): Promise<string | undefined> {
  return runHostGit(directory, args).catch(() => undefined);
}

function getAuthConfig(server: Server | undefined): Record<string, string> {
  if (!server?.token) return {};
  const credentials = `${server.kind === "github" ? "x-access-token" : "oauth2"}:${server.token}`;
  return {
    [`http.${server.url}/.extraHeader`]: `Authorization: Basic ${Buffer.from(credentials).toString("base64")}`,
    // Git would forward the Authorization header to the redirect target.
    [`http.${server.url}/.followRedirects`]: "false",
  };
}
