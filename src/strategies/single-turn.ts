import { callModel, type ModelCallContext } from "../agent/model-call.ts";
import type { ReplyEvent, RunEvent, Termination } from "../events/events.ts";
import { createLog, getReplyText } from "../events/log.ts";
import { redactStrings } from "../events/redaction.ts";
import type { Message } from "../model/types.ts";

export interface SingleTurnRequest {
  system: string;
  prompt: string;
  /** Zero-based. Distinguishes repeated requests with the same `prompt`. */
  sampleIndex?: number;
}

/** Sends one request without history or tools. On resume, returns the logged reply instead of calling the model. */
export async function completeSingleTurn(
  request: SingleTurnRequest,
  context: ModelCallContext & { secrets: string[] },
): Promise<ReplyEvent | Termination> {
  const { system, prompt, sampleIndex = 0 } = redactStrings(request, context.secrets);
  const { log } = context;
  const loggedReply = findReplies(prompt, log.events)[sampleIndex];
  if (loggedReply) return loggedReply;

  const systemMessages: Message[] = system ? [{ role: "system", text: system }] : [];
  const refusalLog = createLog((event) => event);
  const messages: Message[] = [...systemMessages, { role: "user", text: prompt }];
  const reply = await callModel({ messages, tools: [] }, { ...context, log: refusalLog });
  // Requests may be concurrent, so log the prompt only now, adjacent to its reply.
  if (system) log.append({ type: "message", kind: "system", role: "system", text: system });
  log.append({ type: "message", kind: "task", role: "user", text: prompt });
  for (const event of refusalLog.events) log.append(event);
  if ("ending" in reply) return reply;
  const replyEvent: ReplyEvent = { type: "reply", ...reply, thought: getReplyText(reply).replaceAll("\r\n", "\n") };
  log.append(replyEvent);
  return replyEvent;
}

function findReplies(prompt: string, events: readonly RunEvent[]): ReplyEvent[] {
  return events.filter((event, index): event is ReplyEvent => {
    const previous = events[index - 1];
    return event.type === "reply" && !event.refusal && previous?.type === "message" && previous.text === prompt;
  });
}
