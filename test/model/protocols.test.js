import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { anthropic, chat, gemini, responses, startMockApi } from "./apis.js";
import {
  countOccurrences,
  createToolCall,
  createToolResult,
  initialMessages,
  runConversation,
  withCacheMarkers,
} from "./helpers.js";

const text = fc.constantFrom("", " \n", "words", "clipped \ud83d");
const id = fc.constantFrom("a", "b", "", "call00001", "functions.bash:0", "x".repeat(70));
const images = fc.constantFrom(undefined, [{ mediaType: "image/png", base64: "AAAA" }]);
const cache = fc.boolean();
const part = fc.oneof(
  fc.record({ type: fc.constantFrom("text", "reasoning"), text }),
  fc
    .tuple(id, fc.constantFrom("", "{}", '{"cut', "[1]", "null", '"text"'), fc.constantFrom("bash", "", "a.b c"))
    .map((fields) => createToolCall(...fields)),
);
const history = fc.array(
  fc.oneof(
    fc.record({ role: fc.constantFrom("system", "user"), text, images, cache }),
    fc.record({ role: fc.constant("assistant"), parts: fc.array(part, { maxLength: 3 }), cache }),
    fc.record({ role: fc.constant("tool"), callId: id, name: fc.constant("bash"), text, images, cache }),
  ),
);

describe.each([
  // The cost is uncached, written, read and output tokens at list prices per million, or the billed cost.
  { ...anthropic, signature: "signed:Hmm.", markers: 4, cost: (40 * 3 + 60 * 3.75 + 900 * 0.3 + 50 * 15) / 1e6 },
  { ...responses, signature: "sealed", markers: 0, cost: (100 * 1.25 + 900 * 0.125 + 50 * 10) / 1e6 },
  { ...gemini, signature: "signed", markers: 0, cost: (100 * 0.5 + 900 * 0.05 + 50 * 3) / 1e6 },
  // In chat completions, a reply without text has no block to mark.
  { ...chat, signature: "signed:Hmm.", markers: 2, cost: 0.0042 },
])("$name", (api) => {
  test("returns complete calls, usage and cost", async () => {
    const reply = await (await startMockApi(api)).complete();
    const call = createToolCall(expect.any(String));
    expect(reply.parts.filter(({ type }) => type === "tool-call")).toMatchObject([call, call]);
    expect(reply).toMatchObject({ finish: "stop", usage: { input: 1000, cacheRead: 900, output: 50 } });
    expect(reply.cost).toBeCloseTo(api.cost, 10);
  });

  test("replays signed reasoning and keeps within the limit on cache markers", async () => {
    const { complete, requests } = await startMockApi(api);
    await runConversation(complete, 6, withCacheMarkers);
    expect(requests).toHaveLength(6);
    expect(countOccurrences(api.signature, requests[5].body)).toBe(5);
    expect(countOccurrences("cache_control", requests[5].body)).toBe(api.markers);
  });

  test("normalizes any history into a valid request", async () => {
    const { complete } = await startMockApi(api);
    const expectAccepted = async (messages) => {
      expect((await complete([...initialMessages, ...messages])).message).toBeUndefined();
    };
    await fc.assert(fc.asyncProperty(history, expectAccepted), { seed: 7, numRuns: 60 });
  });

  test("retries a stream truncated after any event", async () => {
    const { length } = api.createEvents(0, {});
    const transformEvents = (events, index) => events.slice(0, index);
    const { complete, requests } = await startMockApi(
      api,
      { retry: { retries: length, min_wait: 0 } },
      { transformEvents },
    );
    expect(await complete()).toMatchObject({ finish: "stop", usage: { output: 50 } });
    expect(requests).toHaveLength(length + 1);
  });

  test("sends sampling settings only when they are set", async () => {
    const { complete, requests } = await startMockApi(api, { temperature: null });
    await complete();
    expect(requests[0].text).not.toMatch(/temperature|top_?p/i);
  });

  test("forwards completion_kwargs without LiteLLM-only options", async () => {
    const completion_kwargs = { drop_params: true, top: 1, extra_body: { inner: 2 }, extra_headers: { "X-Team": "a" } };
    const { complete, requests } = await startMockApi(api, { completion_kwargs });
    await complete();
    expect(requests[0]).toMatchObject({ body: { top: 1, inner: 2 }, headers: { "x-team": "a" } });
    expect(requests[0].text).not.toMatch(/drop_params|extra_/);
  });
});

async function getFirstRequest(api, settings, messages) {
  const { complete, requests } = await startMockApi(api, settings);
  expect(await complete(messages)).toHaveProperty("parts");
  return requests[0];
}

test.each([
  [anthropic, "/v1/messages", "x-api-key", "dummy-key"],
  [responses, "/responses", "authorization", "Bearer dummy-key"],
  [gemini, "/models/gemini-3-flash-preview:streamGenerateContent?alt=sse", "x-goog-api-key", "dummy-key"],
  [chat, "/chat/completions", "authorization", "Bearer dummy-key"],
])("posts to $1 with the key", async (api, url, header, value) => {
  expect(await getFirstRequest(api)).toMatchObject({ url, headers: { [header]: value } });
});

test.each([
  [anthropic, "claude-sonnet-4-5", { thinking: { type: "enabled", budget_tokens: 16_384 } }],
  [anthropic, "claude-opus-4-20250514", { thinking: { type: "enabled" }, max_tokens: 32_000 }],
  [anthropic, "claude-opus-4-7", { thinking: { type: "adaptive" }, output_config: { effort: "high" } }],
  [responses, responses.name, { reasoning: { effort: "high" } }],
  [gemini, "gemini-2.5-pro", { generationConfig: { thinkingConfig: { thinkingBudget: 24_576 } } }],
  [gemini, gemini.name, { generationConfig: { thinkingConfig: { thinkingLevel: "high" } } }],
  [chat, chat.name, { reasoning: { effort: "high" } }],
  [chat, "hosted_vllm/qwen", { reasoning_effort: "high" }],
])("reasoning effort reaches $1 in the provider's format", async (api, name, body) => {
  expect(await getFirstRequest(api, { name, reasoning_effort: "high" })).toMatchObject({ body });
});

test.each([
  [anthropic, { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }],
  [
    responses,
    { type: "error", sequence_number: 1, error: { type: "server_error", code: "server_error", message: "Oh" } },
  ],
  [gemini, { error: { code: 503, status: "UNAVAILABLE", message: "Try later" } }],
  [chat, { error: { code: 502, message: "Upstream failed" } }],
])("retries $1 in mid-stream", async (api, event) => {
  const transformEvents = (events, index) => (index === 0 ? [...events.slice(0, 2), event] : events);
  const { complete, notices } = await startMockApi(api, {}, { transformEvents });
  expect(await complete()).toHaveProperty("parts");
  expect(notices).toEqual([expect.stringContaining(event.error.message)]);
});

describe("Anthropic", () => {
  test.each([
    ["claude-sonnet-9", {}, 128_000],
    ["anthropic/team-alias", {}, 32_000],
    ["claude-3-5-haiku-latest", {}, 8192],
    ["claude-3-haiku-20240307", {}, 4096],
    ["claude-sonnet-9", { max_output_tokens: 1000 }, 1000],
    ["claude-3-haiku-20240307", { completion_kwargs: { extra_body: { max_tokens: 9000 } } }, 9000],
  ])("%s with %j sends max_tokens %i", async (name, settings, limit) => {
    expect((await getFirstRequest(anthropic, { name, ...settings })).body.max_tokens).toBe(limit);
  });

  test("requests and prices the 1h cache", async () => {
    const { complete, requests } = await startMockApi(anthropic, { cache_ttl: "1h" });
    const { cost } = await complete(withCacheMarkers(initialMessages));
    expect(requests[0].body.system[0].cache_control).toEqual({ type: "ephemeral", ttl: "1h" });
    expect(cost).toBeCloseTo((40 * 3 + 60 * 6 + 900 * 0.3 + 50 * 15) / 1e6, 10);
  });

  test("keeps the newest markers and the order of thinking blocks", async () => {
    const { complete, requests } = await startMockApi(anthropic);
    await runConversation(complete, 4, withCacheMarkers);
    const [reply, results] = requests[3].body.messages.slice(-2);
    expect(reply.content.map(({ type }) => type)).toEqual(["thinking", "redacted_thinking", "tool_use", "tool_use"]);
    expect(results.content.at(-1).cache_control).toEqual({ type: "ephemeral" });
  });

  test("resends without reasoning whose signature is rejected", async () => {
    const { complete, requests } = await startMockApi(anthropic);
    const stale = { type: "reasoning", text: "Old.", providerData: { anthropic: { signature: "another account's" } } };
    const earlier = [{ role: "assistant", parts: [stale, createToolCall("a")] }, createToolResult("a")];
    await runConversation(complete, 2, (messages) => messages.toSpliced(2, 0, ...earlier));
    expect(requests.map(({ body }) => countOccurrences("signature", body))).toEqual([1, 0, 1]);
  });

  test.each([
    ["another conversation", [{ role: "user", text: "Another task." }], 9],
    ["a compacted history", initialMessages, 2],
  ])("keeps the reasoning of %s after a rejected signature", async (_, firstMessages, stepCount) => {
    const { complete, requests } = await startMockApi(anthropic);
    const createStep = (signature) => [
      {
        role: "assistant",
        parts: [{ type: "reasoning", text: "A.", providerData: { anthropic: { signature } } }, createToolCall("a")],
      },
      createToolResult("a"),
    ];
    const createSteps = (length, signature) => Array.from({ length }, () => createStep(signature)).flat();
    await complete([...initialMessages, ...createSteps(5, "invalid")]);
    await complete([...firstMessages, ...createSteps(stepCount, "signed:A.")]);
    expect(requests.map(({ body }) => countOccurrences("signature", body))).toEqual([5, 0, stepCount]);
  });

  test.each([
    ["max_tokens", { finish: "length" }],
    ["refusal", { finish: "refusal" }],
    ["model_context_window_exceeded", { failure: "context-overflow" }],
  ])("reads the stop reason %s", async (stop_reason, expected) => {
    const transformEvents = (events) => events.with(-2, { ...events.at(-2), delta: { stop_reason } });
    expect(await (await startMockApi(anthropic, {}, { transformEvents })).complete()).toMatchObject(expected);
  });
});

describe("Responses", () => {
  test("stores nothing and leaves optional arguments optional", async () => {
    expect((await getFirstRequest(responses)).body).toMatchObject({ store: false, tools: [{ strict: false }] });
  });

  test("finds an overflow that is reported inside the stream", async () => {
    const error = { type: "invalid_request_error", code: "context_length_exceeded", message: "Too long." };
    const transformEvents = ([created]) => [created, { type: "error", sequence_number: 1, error }];
    const { complete, requests } = await startMockApi(responses, {}, { transformEvents });
    expect(await complete()).toEqual({ failure: "context-overflow", message: "Too long." });
    expect(requests).toHaveLength(1);
  });
});
