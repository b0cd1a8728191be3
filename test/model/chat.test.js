import { expect, test } from "vitest";
import {
  createTestModel,
  createToolCall,
  createToolResult,
  initialMessages,
  runConversation,
  sendEvents,
  sendJson,
  startScriptedModel,
  startServer,
  withCacheMarkers,
} from "./helpers.js";

test("returns text, several calls and usage from a server that needs no key", async () => {
  const calls = [
    { tool: "bash", args: { command: "ls" } },
    { tool: "bash", arguments: '{"command": "pw' },
  ];
  const { complete, requests } = await startScriptedModel([{ text: "Looking.", calls, usage: { prompt_tokens: 90 } }]);
  expect(await complete()).toEqual({
    parts: [
      { type: "text", text: "Looking." },
      createToolCall("call_0_0"),
      createToolCall("call_0_1", '{"command": "pw'),
    ],
    finish: "stop",
    usage: { input: 90, cacheRead: 0, cacheWrite: 0, output: 20 },
    cost: null,
  });
  expect(requests[0].headers).not.toHaveProperty("authorization");
  expect(Object.keys(requests[0].body).sort()).toEqual(["messages", "model", "stream", "stream_options", "tools"]);
});

test("tools in extra_body replace the request's tools", async () => {
  const tools = [{ type: "web_search" }];
  const { complete, requests } = await startScriptedModel([{ text: "Done." }], {
    completion_kwargs: { extra_body: { tools } },
  });
  await complete();
  expect(requests[0].body.tools).toEqual(tools);
});

test.each(["reasoning", "reasoning_content"])(
  "sends reasoning back as %s when it arrived in that field",
  async (field) => {
    const { complete, requests } = await startScriptedModel([{ tool: "bash", message: { [field]: "Hmm." } }]);
    const { parts } = await complete();
    await complete([...initialMessages, { role: "assistant", parts }, createToolResult("call_0_0")]);
    const { role, content, tool_calls, ...rest } = requests[1].body.messages[2];
    expect(rest).toEqual({ [field]: "Hmm." });
  },
);

test("gives DeepSeek the reasoning field even for a call that had none", async () => {
  const { complete, requests } = await startScriptedModel([{ text: "Done." }], { name: "deepseek/deepseek-reasoner" });
  await complete([...initialMessages, { role: "assistant", parts: [createToolCall("a")] }, createToolResult("a")]);
  expect(requests[0].body.messages[2].reasoning_content).toBe("");
});

test("omits another provider's reasoning and cache markers for a generic server", async () => {
  const { complete, requests } = await startScriptedModel([{ text: "Done." }]);
  const reasoning = { type: "reasoning", text: "Hmm.", providerData: { anthropic: { signature: "signed" } } };
  await complete(
    withCacheMarkers([
      ...initialMessages,
      { role: "assistant", parts: [reasoning, createToolCall("a")] },
      createToolResult("a"),
    ]),
  );
  expect(JSON.stringify(requests[0].body)).not.toMatch(/Hmm|signed|cache/);
});

test("sends Gemini's thought signature back on its call", async () => {
  const extra_content = { google: { thought_signature: "signed" } };
  const tool_calls = [{ id: "a", function: { name: "bash", arguments: "{}" }, extra_content }];
  const { complete, requests } = await startScriptedModel([{ message: { tool_calls } }]);
  await runConversation(complete, 2);
  expect(requests[1].body.messages[2].tool_calls[0].extra_content).toEqual(extra_content);
});

test("shows the model its malformed arguments, and a tool's images after all results", async () => {
  const { complete, requests } = await startScriptedModel([{ text: "Done." }]);
  const imageResult = { ...createToolResult("a"), images: [{ mediaType: "image/png", base64: "AAAA" }] };
  await complete([
    ...initialMessages,
    { role: "assistant", parts: [createToolCall("a", "{oops"), createToolCall("b")] },
    imageResult,
    createToolResult("b"),
  ]);
  const [reply, ...rest] = requests[0].body.messages.slice(2);
  expect(reply.tool_calls[0].function.arguments).toContain("{oops");
  expect(rest.map(({ role }) => role)).toEqual(["tool", "tool", "user"]);
  expect(rest[2].content[1].image_url.url).toBe("data:image/png;base64,AAAA");
});

test("applies the sampling settings, a temperature of zero included", async () => {
  const settings = { temperature: 0, top_p: 0.9, stop: ["END"], max_output_tokens: 99, convert_system_to_user: true };
  const { complete, requests } = await startScriptedModel([{ text: "Cut", finish: "length" }], settings);
  expect((await complete()).finish).toBe("length");
  const messages = [{ role: "user", content: "You fix bugs." }, { role: "user" }];
  expect(requests[0].body).toMatchObject({ temperature: 0, top_p: 0.9, stop: ["END"], max_tokens: 99, messages });
});

test("sends max_completion_tokens to OpenAI's reasoning models", async () => {
  const { complete, requests } = await startScriptedModel([{ text: "Done." }], {
    name: "openai/chat/gpt-5",
    max_output_tokens: 99,
  });
  await complete();
  expect(requests[0].body.max_completion_tokens).toBe(99);
  expect(requests[0].body).not.toHaveProperty("max_tokens");
});

test("supports stream: false", async () => {
  const { complete, requests } = await startScriptedModel([{ tool: "bash" }], { completion_kwargs: { stream: false } });
  expect((await complete()).parts).toEqual([createToolCall("call_0_0", "{}")]);
  expect(requests[0].body).not.toHaveProperty("stream_options");
});

async function getReply(respond) {
  const { url } = await startServer((_, response) => respond(response));
  return createTestModel({ name: "hosted_vllm/qwen", api_base: url }).complete();
}
const createStreamHandler = (chunks) => (response) =>
  sendEvents(response, [...chunks, { choices: [{ delta: {}, finish_reason: "stop" }] }]);

test("keeps the sampled token ids and log-probabilities", async () => {
  const createChoice = (token, id) => ({
    delta: { content: token },
    token_ids: [id],
    logprobs: { content: [{ token }] },
  });
  const reply = await getReply(
    createStreamHandler([
      { prompt_token_ids: [1, 2], choices: [createChoice("a", 3)] },
      { choices: [createChoice("b", 4)] },
    ]),
  );
  const logprobs = [{ token: "a" }, { token: "b" }];
  expect(reply.sampled).toEqual({ promptTokenIds: [1, 2], tokenIds: [3, 4], logprobs });
});

test.each([0, undefined])("separates calls when all have the index %s", async (index) => {
  const createChunk = (id) => ({
    choices: [{ delta: { tool_calls: [{ index, id, function: { name: "bash", arguments: "{}" } }] } }],
  });
  expect((await getReply(createStreamHandler([createChunk("a"), createChunk("b")]))).parts).toEqual([
    createToolCall("a", "{}"),
    createToolCall("b", "{}"),
  ]);
});

test("accepts a JSON completion from a server that ignores stream: true", async () => {
  const choices = [{ message: { content: "Done." }, finish_reason: "stop" }];
  const reply = await getReply((response) => sendJson(response, 200, { choices }));
  expect(reply.parts).toEqual([{ type: "text", text: "Done." }]);
});

test("reads message from a JSON response and delta from a stream when a choice has both", async () => {
  const message = { content: "Done." };
  const choices = [{ message, delta: { content: "" }, finish_reason: "stop" }];
  const unstreamed = await getReply((response) => sendJson(response, 200, { choices }));
  const streamed = await getReply(createStreamHandler([{ choices: [{ delta: message }] }, { choices: [{ message }] }]));
  for (const { parts } of [unstreamed, streamed]) expect(parts).toEqual([{ type: "text", text: "Done." }]);
});

test("rejects a text/html response", async () => {
  const reply = await getReply((response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>"));
  expect(reply).toEqual({ failure: "rejected", message: expect.stringContaining("web page") });
});
