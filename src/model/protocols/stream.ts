import type * as sdk from "@ai-sdk/provider";
import { CallError, createStreamError } from "../failure.ts";
import type { AssistantPart, ToolSchema } from "../types.ts";
import type { ProviderCall, ProviderReply, TextHandler } from "./protocol.ts";

type Block = Extract<AssistantPart, { text: string }>;
export type StreamEvent = sdk.LanguageModelV3StreamPart;

interface SdkCallOptions extends Omit<sdk.LanguageModelV3CallOptions, "prompt"> {
  /** Added to the turns that have `cache` set. */
  cacheMarker?: sdk.SharedV3ProviderOptions;
}

/** Makes one request with an AI SDK model. Without `options.tools`, every tool of `call` is sent as a function. */
export async function sendSdkCall(
  model: sdk.LanguageModelV3,
  call: ProviderCall,
  { cacheMarker, tools = call.tools.map(toFunctionTool), ...options }: SdkCallOptions,
  onText: TextHandler,
  transformEvents = (events: AsyncIterable<StreamEvent>) => events,
): Promise<ProviderReply> {
  const prompt = call.prompt.map((turn) => (turn.cache ? { ...turn, providerOptions: cacheMarker } : turn));
  const controller = new AbortController();
  const abortSignal = AbortSignal.any([call.signal, controller.signal]);
  try {
    const { stream } = await model.doStream({ ...options, prompt, tools: tools[0] && tools, abortSignal });
    return await collectReply(transformEvents(stream), onText);
  } finally {
    // Closes a connection that the server leaves open after an error event.
    controller.abort();
  }
}

export function toFunctionTool({ name, description, parameters }: ToolSchema): sdk.LanguageModelV3FunctionTool {
  return { type: "function", name, description, inputSchema: parameters };
}

/** Reads `stream` past its finish event to the end, so that the connection can be reused. */
async function collectReply(stream: AsyncIterable<StreamEvent>, onText: TextHandler): Promise<ProviderReply> {
  let reply: ProviderReply | undefined;
  const parts: AssistantPart[] = [];
  const blocks = new Map<string, Block>();
  for await (const event of stream) {
    if (event.type === "error") throw createStreamError(event.error);
    if (event.type === "tool-call") {
      const { toolCallId: id, toolName: name, input, providerMetadata } = event;
      parts.push(mergeMetadata({ type: "tool-call", id, name, arguments: input }, providerMetadata));
    } else if (event.type === "finish") {
      const { finishReason, providerMetadata } = event;
      // The packages also emit "finish" for a truncated stream, without a reason from the server.
      if (finishReason.raw == null && ["other", "error"].includes(finishReason.unified)) continue;
      const { total: input, cacheRead, cacheWrite } = event.usage.inputTokens;
      const usage = { input, cacheRead, cacheWrite, output: event.usage.outputTokens.total };
      const logprobs = providerMetadata?.openai?.logprobs;
      const sampled = Array.isArray(logprobs) ? { logprobs: logprobs.flat() } : undefined;
      reply ??= { parts, finishReason, finishDetail: getFinishDetail(providerMetadata), usage, sampled };
    } else if (isBlockEvent(event)) {
      const type = event.type.startsWith("text") ? "text" : "reasoning";
      const block = blocks.get(type + event.id) ?? { type, text: "" };
      if (!blocks.has(type + event.id)) parts.push(block);
      blocks.set(type + event.id, block);
      mergeMetadata(block, event.providerMetadata);
      const text = "delta" in event ? event.delta : "";
      block.text += text;
      onText(type, text);
    }
  }
  if (!reply) throw new CallError("transient", "The response ended without a finish reason");
  return reply;
}

/** Reads Anthropic's `stop_details` or Gemini's `finishMessage`. */
function getFinishDetail(metadata: sdk.SharedV3ProviderMetadata = {}): string {
  const details = Object.values(metadata).flatMap(({ stopDetails, finishMessage }) => {
    const { category, explanation } = Object(stopDetails);
    return [category, explanation, finishMessage];
  });
  return [...new Set(details)].filter(Boolean).join(": ");
}

function isBlockEvent(event: StreamEvent): event is Extract<StreamEvent, { type: `${Block["type"]}-${string}` }> {
  return /^(text|reasoning)-/.test(event.type);
}

/** A signature may come with any of a block's events. */
function mergeMetadata(part: AssistantPart, metadata: sdk.SharedV3ProviderMetadata = {}): AssistantPart {
  for (const [provider, fields] of Object.entries(metadata)) {
    part.providerData = { ...part.providerData, [provider]: { ...part.providerData?.[provider], ...fields } };
  }
  return part;
}
