import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createModel } from "../../src/model/index.ts";
import { modelSettings } from "../../src/model/settings.ts";
import { serveModel } from "../support/loopback-model.js";

export const bashTool = {
  name: "bash",
  description: "Runs a command.",
  parameters: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
};
export const initialMessages = [
  { role: "system", text: "You fix bugs." },
  { role: "user", text: "It crashes." },
];
export const createToolCall = (id, args = '{"command":"ls"}', name = "bash") => ({
  type: "tool-call",
  id,
  name,
  arguments: args,
});
export const createToolResult = (callId, text = "ok") => ({ role: "tool", callId, name: "bash", text });

/** A model with short retry delays. `notices` collects the `onRetry` texts, and `deltas` the `onDelta` values. */
export function createTestModel(settings, options = {}) {
  const notices = [];
  const deltas = [];
  const parsed = modelSettings.parse({ retry: { retries: 4, min_wait: 0.001, max_wait: 0.01 }, ...settings });
  const model = createModel(parsed, { env: {}, onRetry: (text) => notices.push(text), ...options });
  const complete = (messages = initialMessages, signal = new AbortController().signal) =>
    model.complete({ messages, tools: [bashTool] }, signal, (delta) => deltas.push(delta));
  const send = (fields) =>
    model.complete({ messages: initialMessages, tools: [bashTool], ...fields }, new AbortController().signal);
  return { model, complete, send, notices, deltas };
}

export async function startScriptedModel(script, settings, options) {
  const server = await serveModel(script);
  onTestFinished(server.close);
  return { ...server, ...createTestModel({ name: "openai/scripted", api_base: server.url, ...settings }, options) };
}

/** A loopback server that closes when the test ends. `handler` gets `{ method, url, headers, body }` and the response. */
export async function startServer(handler) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers, socket } = incoming;
    const request = { method, url, headers, port: socket.remotePort, text: await readText(incoming) };
    if (headers["content-type"] === "application/json") request.body = JSON.parse(request.text);
    handler(request, response, requests.push(request) - 1);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, server };
}

export function sendEvents(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(formatEvents(events));
}

export function formatEvents(events) {
  return events
    .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
    .join("");
}

export function sendJson(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** Runs `steps` rounds of call and result, passing each reply through JSON as the event log does. */
export async function runConversation(complete, steps, transformMessages = (messages) => messages) {
  const messages = [...initialMessages];
  const replies = [];
  while (replies.length < steps) {
    const reply = JSON.parse(JSON.stringify(await complete(transformMessages(messages))));
    if (reply.failure) throw new Error(`Step ${replies.length + 1}: ${reply.message}`);
    replies.push(reply);
    const calls = reply.parts.filter(({ type }) => type === "tool-call");
    messages.push({ role: "assistant", parts: reply.parts }, ...calls.map(({ id }) => createToolResult(id)));
  }
  return replies;
}

export const withCacheMarkers = (messages) => messages.map((message) => ({ ...message, cache: true }));
export const countOccurrences = (substring, value) => JSON.stringify(value).split(substring).length - 1;
