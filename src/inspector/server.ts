import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import type { Catalog } from "./catalog.ts";
import { renderPage } from "./page.ts";

/** Any other Host header indicates DNS rebinding. Any port is accepted, for SSH tunnels. */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
/** The time spent reading files per request. A large batch loads over several requests. */
const READ_BUDGET_MS = 400;

type HttpResponse = { status: number; headers?: Record<string, string>; body?: string };

/** Serves until `signal` aborts, and resolves with the page's URL. `port` 0 selects a free port. */
export async function startServer(catalog: Catalog, port: number, signal: AbortSignal): Promise<string> {
  const page = renderPage();
  // Other local users can connect to the port. The token is in the path, so the page's relative URLs include it.
  const tokenPrefix = `/${randomBytes(16).toString("hex")}/`;
  const hashText = (text: string) => createHash("sha256").update(text).digest();

  async function handleRequest({ method, url = "", headers }: IncomingMessage): Promise<HttpResponse> {
    if (!LOOPBACK_HOST.test(headers.host ?? "")) return createError(403, "The Host header must be a loopback name.");
    if (!timingSafeEqual(hashText(url.slice(0, tokenPrefix.length)), hashText(tokenPrefix)))
      return createError(403, "The URL has no valid token. Open the address that tsugi inspector printed.");
    if (method !== "GET" && method !== "HEAD") return createError(405, "Only GET and HEAD are allowed.");
    const respondIfModified = (version: string, getBody: () => string): HttpResponse => {
      const etag = `"${hashText(version).toString("base64url")}"`;
      if (headers["if-none-match"] === etag) return { status: 304, headers: { etag } };
      return { status: 200, headers: { etag }, body: getBody() };
    };
    const [path = ""] = url.slice(tokenPrefix.length - 1).split("?");
    if (path === "/") {
      const policy = `${page.policy}; frame-ancestors 'none'`;
      const pageHeaders = { "content-type": "text/html; charset=utf-8", "content-security-policy": policy };
      return { status: 200, headers: pageHeaders, body: page.html };
    }
    if (path === "/batch") {
      const batch = JSON.stringify(catalog.list(READ_BUDGET_MS));
      return respondIfModified(batch, () => batch);
    }
    const file = path.startsWith("/run/") ? decodeURIComponent(path.slice("/run/".length)) : "";
    const version = catalog.getVersion(file);
    if (!version) return createError(404, "There is no such run in this directory.");
    return respondIfModified(version, () => JSON.stringify(catalog.open(file)));
  }

  const server = createServer(async (request, response) => {
    const { status, headers, body } = await handleRequest(request).catch(toErrorResponse);
    response.writeHead(status, {
      "content-type": "application/json",
      "referrer-policy": "no-referrer",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      "cross-origin-resource-policy": "same-origin",
      ...headers,
    });
    response.end(body);
  });
  signal.addEventListener("abort", () => server.closeAllConnections());
  try {
    await once(server.listen({ host: "127.0.0.1", port, signal }), "listening");
  } catch (error) {
    throw new UsageError(`Cannot serve on port ${port}: ${getErrorMessage(error)}. Choose another with --port.`);
  }
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}${tokenPrefix}`;
}

function toErrorResponse(error: unknown): HttpResponse {
  return createError(error instanceof UsageError || error instanceof URIError ? 422 : 500, getErrorMessage(error));
}

function createError(status: number, error: string): HttpResponse {
  return { status, body: JSON.stringify({ error }) };
}
