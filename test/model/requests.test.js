import { describe, expect, test } from "vitest";
import { anthropic, chat, gemini, responses, startMockApi } from "./apis.js";
import { bashTool, createToolCall, createToolResult, initialMessages, runConversation } from "./helpers.js";

const GPT = "openai/responses/gpt-6.2-sol";

async function captureRequest(api, settings, fields) {
  const { send, requests } = await startMockApi(api, settings);
  const reply = await send(fields);
  expect(reply).toHaveProperty("parts");
  return { ...requests[0], reply };
}

const createHistory = (...calls) => [
  ...initialMessages,
  ...calls.flatMap((call) => [{ role: "assistant", parts: [call] }, createToolResult(call.id)]),
];

describe("effort", () => {
  const getEffort = (body) =>
    body.output_config?.effort ??
    body.thinking?.type ??
    body.reasoning?.effort ??
    body.reasoning_effort ??
    Object.values(body.generationConfig?.thinkingConfig ?? {})[0];

  test.each([
    ["claude-sonnet-5-6", "medium", "low", anthropic],
    ["claude-sonnet-5-5", "medium", "between_tools", anthropic],
    ["claude-haiku-5-5", "medium", "disabled", anthropic],
    ["claude-fable-5-2", "medium", "low", anthropic],
    ["claude-sonnet-4-20250514", undefined, "disabled", anthropic],
    [GPT, "medium", "low", responses],
    ["openai/responses/gpt-6.1-terra", "medium", "none", responses],
    ["openai/responses/gpt-5.4", "medium", "none", responses],
    ["openai/responses/gpt-5", "medium", "minimal", responses],
    ["openai/responses/o3", undefined, "low", responses],
    ["openai/responses/gpt-4.1", undefined, undefined, responses],
    ["gemini-4-hydrogen", "medium", "low", gemini],
    ["gemini-3.8-flash", "medium", "low", gemini],
    ["gemini-3-flash-preview", undefined, "minimal", gemini],
    ["gemini-2.5-pro", undefined, 512, gemini],
    ["gemini-2.5-flash", undefined, 0, gemini],
    ["openrouter/anthropic/claude-sonnet-5.5", "medium", "low", chat],
    ["deepseek/deepseek-v4-pro", undefined, "disabled", chat],
    ["hosted_vllm/qwen", undefined, "none", chat],
  ])("%s defaults to %s, and none becomes %s", async (name, defaultEffort, lowestEffort, api) => {
    expect(getEffort((await captureRequest(api, { name })).body)).toBe(defaultEffort);
    expect(getEffort((await captureRequest(api, { name, reasoning_effort: "none" })).body)).toBe(lowestEffort);
  });

  test("adds no default to thinking set in completion_kwargs", async () => {
    const thinking = { type: "between_tools" };
    const { body } = await captureRequest(anthropic, { name: "claude-sonnet-5-5", completion_kwargs: { thinking } });
    expect([body.thinking, body.output_config]).toEqual([thinking, undefined]);
  });
});

test.each(["claude-sonnet-5-5", "claude-opus-5-6", "claude-fable-5-2"])(
  "%s returns progress notes and drops stale thinking",
  async (name) => {
    const { body, headers } = await captureRequest(anthropic, { name });
    const block_binding = { prefix_mismatch_behavior: "drop_block" };
    expect(body.thinking).toEqual({ type: "adaptive", display: "updates", block_binding });
    expect(headers["anthropic-beta"]).toContain("thinking-display-updates-2026-08-18");
  },
);

test.each([
  [GPT, responses, ({ body }) => body.prompt_cache_key],
  ["openai/chat/gpt-6.2-sol", chat, ({ body }) => body.prompt_cache_key],
  [chat.name, chat, ({ headers }) => headers["x-session-id"]],
])("%s gets one key per conversation", async (name, api, getKey) => {
  const { complete, send, requests } = await startMockApi(api, { name });
  await runConversation(complete, 2);
  await complete([{ role: "user", text: "Another task." }]);
  await send({ conversationId: "a" });
  await send({ conversationId: "a", messages: [{ role: "user", text: "A summary." }] });
  const keys = requests.map(getKey);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 3, 3]);
  expect(keys[0]).toMatch(/^\w{1,64}$/);
});

describe("call ids", () => {
  const calls = ["valid", "valid", "", "functions.bash:0"].map((id) => createToolCall(id));

  test("replacements stay the same as the history grows", async () => {
    const shorter = await captureRequest(anthropic, {}, { messages: createHistory(...calls.slice(0, 3)) });
    const longer = await captureRequest(anthropic, {}, { messages: createHistory(...calls) });
    expect(longer.body.messages.slice(0, -2)).toEqual(shorter.body.messages);
  });

  test.each([
    ["moonshot/kimi-k3", ["valid", "call00001", "call00002", "functions.bash:0"]],
    ["hosted_vllm/Devstral-Small", ["call00000", "call00001", "call00002", "call00003"]],
  ])("%s gets %j", async (name, expected) => {
    const { body } = await captureRequest({ ...chat, validate() {} }, { name }, { messages: createHistory(...calls) });
    expect(body.messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(expected);
  });
});

/** Replies with `items`, and returns that reply and the request that replays it. */
async function replayResponseItems(items, fields) {
  const transformEvents = (events) => [
    events[0],
    ...items.flatMap((item, output_index) =>
      ["added", "done"].map((stage) => ({ type: `response.output_item.${stage}`, output_index, item })),
    ),
    events.at(-1),
  ];
  const { send, requests } = await startMockApi(responses, { name: GPT }, { transformEvents });
  const reply = JSON.parse(JSON.stringify(await send(fields)));
  await send({ ...fields, messages: [...initialMessages, { role: "assistant", parts: reply.parts }] });
  return { reply, body: requests[1].body };
}

test("Responses items are replayed as received", async () => {
  const call = { type: "function_call", id: "fc_1", call_id: "call_1", status: "completed", name: "bash" };
  const items = [
    { type: "compaction", id: "cmp_1", encrypted_content: "compacted" },
    { type: "reasoning", id: "rs_1", encrypted_content: "sealed", summary: [] },
    { ...call, arguments: '{ "command": "ls" }' },
  ];
  expect((await replayResponseItems(items)).body.input.slice(2, -1)).toEqual(items);
});

test.each([
  [[[{ text: "Done." }], [{ text: "", thoughtSignature: "a" }]]],
  [[[{ text: "", thought: true, thoughtSignature: "a" }, { text: "Done." }]]],
  [
    [
      [
        { text: "Done.", thoughtSignature: "a" },
        { text: "", thoughtSignature: "b" },
      ],
    ],
  ],
])("Gemini's signed empty part in %j is replayed, to Gemini only", async (chunks) => {
  const transformEvents = (events) => [
    ...chunks.map((parts) => ({ candidates: [{ content: { parts } }] })),
    events.at(-1),
  ];
  const { complete, requests } = await startMockApi(gemini, {}, { transformEvents });
  const { parts } = await complete();
  const messages = [...initialMessages, { role: "assistant", parts }, { role: "user", text: "Continue." }];
  await complete(messages);
  expect(requests[1].body.contents[1].parts).toEqual(chunks.flat());
  const { body } = await captureRequest(anthropic, {}, { messages });
  expect(body.messages[1].content).toEqual([{ type: "text", text: "Done." }]);
});

describe("a tool with textParameter", () => {
  const parameters = { type: "object", properties: { patch: { type: "string" } } };
  const tools = [bashTool, { name: "apply_patch", description: "Edits.", parameters, textParameter: "patch" }];
  const patch = '*** Begin Patch\n+"é"\\\n*** End Patch';

  test("is free text on Responses and JSON in the reply", async () => {
    const ids = { id: "ctc_1", call_id: "call_1" };
    const item = { type: "custom_tool_call", ...ids, status: "completed", name: "apply_patch", input: patch };
    const { reply, body } = await replayResponseItems([item], { tools });
    expect(JSON.parse(reply.parts[0].arguments)).toEqual({ patch });
    expect(body.tools).toMatchObject([{ type: "function" }, { type: "custom", name: "apply_patch" }]);
    expect(body.input.slice(2)).toMatchObject([item, { type: "custom_tool_call_output", call_id: "call_1" }]);
  });

  test("converts a logged function call without its item id", async () => {
    const call = createToolCall("a", JSON.stringify({ patch }), "apply_patch");
    const messages = createHistory({ ...call, providerData: { openai: { itemId: "fc_1" } } });
    const { body } = await captureRequest(responses, { name: GPT }, { tools, messages });
    expect(body.input[2]).toEqual({ type: "custom_tool_call", call_id: "a", name: "apply_patch", input: patch });
  });

  test.each([anthropic, gemini, chat, { ...responses, name: "openai/responses/gpt-4.1" }])(
    "is a function for $name",
    async (api) => {
      const { text } = await captureRequest(api, {}, { tools });
      expect(text).toContain('"patch":{"type":"string"}');
      expect(text).not.toContain("textParameter");
    },
  );
});

describe("manageContext", () => {
  const clearingEdit = { type: "clear_tool_uses_20250919", trigger: { type: "input_tokens", value: 700_000 } };

  test.each([
    [{ name: "claude-sonnet-5-6" }, { edits: [clearingEdit] }, anthropic],
    [{ name: GPT, max_input_tokens: 100_000 }, [{ type: "compaction", compact_threshold: 70_000 }], responses],
  ])("with %j sends %j", async (settings, expected, api) => {
    const managed = await captureRequest(api, settings, { manageContext: true });
    expect(managed).toMatchObject({ body: { context_management: expected }, reply: { contextManaged: true } });
    const { body, reply } = await captureRequest(api, settings);
    expect([body.context_management, reply.contextManaged]).toEqual([undefined, undefined]);
  });

  test.each([
    ["claude-3-haiku-20240307", anthropic],
    ["claude-sonnet-9", anthropic],
    [responses.name, responses],
    [gemini.name, gemini],
    [chat.name, chat],
  ])("is ignored for %s, which lacks support or a known window", async (name, api) => {
    const { body, reply } = await captureRequest(api, { name }, { manageContext: true });
    expect([body.context_management, reply.contextManaged]).toEqual([undefined, undefined]);
  });
});
