import type { LanguageModelV3Message, LanguageModelV3ToolResultPart, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { isMap } from "../util/merge.ts";
import type { AssistantPart, Image, Message, ToolCall } from "./types.ts";

/** An AI SDK message. `cache` marks the end of a prompt prefix to cache. */
export type Turn = (Exclude<LanguageModelV3Message, { role: "tool" }> | ResultsTurn) & { cache?: boolean };
type ResultsTurn = Omit<Extract<LanguageModelV3Message, { role: "tool" }>, "content"> & { content: TextResult[] };
type TextResult = LanguageModelV3ToolResultPart & { output: { type: "text" } };
export type AssistantContent = Extract<Turn, { role: "assistant" }>["content"];
type ToolMessage = Extract<Message, { role: "tool" }>;

/** What a protocol accepts in a history. */
export interface HistoryRules {
  /** Call ids that do not match are replaced. */
  callIdPattern?: RegExp;
  /** The protocol's keys in `providerData`. Blank text that has one is signed, so it is kept. */
  providerKeys?: string[];
}

const MAX_CACHE_MARKERS = 4;
const CALL_ID = /^[\w-]{1,64}$/;
/** OpenAI's limit in chat completions. */
export const SHORT_CALL_ID = /^[\w-]{1,40}$/;

/** Normalizes `messages` for providers: no empty content, unique call ids, and exactly one result right after each call. */
export function toTurns(messages: Message[], systemAsUser: boolean, rules: HistoryRules = {}): Turn[] {
  const { callIdPattern = CALL_ID, providerKeys = [] } = rules;
  const usedCallIds = new Set<string>();
  const turns: Turn[] = [];
  for (let index = 0; index < messages.length; ) {
    const message = messages[index++] as Message;
    if (message.role === "assistant") {
      const results: ToolMessage[] = [];
      while (messages[index]?.role === "tool") results.push(messages[index++] as ToolMessage);
      const calls = message.parts.filter((part) => part.type === "tool-call");
      const callIds = calls.map(({ id }) => allocateCallId(id, callIdPattern, usedCallIds));
      const content = toAssistantContent(message.parts, callIds, providerKeys);
      turns.push({ role: "assistant", content, cache: message.cache }, ...toResultTurns(calls, callIds, results));
    } else if (message.role === "system" && !systemAsUser && (turns.at(-1)?.role ?? "system") === "system") {
      if (message.text.trim())
        turns.push({ role: "system", content: sanitizeText(message.text), cache: message.cache });
    } else {
      turns.push(toUserTurn(message));
    }
  }
  for (const turn of turns.filter(({ cache }) => cache).slice(0, -MAX_CACHE_MARKERS)) turn.cache = false;
  return turns;
}

/** A replacement depends only on the earlier history, so the cached prefix stays the same from call to call. */
function allocateCallId(id: string, pattern: RegExp, usedIds: Set<string>): string {
  let result = id;
  // Nine alphanumeric characters match every pattern.
  for (let index = usedIds.size; !pattern.test(result) || usedIds.has(result); index++) {
    result = `call${index.toString(36).padStart(5, "0")}`;
  }
  usedIds.add(result);
  return result;
}

export function removeReasoning(message: Message): Message {
  if (message.role !== "assistant") return message;
  const parts = message.parts.filter(({ type }) => type !== "reasoning");
  return { ...message, parts: parts.map((part) => ({ ...part, providerData: undefined })) };
}

/** Providers reject blank text and lone surrogates, which truncating an output can leave. */
function sanitizeText(text: string): string {
  return /\S/.test(text) ? text.toWellFormed() : "(empty)";
}

function toUserTurn({ text, images = [], cache }: { text: string; images?: Image[]; cache?: boolean }): Turn {
  const files = images.map(({ mediaType, base64 }) => ({ type: "file" as const, mediaType, data: base64 }));
  return { role: "user", content: [{ type: "text", text: sanitizeText(text) }, ...files], cache };
}

function toAssistantContent(parts: AssistantPart[], callIds: string[], providerKeys: string[]): AssistantContent {
  let callIndex = 0;
  const content = parts.flatMap((part): AssistantContent => {
    const providerOptions = part.providerData as SharedV3ProviderOptions | undefined;
    if (part.type === "tool-call") {
      const input = parseInput(part);
      const callFields = { type: part.type, ...toCallFields(part, callIds[callIndex++]) };
      // Providers require an object. Malformed arguments are wrapped so that the model still sees them.
      if (!input)
        return [{ ...callFields, input: { malformed_arguments: part.arguments.toWellFormed() }, providerOptions }];
      const tsugi = { argumentsText: part.arguments.toWellFormed().trim() || "{}" };
      return [{ ...callFields, input, providerOptions: { ...providerOptions, tsugi } }];
    }
    if (part.type === "reasoning") return [{ type: "reasoning", text: part.text, providerOptions }];
    const isKept = /\S/.test(part.text) || providerKeys.some((key) => providerOptions?.[key]);
    return isKept ? [{ type: "text", text: part.text.toWellFormed(), providerOptions }] : [];
  });
  if (content.every(({ type }) => type === "reasoning")) content.push({ type: "text", text: sanitizeText("") });
  return content;
}

/** A model may invent a tool name that its provider rejects in the history, so `name` is sanitized. */
function toCallFields({ id, name }: ToolCall, toolCallId = id) {
  return { toolCallId, toolName: name.replace(/[^\w-]/g, "_").slice(0, 64) || "_" };
}

function parseInput(call: ToolCall): Record<string, unknown> | undefined {
  try {
    const input: unknown = JSON.parse(call.arguments.trim() || "{}");
    if (isMap(input)) return input;
  } catch {}
  return undefined;
}

function toResultTurns(calls: ToolCall[], callIds: string[], results: ToolMessage[]): Turn[] {
  const cache = results.some((result) => result.cache);
  const unmatched = [...results];
  const images: Image[] = [];
  const content = calls.map((call, callIndex): TextResult => {
    const index = unmatched.findIndex(({ callId }) => callId === call.id);
    const [result] = index < 0 ? [] : unmatched.splice(index, 1);
    if (result?.images) images.push(...result.images);
    const value = sanitizeText(result?.text ?? "This call was not run.");
    return { type: "tool-result", ...toCallFields(call, callIds[callIndex]), output: { type: "text", value } };
  });
  const turns: Turn[] = content.length > 0 ? [{ role: "tool", content, cache }] : [];
  // Few servers accept images in a tool result; all multimodal ones accept them in a user message.
  if (images.length > 0) turns.push(toUserTurn({ text: "Images from the results above:", images }));
  for (const result of unmatched) turns.push(toUserTurn(result));
  return turns;
}
