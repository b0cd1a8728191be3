import { createOpenAI } from "@ai-sdk/openai";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import { getDefaultEffort } from "../effort.ts";
import type { AssistantContent, Turn } from "../prompt.ts";
import { toFetch, withBodyTransform } from "../transport.ts";
import type { AssistantPart, ToolSchema } from "../types.ts";
import { getGptVersion } from "../versions.ts";
import type { ConnectionOptions, Protocol, SendCall } from "./protocol.ts";
import { type StreamEvent, sendSdkCall, toFunctionTool } from "./stream.ts";

type CallPart = Extract<AssistantContent[number], { type: "tool-call" }>;
type InputItem = { type?: string; id?: string; call_id?: string; status?: string; arguments?: string };

/** The API rejects an item id whose prefix belongs to another item type. */
const ITEM_ID_PATTERNS: Record<string, RegExp> = {
  function_call: /^fc_[\w-]{1,61}$/,
  custom_tool_call: /^ctc_[\w-]{1,60}$/,
};

export const connect: Protocol = (connection) => {
  const { id, baseURL, apiKey = "" } = connection;
  return createResponsesSender((fetch) => createOpenAI({ baseURL, apiKey, fetch }).responses(id), connection);
};

/** OpenAI's Responses API, wherever it is hosted. */
export function createResponsesSender(
  createModel: (fetchFunction: typeof fetch) => LanguageModelV3,
  { id, options, post }: ConnectionOptions,
): SendCall {
  const baseFetch = toFetch(post, options.extraBody);
  const version = getGptVersion(id);
  const effort = options.effort ?? getDefaultEffort(id);
  // An effort marks a reasoning model whose name, such as an Azure deployment's, does not show it.
  const reasoning = effort && { reasoningEffort: effort, forceReasoning: true };

  const sendCall: SendCall = async (call, onText) => {
    const textTools = version >= 5 ? call.tools.filter((tool) => tool.textParameter) : [];
    const tools = call.tools.map((tool) =>
      // Strict mode, the default here, would make every optional argument required.
      textTools.includes(tool) ? toCustomTool(tool) : { ...toFunctionTool(tool), strict: false },
    );
    const prompt = call.prompt.map((turn) => withTextInputs(turn, textTools));
    const compactThreshold = version >= 5.6 ? call.contextThreshold : undefined;
    const openai = {
      // With `store: false`, reasoning is returned encrypted and sent back in the history.
      store: false,
      promptCacheKey: call.conversationKey,
      contextManagement: compactThreshold ? [{ type: "compaction", compactThreshold }] : undefined,
      ...reasoning,
    };
    const model = createModel(withBodyTransform(baseFetch, (body) => restoreCallItems(body, prompt)));
    const callOptions = { ...options.call, tools, providerOptions: { openai }, includeRawChunks: true };
    const reply = await sendSdkCall(model, { ...call, prompt }, callOptions, onText, restoreEndings);
    const parts = reply.parts.map((part) => withJsonArguments(part, textTools));
    return { ...reply, parts, contextManaged: !!compactThreshold };
  };
  return Object.assign(sendCall, { historyRules: { providerKeys: ["openai", "azure"] } });
}

/** The package omits a failed response's usage, and reports a refusal that comes with a call as an ordinary finish. */
async function* restoreEndings(events: AsyncIterable<StreamEvent>): AsyncIterable<StreamEvent> {
  let hasRefusal = false;
  let chunk: { type?: string; response?: { usage?: unknown } } = {};
  for await (const event of events) {
    if (event.type === "raw") chunk = Object(event.rawValue);
    hasRefusal ||= String(chunk.type).startsWith("response.refusal.");
    if (event.type === "error" && chunk.type === "response.failed") {
      Object(event.error).data = { response: { usage: chunk.response?.usage } };
    }
    if (event.type === "finish" && hasRefusal) event.finishReason = { unified: "content-filter", raw: undefined };
    yield event;
  }
}

function toCustomTool({ name, description }: ToolSchema) {
  return { type: "provider", id: "openai.custom", name, args: { name, description } } as const;
}

/** Converts the history's calls of `textTools` from JSON arguments to free text. */
function withTextInputs(turn: Turn, textTools: ToolSchema[]): Turn {
  if (turn.role !== "assistant") return turn;
  const content = turn.content.map((part) => {
    if (part.type !== "tool-call") return part;
    const parameter = textTools.find(({ name }) => name === part.toolName)?.textParameter;
    const text = parameter && (part.input as Record<string, unknown>)[parameter];
    return typeof text === "string" ? { ...part, input: text.toWellFormed() } : part;
  });
  return { ...turn, content };
}

/** The package returns a custom call's text as a JSON string. */
function withJsonArguments(part: AssistantPart, textTools: ToolSchema[]): AssistantPart {
  if (part.type !== "tool-call" || !part.arguments.startsWith('"')) return part;
  const parameter = textTools.find(({ name }) => name === part.name)?.textParameter;
  return parameter ? { ...part, arguments: `{${JSON.stringify(parameter)}:${part.arguments}}` } : part;
}

/** Reasoning is bound to the calls as received, but the package omits `id` and `status` and reformats `arguments`. */
function restoreCallItems(body: string, prompt: Turn[]): string {
  const request: { input: InputItem[] } = JSON.parse(body);
  const parts = prompt.flatMap((turn) => (turn.role === "assistant" ? turn.content : []));
  const calls = parts.filter((part): part is CallPart => part.type === "tool-call");
  const optionsByCallId = new Map(calls.map((call) => [call.toolCallId, call.providerOptions]));
  const usedItemIds = new Set<string>();
  for (const item of request.input) {
    const idPattern = ITEM_ID_PATTERNS[item.type ?? ""];
    if (!idPattern) continue;
    const { openai, azure, tsugi } = optionsByCallId.get(item.call_id ?? "") ?? {};
    const itemId = String((openai ?? azure)?.itemId);
    const isUsable = idPattern.test(itemId) && !usedItemIds.has(itemId);
    usedItemIds.add(itemId);
    Object.assign(item, isUsable ? { id: itemId, status: "completed" } : { id: undefined });
    if (item.type === "function_call" && tsugi) item.arguments = String(tsugi.argumentsText);
  }
  return JSON.stringify(request);
}
