/** Opaque provider fields (signatures, encrypted reasoning). They are stored and sent back untouched. */
export type ProviderData = Record<string, Record<string, unknown>>;

export interface ToolCall {
  type: "tool-call";
  id: string;
  name: string;
  /** The JSON text as the model wrote it, which may be malformed. */
  arguments: string;
  providerData?: ProviderData;
}

export type AssistantPart = { type: "text" | "reasoning"; text: string; providerData?: ProviderData } | ToolCall;

export interface Image {
  mediaType: string;
  base64: string;
}

export type Message = (
  | { role: "system"; text: string }
  | { role: "user"; text: string; images?: Image[] }
  | { role: "assistant"; parts: AssistantPart[] }
  | { role: "tool"; callId: string; name: string; text: string; images?: Image[] }
) & {
  /** Asks the provider to cache the prompt up to and including this message. */
  cache?: boolean;
};

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
  /** The name of the only parameter, a string. An API with free-text tools lets the model write it without JSON. */
  textParameter?: string;
}

export interface ModelRequest {
  messages: Message[];
  tools: ToolSchema[];
  /** Asks the provider to shorten the prompt on its side as the context window fills, if the model supports that. */
  manageContext?: true;
  /** Any text that identifies the conversation. Providers get its hash. Defaults to the messages before the first reply. */
  conversationId?: string;
}

/** `input` counts every prompt token, cached ones included; `output` includes reasoning. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export interface SampledTokens {
  promptTokenIds?: number[];
  tokenIds?: number[];
  /** One entry per token, in the provider's format. */
  logprobs?: unknown[];
}

export interface Reply {
  parts: AssistantPart[];
  finish: "stop" | "length" | "refusal";
  /** The provider's stated cause of a refusal. */
  refusal?: string;
  usage: Usage;
  /** US dollars, or null when the price is unknown. */
  cost: number | null;
  /** Maximum prompt tokens, if known. */
  contextWindow?: number;
  /** The provider was asked to manage the context: the request had `manageContext`, and the model supports it. */
  contextManaged?: true;
  /** The server reported no usage, so `usage` and `cost` are estimated from the text length. */
  estimated?: true;
  /** Token ids and log-probabilities, if the server returned them. */
  sampled?: SampledTokens;
  /** The name of the fallback model that replied, if the primary model failed. */
  fallback?: string;
}

/** Returned, not thrown, once retries and fallbacks are exhausted. */
export interface ModelFailure {
  failure: "context-overflow" | "unavailable" | "rejected" | "unauthorized";
  message: string;
}

/** A fragment of a reply in progress. `reset` discards the fragments so far, after the attempt that produced them fails. */
export type Delta = { type: "text" | "reasoning"; text: string } | { type: "reset" };

export interface Model {
  readonly name: string;
  /** Rejects only when `signal` aborts. */
  complete(request: ModelRequest, signal: AbortSignal, onDelta?: (delta: Delta) => void): Promise<Reply | ModelFailure>;
}

export type Env = Record<string, string | undefined>;
