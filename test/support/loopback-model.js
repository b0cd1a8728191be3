import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * A chat-completions endpoint on loopback that follows a script: a list of replies, whose last one repeats, or a
 * function `(body, index) => reply`, which may be async. A reply is one of
 *
 *   { tool, args, text? }          a function call; `arguments` gives raw text in place of `args`
 *   { calls: [{ tool, args }] }    several
 *   { text }                       no call
 *   { status, error, headers }     an HTTP error
 *
 * and may add `usage` (null for none), `finish`, `delayMs`, `stall` (half the reply, then no more data), `cut` (half,
 * then a dropped connection), and further response fields under `message` and `choice`.
 * `requests` holds `{ body, headers, at, answeredAt }`, with times from `performance.now()`.
 */
export async function serveModel(script, { keepBodies = true } = {}) {
  const getReply = Array.isArray(script) ? (_, index) => script[index] ?? script.at(-1) : script;
  const requests = [];
  const server = createServer(async (request, response) => {
    try {
      const raw = await readText(request);
      if (!request.url.endsWith("/chat/completions")) return sendError(response, { status: 404 });
      const record = { at: performance.now() };
      const index = requests.push(record) - 1;
      const body = JSON.parse(raw);
      if (keepBodies) Object.assign(record, { body, headers: request.headers });
      const reply = await getReply(body, index);
      if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
      if (reply.status) sendError(response, reply);
      else sendCompletion(response, reply, body, buildCompletion(reply, index, raw.length));
      record.answeredAt = performance.now();
    } catch (error) {
      sendError(response, { status: 400, error: `The script failed: ${error.stack}` });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

/** The stream consumers cost several times as much, which a benchmark would charge to the agent. */
function readText(request) {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  return new Promise((resolve, reject) =>
    request.on("end", () => resolve(`${Buffer.concat(chunks)}`)).on("error", reject),
  );
}

function sendError(response, { status, error = `Scripted ${status}`, headers }) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ error: typeof error === "string" ? { message: error } : error }));
}

function buildCompletion(reply, index, promptLength) {
  const calls = (reply.calls ?? (reply.tool ? [reply] : [])).map((call, callIndex) => ({
    index: callIndex,
    id: `call_${index}_${callIndex}`,
    type: "function",
    function: { name: call.tool, arguments: call.arguments ?? JSON.stringify(call.args ?? {}) },
  }));
  const defaultUsage = { prompt_tokens: Math.ceil(promptLength / 4), completion_tokens: 20 };
  return {
    message: {
      role: "assistant",
      content: reply.text ?? null,
      ...(calls.length > 0 && { tool_calls: calls }),
      ...reply.message,
    },
    finish_reason: reply.finish ?? (calls.length > 0 ? "tool_calls" : "stop"),
    usage: reply.usage === null ? undefined : { ...defaultUsage, ...reply.usage },
  };
}

function sendCompletion(response, reply, { model, stream, stream_options }, { message, finish_reason, usage }) {
  const toJson = (object, fields) => JSON.stringify({ id: "chatcmpl-loopback", object, created: 0, model, ...fields });
  const formatEvent = (fields) => `data: ${toJson("chat.completion.chunk", fields)}\n\n`;
  const payload = stream
    ? [
        formatEvent({ choices: [{ index: 0, delta: message, ...reply.choice }] }),
        formatEvent({ choices: [{ index: 0, delta: {}, finish_reason }] }),
        usage && stream_options?.include_usage ? formatEvent({ choices: [], usage }) : "",
        "data: [DONE]\n\n",
      ].join("")
    : toJson("chat.completion", { choices: [{ index: 0, message, finish_reason, ...reply.choice }], usage });
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  if (!reply.stall && !reply.cut) return response.end(payload);
  response.write(payload.slice(0, payload.length / 2), () => reply.cut && response.destroy());
}
