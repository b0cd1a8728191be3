import type { LanguageModelV3FinishReason } from "@ai-sdk/provider";
import type { HistoryRules, Turn } from "../prompt.ts";
import type { RequestOptions } from "../request-options.ts";
import type { Post } from "../transport.ts";
import type { AssistantPart, Env, SampledTokens, ToolSchema, Usage } from "../types.ts";

export interface ConnectionOptions {
  prefix: string;
  id: string;
  baseURL?: string;
  apiKey?: string;
  apiVersion?: string;
  options: RequestOptions;
  post: Post;
  env: Env;
}

export interface ProviderCall {
  prompt: Turn[];
  tools: ToolSchema[];
  /** The same in every call of a conversation, so that the provider routes them to one prompt cache. */
  conversationKey: string;
  /** The prompt size in tokens at which the provider should shorten the context, if it can. */
  contextThreshold?: number;
  signal: AbortSignal;
}

export interface ProviderReply {
  parts: AssistantPart[];
  finishReason: LanguageModelV3FinishReason;
  /** The provider's explanation of `finishReason`. */
  finishDetail?: string;
  /** The request included `contextThreshold`. */
  contextManaged?: boolean;
  /** Only the counts that the server reported. */
  usage: Partial<Usage>;
  /** US dollars, if the server reports the charge. */
  billedCost?: number;
  sampled?: SampledTokens;
}

export type TextHandler = (type: "text" | "reasoning", text: string) => void;

/** Makes one request with one API key. `onText` receives each fragment of the reply as it arrives. */
export interface SendCall {
  (call: ProviderCall, onText: TextHandler): Promise<ProviderReply>;
  historyRules?: HistoryRules;
}

export type Protocol = (connection: ConnectionOptions) => SendCall | Promise<SendCall>;
