import { createGoogleGenerativeAI } from "@ai-sdk/google";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import { createRandomId } from "../../util/random.ts";
import { getDefaultEffort } from "../effort.ts";
import type { Turn } from "../prompt.ts";
import { toFetch, withBodyTransform } from "../transport.ts";
import { getGeminiVersion } from "../versions.ts";
import type { ConnectionOptions, Protocol, SendCall } from "./protocol.ts";
import { type StreamEvent, sendSdkCall } from "./stream.ts";

type RawPart = { text?: string; thought?: boolean; thoughtSignature?: string };
type RawChunk = { candidates?: { content?: { parts?: RawPart[] } }[] } | undefined;

const THINKING_BUDGETS = { none: 0, minimal: 512, low: 2048, medium: 8192, high: 24_576, xhigh: 24_576, max: 24_576 };
const PROVIDER_KEYS = ["google", "vertex"];
/** Stands for a signed part's empty text until the request is serialized, because the package drops empty parts. */
const EMPTY_TEXT_PLACEHOLDER = createRandomId();

export const connect: Protocol = (connection) => {
  const { id, baseURL, apiKey = "" } = connection;
  return createGeminiSender((fetch) => createGoogleGenerativeAI({ baseURL, apiKey, fetch })(id), connection);
};

/** Gemini caches implicitly, so there are no markers. */
export function createGeminiSender(
  createModel: (fetchFunction: typeof fetch) => LanguageModelV3,
  connection: ConnectionOptions,
): SendCall {
  const { options, post } = connection;
  const removePlaceholders = (body: string) => body.replaceAll(EMPTY_TEXT_PLACEHOLDER, "");
  const model = createModel(withBodyTransform(toFetch(post, options.extraBody), removePlaceholders));
  const providerOptions = { google: { thinkingConfig: getThinkingConfig(connection) } };
  const callOptions = { ...options.call, providerOptions, includeRawChunks: true };
  const sendCall: SendCall = (call, onText) =>
    sendSdkCall(
      model,
      { ...call, prompt: call.prompt.map(withPlaceholders) },
      callOptions,
      onText,
      addSignedEmptyParts,
    );
  return Object.assign(sendCall, { historyRules: { providerKeys: PROVIDER_KEYS } });
}

/** Version 2 takes a thinking budget, later ones a level. */
function getThinkingConfig({ id, options }: ConnectionOptions) {
  const effort = options.effort ?? (options.hasOwnThinking ? undefined : getDefaultEffort(id));
  if (!effort) return undefined;
  if (id.startsWith("gemini-2")) return { thinkingBudget: THINKING_BUDGETS[effort] };
  const highestLevel = getGeminiVersion(id) >= 4 ? "xhigh" : "high";
  const nearestLevels: Record<string, string> = { none: "low", xhigh: highestLevel, max: highestLevel };
  return { thinkingLevel: nearestLevels[effort] ?? effort };
}

function withPlaceholders(turn: Turn): Turn {
  if (turn.role !== "assistant") return turn;
  const content = turn.content.map((part) => {
    const isSigned = PROVIDER_KEYS.some((key) => part.providerOptions?.[key]?.thoughtSignature);
    return isSigned && "text" in part && part.text === "" ? { ...part, text: EMPTY_TEXT_PLACEHOLDER } : part;
  });
  return { ...turn, content };
}

/** Recovers from the raw chunks the signed empty parts, which the package drops or merges into the preceding text. */
async function* addSignedEmptyParts(events: AsyncIterable<StreamEvent>): AsyncIterable<StreamEvent> {
  // A raw chunk precedes its own events, so a part that follows other content waits for the next chunk.
  const deferredEvents: StreamEvent[] = [];
  for await (const event of events) {
    if (event.type === "raw" || event.type === "finish") yield* deferredEvents.splice(0);
    if (event.type !== "text-delta" || event.delta !== "") yield event;
    if (event.type !== "raw") continue;
    let followsContent = false;
    const parts = (event.rawValue as RawChunk)?.candidates?.[0]?.content?.parts ?? [];
    for (const { text, thought, thoughtSignature } of parts) {
      followsContent ||= text !== "";
      if (text !== "" || !thoughtSignature) continue;
      const type = thought ? "reasoning-start" : "text-start";
      deferredEvents.push({ type, id: createRandomId(), providerMetadata: { google: { thoughtSignature } } });
      if (!followsContent) yield* deferredEvents.splice(0);
    }
  }
}
