import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { handleGitHubRequest } from "./forge-github.js";
import { handleGitLabRequest } from "./forge-gitlab.js";
import { createTemporaryDirectory, git, writeFiles } from "./repositories.js";

export const TOKEN = "forge-token-5f1c9e0a7b";

/**
 * Starts a mock GitHub or GitLab server on loopback for one test. It serves the REST API and, through `git
 * http-backend`, the bare repository of one project whose default branch is `trunk`. Tests may mutate its fields.
 */
export async function startForge(kind, files = { "README.md": "Widgets\n" }) {
  const home = createTemporaryDirectory();
  const path = kind === "github" ? "acme/widgets" : "acme/tools/widgets";
  const server = createServer((request, response) => handleRequest(forge, request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  const forge = {
    kind,
    url,
    path,
    home,
    bare: join(home, "served", `${path}.git`),
    env:
      kind === "github" ? { GITHUB_SERVER_URL: url, GITHUB_TOKEN: TOKEN } : { CI_SERVER_URL: url, GITLAB_TOKEN: TOKEN },
    private: true,
    tokenCanPush: true,
    members: { maintainer: "write", triager: "triage" },
    issues: { 7: { title: "Totals are wrong", body: "The sum is off by one.", comments: [] } },
    pulls: [],
    reviews: {},
    /** Comments posted on issues and pull requests, as `{ on, number, body }`. */
    posted: [],
    requests: [],
    /** Injected responses. Each is sent once, to the first request line that matches its `when` pattern. */
    faults: [],
    issueUrl: (number = 7) => `${url}/${path}${kind === "github" ? "" : "/-"}/issues/${number}`,
    branches: () => git(forge.bare, "for-each-ref", "--format=%(refname:short)", "refs/heads").split("\n"),
    directory: () => mkdtempSync(join(home, "dir é ")),
    /** Creates a clone without credentials. */
    clone(...options) {
      const directory = forge.directory();
      git(directory, "clone", ...options, `file://${forge.bare}`, ".");
      git(directory, "remote", "set-url", "origin", `${url}/${path}.git`);
      return directory;
    },
    /** Pushes a maintainer's commit to `branch`, creating the branch if needed. */
    commit(branch, changes) {
      const directory = forge.clone();
      git(directory, "checkout", ...(forge.branches().includes(branch) ? [branch] : ["-b", branch]));
      writeFiles(directory, changes);
      git(directory, "add", "--all");
      git(directory, "commit", "-m", `Change ${Object.keys(changes)}`);
      git(directory, "push", forge.bare, branch);
      return git(directory, "rev-parse", "HEAD");
    },
  };
  git(home, "init", "--bare", "--initial-branch=trunk", forge.bare);
  forge.commit("trunk", files);
  return forge;
}

async function handleRequest(forge, request, response) {
  const url = new URL(request.url, forge.url);
  const body = await buffer(request);
  const line = `${request.method} ${url.pathname}${url.search}`;
  const { authorization } = request.headers;
  forge.requests.push({ line, authorization });

  const faultIndex = forge.faults.findIndex(({ when }) => when.test(line));
  if (faultIndex < 0 && url.pathname.includes(".git/")) return serveGit(forge, request, url, body, response);
  const apiRequest = {
    route: `${request.method} ${url.pathname}`,
    query: url.searchParams,
    body: body.length > 0 ? JSON.parse(body) : undefined,
    token: authorization?.replace(/^Bearer /, ""),
    paginate: (items, defaultSize) => paginate(items, defaultSize, url),
  };
  const reply =
    faultIndex >= 0
      ? forge.faults.splice(faultIndex, 1)[0]
      : (forge.kind === "github" ? handleGitHubRequest : handleGitLabRequest)(forge, apiRequest, TOKEN);
  response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
  response.end(reply.text ?? JSON.stringify(reply.json));
}

function paginate(items, defaultSize, url) {
  const size = Math.min(100, Number(url.searchParams.get("per_page") ?? defaultSize));
  const number = Number(url.searchParams.get("page") ?? 1);
  const last = Math.max(1, Math.ceil(items.length / size));
  const links = Object.entries({ prev: number - 1, next: number + 1, first: 1, last })
    .filter(([, target]) => target >= 1 && target <= last)
    .map(([relation, target]) => {
      url.searchParams.set("page", target);
      return `<${url}>; rel="${relation}"`;
    });
  return { json: items.slice((number - 1) * size, number * size), headers: { link: links.join(", ") } };
}

async function serveGit(forge, request, url, body, response) {
  const credentials = Buffer.from(request.headers.authorization?.replace(/^Basic /, "") ?? "", "base64").toString();
  const isPush = url.href.includes("git-receive-pack");
  if ((forge.private || isPush) && !credentials.endsWith(`:${TOKEN}`)) {
    return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
  }
  if (isPush && !forge.tokenCanPush) {
    return response.writeHead(403, { "content-type": "text/plain" }).end("Write access to repository not granted.\n");
  }
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: join(forge.home, "served"),
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: request.headers["git-protocol"] ?? "",
      REMOTE_USER: "token",
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers["content-type"] ?? "",
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
    },
  });
  backend.stdin.on("error", () => {}).end(body);
  const output = await buffer(backend.stdout);
  const headerEnd = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, headerEnd).toString().split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((header) => header.split(": ")));
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(headerEnd + 4));
}
