import type { JSONObject } from "@ai-sdk/provider";
import type { AssistantContent, Turn } from "../prompt.ts";

/** Server-specific requirements on the message history. */
export interface Dialect {
  /** The server rejects an assistant message without `reasoning_content`. */
  requiresReasoning: boolean;
  /** The `cache_control` value, if prompt caching is opt-in. */
  cacheMarker?: JSONObject;
}

interface ChatMessage {
  role: string;
  content: string | object[] | null;
  tool_call_id?: string;
}

export function toChatMessages(prompt: Turn[], { requiresReasoning, cacheMarker }: Dialect): ChatMessage[] {
  const messages: ChatMessage[] = [];
  for (const turn of prompt) {
    if (turn.role === "system") messages.push({ role: "system", content: turn.content });
    else if (turn.role === "user") messages.push(toUserMessage(turn));
    else if (turn.role === "tool") messages.push(...toToolMessages(turn));
    else messages.push(toAssistantMessage(turn.content, requiresReasoning));
    if (turn.cache && cacheMarker) messages.push(withCacheControl(messages.pop() as ChatMessage, cacheMarker));
  }
  return messages;
}

function toUserMessage({ content }: Extract<Turn, { role: "user" }>): ChatMessage {
  const [first] = content;
  if (content.length === 1 && first?.type === "text") return { role: "user", content: first.text };
  const blocks = content.map((part) =>
    part.type === "text"
      ? part
      : { type: "image_url", image_url: { url: `data:${part.mediaType};base64,${part.data}` } },
  );
  return { role: "user", content: blocks };
}

function toToolMessages({ content }: Extract<Turn, { role: "tool" }>) {
  return content.map(({ toolCallId, output }) => ({ role: "tool", tool_call_id: toolCallId, content: output.value }));
}

/** Reasoning is sent back in the field that it arrived in, and only to a server of this protocol. */
function toAssistantMessage(content: AssistantContent, requiresReasoning: boolean) {
  const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
  const reasoning = content.find((part) => part.type === "reasoning");
  const { field, details } = reasoning?.providerOptions?.chat ?? {};
  const calls = content
    .filter((part) => part.type === "tool-call")
    .map(({ toolCallId: id, toolName: name, input, providerOptions }) => {
      const thought_signature = providerOptions?.google?.thoughtSignature;
      const signatureFields = thought_signature ? { extra_content: { google: { thought_signature } } } : {};
      return { id, type: "function", function: { name, arguments: JSON.stringify(input) }, ...signatureFields };
    });
  return {
    ...(requiresReasoning && { reasoning_content: "" }),
    role: "assistant",
    ...(calls.length > 0 ? { content: text || null, tool_calls: calls } : { content: text }),
    ...(details ? { reasoning_details: details } : field ? { [String(field)]: reasoning?.text } : {}),
  };
}

/** Routers read `cache_control` from content blocks, so string content is converted to a block. */
function withCacheControl(message: ChatMessage, cache_control: JSONObject): ChatMessage {
  if (!message.content) return message;
  const [text, ...images] =
    typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
  return { ...message, content: [{ ...text, cache_control }, ...images] };
}
