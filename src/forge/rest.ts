import * as z from "zod";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { fetchWithProxy } from "../util/http.ts";
import { retry } from "../util/retry.ts";
import { formatTokenHint } from "./servers.ts";
import type { Server } from "./types.ts";

const MAX_ATTEMPTS = 4;
const MAX_PAGES = 100;
const MAX_WAIT_SECONDS = 120;
const TIMEOUT_MS = 60_000;

/** An HTTP error response, with the server's message. */
class ForgeError extends UsageError {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function isHttpError(error: unknown, status: number, messagePattern = /./): boolean {
  return error instanceof ForgeError && error.status === status && messagePattern.test(error.message);
}

interface ApiResponse {
  status: number;
  headers: Headers;
  text: string;
}

/** JSON client for both forges, with bearer tokens, `Link` pagination and rate limits. Paths are relative to `root`. */
export function createRestClient(server: Server, root: string, signal: AbortSignal) {
  const baseUrl = server.apiUrl + root;

  async function sendOnce(method: string, url: URL, body?: object): Promise<ApiResponse> {
    // The `Link` header supplies the next page's URL, and the token must not be sent to another origin.
    if (url.origin !== new URL(server.apiUrl).origin) {
      throw new UsageError(`${server.apiUrl} linked to another server, ${url.origin}. The link was not followed.`);
    }
    try {
      const response = await fetchWithProxy(url, {
        method,
        headers: {
          accept: server.kind === "github" ? "application/vnd.github+json" : "application/json",
          ...(server.token && { authorization: `Bearer ${server.token}` }),
          ...(body && { "content-type": "application/json" }),
        },
        body: body && JSON.stringify(body),
        // Following a redirect can turn a write into a GET, which would appear to succeed.
        redirect: method === "GET" ? "follow" : "manual",
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
      });
      return { status: response.status, headers: response.headers, text: await response.text() };
    } catch (error) {
      signal.throwIfAborted();
      throw new UsageError(`Cannot reach ${url.origin}: ${getErrorMessage(error)}`);
    }
  }

  async function sendWithRetry(method: string, href: string, body?: object): Promise<ApiResponse> {
    const url = new URL(href);
    const getDelayMs = (outcome: PromiseSettledResult<ApiResponse>, retryCount: number) => {
      if (outcome.status === "rejected" || retryCount + 1 === MAX_ATTEMPTS) return undefined;
      // A write may have been applied despite a 5xx response, so only GET requests are retried.
      const isRetryable = outcome.value.status >= 500 && method === "GET";
      const seconds = getRateLimitSeconds(outcome.value) ?? (isRetryable ? 2 ** retryCount / 2 : Infinity);
      return seconds > MAX_WAIT_SECONDS ? undefined : seconds * 1000;
    };
    const response = await retry(() => sendOnce(method, url, body), getDelayMs, signal);
    if (response.status < 300) return response;
    const message = `${url.host} returned ${response.status} to ${method} ${url.pathname}: ${readErrorBody(response)}`;
    throw new ForgeError(response.status, message + formatHint(server, response));
  }

  function parseBody<T>(schema: z.ZodType<T>, { text }: ApiResponse): T {
    const result = schema.safeParse(tryParseJson(text));
    if (result.success) return result.data;
    throw new UsageError(`${server.apiUrl} returned an invalid API response: ${z.prettifyError(result.error)}`);
  }

  const get = async <T>(path: string, schema: z.ZodType<T>) =>
    parseBody(schema, await sendWithRetry("GET", baseUrl + path));
  return {
    get,
    /** Like `get`, but returns undefined for a 404. */
    find: <T>(path: string, schema: z.ZodType<T>) =>
      get(path, schema).catch((error) => (isHttpError(error, 404) ? undefined : Promise.reject(error))),
    send: async <T>(method: "POST" | "PUT" | "PATCH", path: string, body: object, schema: z.ZodType<T>) =>
      parseBody(schema, await sendWithRetry(method, baseUrl + path, body)),
    async list<T>(path: string, schema: z.ZodType<T>, query?: Record<string, string>): Promise<T[]> {
      const items = [];
      let nextUrl: string | undefined = `${baseUrl}${path}?${new URLSearchParams({ ...query, per_page: "100" })}`;
      for (let page = 1; nextUrl; page++) {
        if (page > MAX_PAGES) throw new UsageError(`${baseUrl}${path} exceeds the limit of ${MAX_PAGES} pages.`);
        const response = await sendWithRetry("GET", nextUrl);
        items.push(...parseBody(z.array(schema), response));
        nextUrl = response.headers.get("link")?.match(/<([^<>]+)>;\s*rel="next"/)?.[1];
      }
      return items;
    },
  };
}

/** Returns undefined unless the response is a rate limit. GitHub also uses 403 for those, with a default of 60 s. */
function getRateLimitSeconds({ status, headers, text }: ApiResponse): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = Number.parseInt(headers.get("retry-after") ?? "", 10);
  if (retryAfter >= 0) return retryAfter;
  const reset = Number(headers.get("x-ratelimit-reset"));
  if (headers.get("x-ratelimit-remaining") === "0" && reset) return Math.max(0, reset - Date.now() / 1000);
  return status === 429 || /rate limit/i.test(text) ? 60 : undefined;
}

const errorSchema = z.object({
  message: z.unknown().optional(),
  error: z.string().optional(),
  error_description: z.string().optional(),
  errors: z.array(z.unknown()).optional(),
});

function readErrorBody({ text }: ApiResponse): string {
  const { data } = errorSchema.safeParse(tryParseJson(text));
  const details = data?.errors?.map((error) => errorSchema.safeParse(error).data?.message ?? error) ?? [];
  const message = [data?.message ?? data?.error_description ?? data?.error ?? "no reason given", ...details]
    .map((part) => (typeof part === "string" ? part : JSON.stringify(part)))
    .join(": ");
  return message.slice(0, 500).replace(/\.?$/, ".");
}

function formatHint(server: Server, response: ApiResponse): string {
  const waitSeconds = getRateLimitSeconds(response);
  if (waitSeconds !== undefined) {
    const tokenHint = server.token ? "" : `, or ${formatTokenHint(server)} for a higher one`;
    return ` Wait ${Math.ceil(waitSeconds / 60) || 1} min for the rate limit to reset${tokenHint}.`;
  }
  if (![401, 403, 404].includes(response.status)) return "";
  if (!server.token) return ` No token was sent; to send one, ${formatTokenHint(server)}.`;
  return response.status === 401
    ? " The token is invalid or has expired."
    : " Check the URL and the token's permissions.";
}

/** Gateways respond with HTML, and some errors have an empty body. */
function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
