import type { Agent, IncomingMessage } from "node:http";
import { Readable } from "node:stream";

export interface HttpRequest {
  method: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body?: string | Uint8Array;
  signal?: AbortSignal;
  redirect?: RequestInit["redirect"];
  /** If true, the request is resent immediately when a reused keep-alive connection turns out to be closed. */
  idempotent?: boolean;
}

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const PEER_CLOSED_CODES = ["ECONNRESET", "EPIPE"];
const NO_BODY_STATUSES = [204, 205, 304];
/** Any header may carry a credential, so a cross-origin redirect keeps only these. */
const PUBLIC_HEADERS = ["accept", "content-type", "range", "user-agent"];
const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** `fetch`, except that it honours the proxy variables and has no 300 s timeout. */
export async function fetchWithProxy(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { url, response } = await sendHttpRequest(new URL(request.url), {
    method: request.method,
    headers: { "user-agent": "tsugi", ...Object.fromEntries(request.headers) },
    body: request.body ? new Uint8Array(await request.arrayBuffer()) : undefined,
    signal: init?.signal ?? (input instanceof Request ? input.signal : undefined),
    redirect: request.redirect,
  });
  const status = response.statusCode ?? 0;
  const hasNoBody = request.method === "HEAD" || NO_BODY_STATUSES.includes(status);
  if (hasNoBody) response.resume();
  const headers = Object.entries(response.headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );
  const result = new Response(hasNoBody ? null : Readable.toWeb(response), { status, headers });
  return Object.defineProperties(result, { url: { value: url.href }, statusText: { value: response.statusMessage } });
}

/** `fetchWithProxy` on Node streams, which cost far less than web streams. Returns the `url` after redirects. */
export async function sendHttpRequest(
  url: URL,
  request: HttpRequest,
): Promise<{ url: URL; response: IncomingMessage }> {
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    const response = await sendOnce(url, request);
    const status = response.statusCode ?? 0;
    const { location } = response.headers;
    if (!location || !REDIRECT_STATUSES.includes(status) || request.redirect === "manual") return { url, response };
    response.destroy();
    if (request.redirect === "error") throw new Error(`${url.origin} returned an unexpected redirect (HTTP ${status})`);
    const nextUrl = new URL(location, url);
    request = toRedirectRequest(request, status, nextUrl.origin === url.origin);
    url = nextUrl;
  }
  throw new Error(`${url.origin} redirected more than ${MAX_REDIRECTS} times`);
}

function toRedirectRequest(request: HttpRequest, status: number, isSameOrigin: boolean): HttpRequest {
  const becomesGet = status === 303 ? request.method !== "HEAD" : status < 303 && request.method === "POST";
  const headers = Object.entries(request.headers).filter(
    ([name]) => (isSameOrigin || PUBLIC_HEADERS.includes(name)) && !(becomesGet && name.startsWith("content-")),
  );
  return { ...request, headers: Object.fromEntries(headers), ...(becomesGet && { method: "GET", body: undefined }) };
}

/** Loaded on demand to keep start-up fast; `undici` would add about 120 ms of CPU time. */
export function loadHttpModule(url: string) {
  return process.getBuiltinModule(url.startsWith("http:") ? "node:http" : "node:https");
}

async function sendOnce(url: URL, outgoing: HttpRequest): Promise<IncomingMessage> {
  const { method, headers, body, signal, idempotent } = outgoing;
  const client = loadHttpModule(url.href);
  const agent = await getProxyAgent(url);
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const request = client.request(url, { method, headers, agent }, (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    // Node's `signal` option would report an abort during the body as a reset connection.
    const abort = () => {
      (response ?? request).destroy(signal?.reason);
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    request.on("close", () => signal?.removeEventListener("abort", abort));
    request.on("error", (error: NodeJS.ErrnoException) => {
      // llama.cpp advertises keep-alive, then closes the connection after each streamed response.
      const wasStale = request.reusedSocket && !response && PEER_CLOSED_CODES.includes(error.code ?? "");
      if (idempotent && wasStale) resolve(sendOnce(url, outgoing));
      else reject(error);
    });
    request.end(body);
  });
}

/** Without a proxy, Node's global agent keeps connections alive. */
async function getProxyAgent(url: URL): Promise<Agent | undefined> {
  if (LOOPBACK.test(url.hostname) || !PROXY_VARIABLES.some((name) => process.env[name])) return undefined;
  return (await import("./proxy.ts")).createProxyAgent(url);
}
