import type { IncomingHttpHeaders } from "node:http";
import { stripVTControlCharacters } from "node:util";
import { getErrorMessage } from "../util/errors.ts";
import type { Usage } from "./types.ts";

export type CallErrorKind =
  | "context-overflow"
  | "rejected"
  | "unauthorized"
  /** The provider's usage policy blocked the request or the reply. */
  | "refused"
  /** The model's output could not be parsed by the provider. */
  | "malformed-generation"
  /** Rate limited or overloaded; all workers back off. */
  | "busy"
  /** Signed reasoning in the history no longer verifies. */
  | "stale-reasoning"
  | "unreachable"
  | "stalled"
  /** A server error or a malformed response. */
  | "transient";

export class CallError extends Error {
  readonly kind: CallErrorKind;
  readonly retryAfterMs?: number;
  /** The token counts that the server reported with the error. */
  usage?: Partial<Usage>;
  /** US dollars billed for the failed attempt, if known. */
  cost?: number;

  constructor(kind: CallErrorKind, message: string, retryAfterMs?: number) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}

/** Server-specific context overflow messages. Other errors mention tokens too, so the patterns are narrow. */
const OVERFLOW_PATTERNS = [
  /context_length_exceeded|exceeds the context window/, // OpenAI
  /maximum context length|longer than the maximum model length/, // OpenAI, OpenRouter, DeepSeek, vLLM
  /prompt is too long|exceed context limit|request_too_large/, // Anthropic
  /input token count.{0,40}exceeds the maximum/, // Gemini
  /input is too long/, // Bedrock
  /exceeds the available context size|exceed_context_size_error/, // llama.cpp
  /longer than the model's context length|greater than the context length/, // SGLang, LM Studio
  /maximum prompt length|exceeded model token limit|contextwindowexceedederror/, // xAI, Moonshot, LiteLLM
];
const UNAUTHORIZED_PATTERN = /insufficient_quota|credit balance is too low|api_key_invalid/;
const POLICY_PATTERN =
  /"code":\s*"(\w+_policy(?:_violation)?|content_filter)"|violating our usage policy|"flagged_input":/;
const STALE_REASONING_PATTERN =
  /invalid .?signature.? in .?thinking|bound to a different conversation|(corrupted|invalid) thought.signature|invalid_encrypted_content/;
const NO_TOOL_SUPPORT_PATTERN = /does not support tools|enable-auto-tool-choice|--jinja|support tool use/;
const UNREACHABLE_CODES =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|EPROTO|HPE_|ERR_SSL|ERR_INVALID)|CERT|UNABLE_TO_/;
const MAX_MESSAGE_LENGTH = 1000;

export function createHttpError(status: number, headers: IncomingHttpHeaders, body: string): CallError {
  const lowerBody = body.toLowerCase();
  const hint = NO_TOOL_SUPPORT_PATTERN.test(lowerBody) ? " (--config paper needs no function calling)" : "";
  const message = `HTTP ${status}: ${extractMessage(body)}${hint}`;
  const retryAfterMs = parseRetryAfterMs(headers, body);
  // OpenRouter reserves the estimated cost of requests in flight, and adds Retry-After if only that is in the way.
  const kind = status === 402 && retryAfterMs !== undefined ? "busy" : classifyResponse(status, lowerBody);
  return new CallError(kind, message, retryAfterMs);
}

function classifyResponse(status: number, body: string): CallErrorKind {
  if (POLICY_PATTERN.test(body)) return "refused";
  if ([401, 402, 403].includes(status) || (status < 500 && UNAUTHORIZED_PATTERN.test(body))) return "unauthorized";
  if ([429, 503, 529].includes(status)) return "busy";
  if (NO_TOOL_SUPPORT_PATTERN.test(body)) return "rejected";
  if (status === 408 || status === 409 || (status >= 500 && status !== 501)) return "transient";
  if (STALE_REASONING_PATTERN.test(body)) return "stale-reasoning";
  return OVERFLOW_PATTERNS.some((pattern) => pattern.test(body)) ? "context-overflow" : "rejected";
}

/** Classifies an error event in the body of an HTTP 200 response. */
export function createStreamError(error: unknown): CallError {
  const { code, statusCode, responseBody, message = error, ...rest } = error as Record<string, unknown>;
  const body = typeof responseBody === "string" ? responseBody : JSON.stringify({ error: { ...rest, code, message } });
  const lowerBody = body.toLowerCase();
  const reportedStatus = [statusCode, code].find((value): value is number => typeof value === "number" && value >= 400);
  const isBusy = /rate_limit|overloaded|throttling/.test(lowerBody);
  const isClientError = lowerBody.includes("invalid_request") || classifyResponse(400, lowerBody) !== "rejected";
  const status = isBusy || reportedStatus === 429 ? 429 : isClientError ? 400 : (reportedStatus ?? 500);
  const callError = new CallError(classifyResponse(status, lowerBody), extractMessage(body));
  // OpenAI's `response.failed` event, which the package attaches as `data`.
  const {
    input_tokens: input,
    input_tokens_details: details,
    output_tokens: output,
  } = Object(Object(rest.data).response?.usage);
  if (input)
    callError.usage = { input, cacheRead: details?.cached_tokens, cacheWrite: details?.cache_write_tokens, output };
  return callError;
}

export function createNetworkError(error: unknown, url: URL): CallError {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return UNREACHABLE_CODES.test(code)
    ? new CallError("unreachable", `Cannot reach ${url.origin}: ${message.trim() || code}`)
    : new CallError("transient", `The connection to ${url.origin} failed: ${message}`);
}

/** Classifies any error that a provider package throws. */
export function toCallError(error: unknown): CallError {
  if (error instanceof CallError) return error;
  const { name = "", cause } = Object(error);
  // The packages wrap errors of the response body, which come from our transport.
  if (cause instanceof CallError) return cause;
  if (name === "AI_APICallError") return createStreamError(error);
  const isMalformed = /JSONParse|TypeValidation|InvalidResponseData|EmptyResponseBody|^SyntaxError/.test(name);
  return new CallError(isMalformed ? "transient" : "rejected", toSingleLine(getErrorMessage(error)));
}

function extractMessage(body: string): string {
  try {
    const [parsed] = [JSON.parse(body)].flat();
    const error = parsed.error ?? parsed.response?.error;
    const policyCode = POLICY_PATTERN.exec(body)?.[1];
    // A router puts the upstream provider's message in `metadata.raw`.
    const messages = [policyCode, error?.message ?? error ?? parsed.message, error?.metadata?.raw];
    return toSingleLine(messages.filter((text) => typeof text === "string").join(": ") || body);
  } catch {
    return toSingleLine(body) || "empty response body";
  }
}

export function toSingleLine(text: string): string {
  return stripVTControlCharacters(text.slice(0, MAX_MESSAGE_LENGTH))
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

function parseRetryAfterMs(headers: IncomingHttpHeaders, body: string): number | undefined {
  const header = headers["retry-after"];
  return [
    Number(headers["retry-after-ms"]),
    Number(header) * 1000,
    Date.parse(header ?? "") - Date.now(),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000, // Gemini
  ].find((ms) => ms >= 0);
}
