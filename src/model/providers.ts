import type { Protocol } from "./protocols/protocol.ts";
import { AWS_REGION_VARIABLES, VERTEX_PROJECT_VARIABLES } from "./variables.ts";

export interface Provider {
  loadProtocol(): Promise<{ connect: Protocol }>;
  /** Environment variables for the key, in order of precedence. */
  keyVariables: string[];
  /** Environment variables for the base URL. */
  baseVariables: string[];
  defaultBase?: string;
  /** Appended to a base URL that lacks it, since tools disagree on whether it belongs there. */
  versionPath?: string;
  /** The provider's id in the price table. */
  priceProviderId?: string;
  /** The package derives the base URL from a region or a project. */
  derivesBaseUrl?: true;
  /** The optional peer dependency that the protocol imports. */
  peer?: string;
  /** Makes the key optional: lists of variables, one from each of which must then be set. */
  keylessVariables?: string[][];
  defaultModel?: string;
}

/** A chat-completions service whose variables are PREFIX_API_KEY, and PREFIX_API_BASE or PREFIX_BASE_URL. */
function defineProvider(prefix: string, defaultBase: string | undefined, overrides: Partial<Provider>): Provider {
  const baseVariables = [`${prefix}_API_BASE`, `${prefix}_BASE_URL`];
  return {
    loadProtocol: () => import("./protocols/chat.ts"),
    keyVariables: [`${prefix}_API_KEY`],
    baseVariables,
    defaultBase,
    ...overrides,
  };
}

const openaiChat = defineProvider("OPENAI", "https://api.openai.com/v1", { priceProviderId: "openai" });
const openaiResponses = { ...openaiChat, loadProtocol: () => import("./protocols/responses.ts") };
const ollama = defineProvider("OLLAMA", "http://127.0.0.1:11434", { versionPath: "/v1", keylessVariables: [] });

const bedrock: Provider = {
  loadProtocol: () => import("./protocols/bedrock.ts"),
  peer: "@ai-sdk/amazon-bedrock@4",
  keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
  keylessVariables: [["AWS_ACCESS_KEY_ID"], ["AWS_SECRET_ACCESS_KEY"], AWS_REGION_VARIABLES],
  baseVariables: ["AWS_BEDROCK_RUNTIME_ENDPOINT"],
  derivesBaseUrl: true,
  priceProviderId: "aws",
};

/** Keyed by LiteLLM prefix. With several keys set, the first entry that has a `defaultModel` gives the default. */
export const PROVIDERS: Record<string, Provider> = {
  anthropic: defineProvider("ANTHROPIC", "https://api.anthropic.com", {
    loadProtocol: () => import("./protocols/anthropic.ts"),
    versionPath: "/v1",
    priceProviderId: "anthropic",
    defaultModel: "claude-sonnet-5-6",
  }),
  openai: { ...openaiResponses, defaultModel: "gpt-6.2-sol" },
  "openai/chat": openaiChat,
  "openai/responses": openaiResponses,
  gemini: defineProvider("GEMINI", "https://generativelanguage.googleapis.com/v1beta", {
    loadProtocol: () => import("./protocols/gemini.ts"),
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
    priceProviderId: "google",
    defaultModel: "gemini-4-hydrogen",
  }),
  openrouter: defineProvider("OPENROUTER", "https://openrouter.ai/api/v1", {
    priceProviderId: "openrouter",
    defaultModel: "anthropic/claude-sonnet-5.6",
  }),
  deepseek: defineProvider("DEEPSEEK", "https://api.deepseek.com", {
    priceProviderId: "deepseek",
    defaultModel: "deepseek-v4-pro",
  }),
  xai: defineProvider("XAI", "https://api.x.ai/v1", { priceProviderId: "x-ai" }),
  groq: defineProvider("GROQ", "https://api.groq.com/openai/v1", { priceProviderId: "groq" }),
  cerebras: defineProvider("CEREBRAS", "https://api.cerebras.ai/v1", { priceProviderId: "cerebras" }),
  moonshot: defineProvider("MOONSHOT", "https://api.moonshot.ai/v1", { priceProviderId: "moonshotai" }),
  together_ai: defineProvider("TOGETHER_AI", "https://api.together.xyz/v1", {
    keyVariables: ["TOGETHERAI_API_KEY", "TOGETHER_API_KEY"],
    priceProviderId: "together",
  }),
  fireworks_ai: defineProvider("FIREWORKS_AI", "https://api.fireworks.ai/inference/v1", {
    keyVariables: ["FIREWORKS_AI_API_KEY", "FIREWORKS_API_KEY"],
    priceProviderId: "fireworks",
  }),
  ollama,
  ollama_chat: ollama,
  lm_studio: defineProvider("LM_STUDIO", "http://127.0.0.1:1234", { versionPath: "/v1", keylessVariables: [] }),
  hosted_vllm: defineProvider("HOSTED_VLLM", undefined, { keylessVariables: [] }),
  litellm_proxy: defineProvider("LITELLM_PROXY", undefined, { keylessVariables: [] }),
  azure: {
    loadProtocol: () => import("./protocols/azure.ts"),
    peer: "@ai-sdk/azure@3",
    keyVariables: ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY"],
    baseVariables: ["AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"],
    priceProviderId: "azure",
  },
  bedrock,
  "bedrock/converse": bedrock,
  vertex_ai: {
    loadProtocol: () => import("./protocols/vertex.ts"),
    peer: "@ai-sdk/google-vertex@4",
    keyVariables: ["GOOGLE_VERTEX_API_KEY"],
    keylessVariables: [VERTEX_PROJECT_VARIABLES],
    baseVariables: ["VERTEXAI_API_BASE"],
    derivesBaseUrl: true,
    priceProviderId: "google",
  },
};
