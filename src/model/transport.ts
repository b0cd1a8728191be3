import { type HttpRequest, sendHttpRequest } from "../util/http.ts";
import { isMap } from "../util/merge.ts";
import { CallError, createHttpError, createNetworkError, toCallError } from "./failure.ts";

type ChunkHandler = (chunk: Buffer, contentType: string) => void;

/** Sends a POST and passes the body of a successful response to `onChunk` as it arrives. Throws only CallError. */
export type Post = (url: string | URL | Request, init: RequestInit, onChunk: ChunkHandler) => Promise<void>;

const MAX_RESPONSE_MEGABYTES = 256;

export function createPost(idleSeconds: number): Post {
  return async (input, init, onChunk) => {
    const url = new URL(String(input));
    const timeout = new AbortController();
    const onIdle = () => timeout.abort(new CallError("stalled", `${url.origin} sent nothing for ${idleSeconds} s`));
    const idleTimer = setTimeout(onIdle, idleSeconds * 1000);
    try {
      const { headers, body } = init as HttpRequest;
      const signal = AbortSignal.any([timeout.signal, init.signal ?? []].flat());
      await streamResponse(url, { method: "POST", headers, body, signal, idempotent: true }, idleTimer, onChunk);
    } catch (error) {
      throw error instanceof CallError ? error : createNetworkError(error, url);
    } finally {
      clearTimeout(idleTimer);
    }
  };
}

async function streamResponse(url: URL, request: HttpRequest, idleTimer: NodeJS.Timeout, onChunk: ChunkHandler) {
  const { response } = await sendHttpRequest(url, request);
  idleTimer.refresh();
  const { statusCode = 0, headers } = response;
  const contentType = headers["content-type"] ?? "";
  const isSuccess = statusCode < 300 && !contentType.startsWith("text/html");
  const errorChunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of response) {
    idleTimer.refresh();
    byteCount += chunk.length;
    if (byteCount > MAX_RESPONSE_MEGABYTES * 2 ** 20) {
      throw new CallError("rejected", `The response exceeds the limit of ${MAX_RESPONSE_MEGABYTES} MB`);
    }
    try {
      if (isSuccess) onChunk(chunk, contentType);
      else errorChunks.push(chunk);
    } catch (error) {
      throw toCallError(error);
    }
  }
  if (isSuccess) return;
  const location = url.origin + url.pathname;
  if (statusCode < 300) throw new CallError("rejected", `${location} returned a web page (text/html). Check api_base.`);
  const error = createHttpError(statusCode, headers, Buffer.concat(errorChunks).toString());
  if (statusCode === 404) error.message += ` (at ${location})`;
  throw error;
}

/** A `fetch` for a provider package. `extraBody` is merged into the request. Every failure is a body stream error. */
export function toFetch(post: Post, extraBody: Record<string, unknown> = {}): typeof fetch {
  // The first use of a web class loads Node's fetch implementation; do it while the sandbox starts.
  new Headers();
  const hasExtraBody = Object.keys(extraBody).length > 0;
  return async (url, init) => {
    const body = hasExtraBody ? JSON.stringify(mergeJson(JSON.parse(String(init?.body)), extraBody)) : init?.body;
    const start = (stream: ReadableStreamDefaultController) =>
      post(url, { ...init, body }, (chunk) => stream.enqueue(chunk)).then(() => stream.close());
    return new Response(new ReadableStream({ start }));
  };
}

export function withBodyTransform(baseFetch: typeof fetch, transformBody: (body: string) => string): typeof fetch {
  return (url, init) => baseFetch(url, { ...init, body: transformBody(String(init?.body)) });
}

function mergeJson(base: unknown, overrides: unknown): unknown {
  if (!isMap(base) || !isMap(overrides)) return overrides;
  const merged = Object.entries(overrides).map(([key, value]) => [key, mergeJson(base[key], value)]);
  return { ...base, ...Object.fromEntries(merged) };
}
