import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { CallError, createStreamError } from "../failure.ts";
import type { TextHandler } from "./protocol.ts";

interface ToolCall {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: string };
  extra_content?: { google?: { thought_signature?: string } };
}

/** OpenRouter's format for signed or encrypted reasoning. */
type ReasoningDetail = { type?: string; index?: number; text?: string; summary?: string; signature?: string };

interface ChatMessage {
  content?: string;
  refusal?: string;
  reasoning?: string;
  reasoning_content?: string;
  reasoning_details?: ReasoningDetail[];
  tool_calls?: ToolCall[];
}

export interface Choice {
  index?: number;
  message: ChatMessage;
  delta?: ChatMessage;
  finish_reason?: string;
  error?: unknown;
  usage?: ChatUsage;
  token_ids?: number[];
  prompt_token_ids?: number[];
  logprobs?: { content?: unknown[] };
}

export interface Completion {
  choices: Choice[];
  error?: unknown;
  prompt_token_ids?: number[];
  usage?: ChatUsage;
}

export interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  cached_tokens?: number;
  cost?: number;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number };
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  cache_creation_input_tokens?: number;
}

/** Accumulates a response body into one completion. A JSON body is treated as a stream of one event. */
export function createCompletionParser(onText: TextHandler) {
  const choice: Choice = { message: {} };
  const completion: Completion = { choices: [choice] };
  const decoder = new StringDecoder();
  const eventParser = createParser({ onEvent: ({ data }) => data && data !== "[DONE]" && addEvent(data) });
  let jsonBody = "";

  function addEvent(json: string): void {
    const event: Completion = JSON.parse(json);
    const error = event.error ?? event.choices?.[0]?.error;
    if (error) throw createStreamError(error);
    const fragment = event.choices?.find(({ index }) => !index);
    completion.prompt_token_ids ??= event.prompt_token_ids ?? fragment?.prompt_token_ids;
    completion.usage = event.usage ?? fragment?.usage ?? completion.usage;
    if (fragment) mergeChoice(choice, jsonBody && fragment.message ? toSingleDelta(fragment) : fragment, onText);
  }

  return {
    write(chunk: Buffer, contentType: string): void {
      if (contentType.startsWith("application/json")) jsonBody += decoder.write(chunk);
      else eventParser.feed(decoder.write(chunk));
    },
    end(): Completion {
      if (jsonBody) addEvent(jsonBody);
      // The last event may lack its terminating blank line.
      else eventParser.feed("\n\n");
      if (!choice.finish_reason) throw new CallError("transient", "The response ended without a finish reason");
      return completion;
    },
  };
}

function toSingleDelta({ message, finish_reason, ...rest }: Choice): Choice {
  const tool_calls = message.tool_calls?.map((call, index) => ({ ...call, index }));
  return { ...rest, message, delta: { ...message, tool_calls }, finish_reason: finish_reason || "stop" };
}

function mergeChoice(choice: Choice, { delta, finish_reason, token_ids, logprobs }: Choice, onText: TextHandler): void {
  const { message } = choice;
  choice.finish_reason = finish_reason || choice.finish_reason;
  if (token_ids) choice.token_ids ??= [];
  for (const id of token_ids ?? []) choice.token_ids?.push(id);
  if (logprobs?.content) choice.logprobs ??= { content: [] };
  for (const entry of logprobs?.content ?? []) choice.logprobs?.content?.push(entry);
  for (const field of ["content", "refusal", "reasoning", "reasoning_content"] as const) {
    if (delta?.[field]) message[field] = (message[field] ?? "") + extractText(delta[field]);
  }
  // Some servers send the same reasoning in both fields.
  onText("reasoning", extractText(delta?.reasoning_content || delta?.reasoning));
  onText("text", extractText(delta?.content) + extractText(delta?.refusal));
  for (const fragment of delta?.tool_calls ?? []) mergeToolCall(message, fragment);
  for (const fragment of delta?.reasoning_details ?? []) mergeReasoningDetail(message, fragment);
}

/** Mistral sends a list of blocks where others send text. */
function extractText(value?: string | { text?: string }[]): string {
  return Array.isArray(value) ? value.map(({ text = "" }) => text).join("") : typeof value === "string" ? value : "";
}

/** Some servers give every call the same index, or none, so a new id with a name also starts a new call. */
function mergeToolCall(message: ChatMessage, fragment: ToolCall): void {
  message.tool_calls ??= [];
  let call = message.tool_calls.findLast(({ index }) => index === fragment.index);
  if (!call || (fragment.id && call.id && fragment.id !== call.id && fragment.function?.name)) {
    call = { index: fragment.index };
    message.tool_calls.push(call);
  }
  if (fragment.id) call.id ??= String(fragment.id);
  call.extra_content ??= fragment.extra_content;
  const argumentsDelta = fragment.function?.arguments ?? "";
  call.function = {
    name: String(call.function?.name || fragment.function?.name || ""),
    arguments:
      (call.function?.arguments ?? "") +
      (typeof argumentsDelta === "string" ? argumentsDelta : JSON.stringify(argumentsDelta)),
  };
}

/** A signature covers a whole block, so the block's fragments must be concatenated. */
function mergeReasoningDetail(message: ChatMessage, fragment: ReasoningDetail): void {
  message.reasoning_details ??= [];
  const last = message.reasoning_details.at(-1);
  const field = (["text", "summary"] as const).find((name) => fragment.type === `reasoning.${name}`);
  const isSameBlock = field && last && !last.signature && last.type === fragment.type && last.index === fragment.index;
  if (isSameBlock) Object.assign(last, fragment, { [field]: (last[field] ?? "") + (fragment[field] ?? "") });
  else message.reasoning_details.push(fragment);
}
