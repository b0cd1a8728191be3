import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { anthropic, chat, gemini, responses, startMockApi } from "./apis.js";
import {
  countOccurrences,
  createTestModel,
  createToolCall,
  runConversation,
  startServer,
  withCacheMarkers,
} from "./helpers.js";

const projectOptions = { env: { VERTEXAI_PROJECT: "dummy-projectOptions" } };

test.each([
  [responses, { name: "azure/gpt-5" }, "/openai/v1/responses", { "api-key": "dummy-key" }, "sealed"],
  [
    gemini,
    { name: "vertex_ai/gemini-3-flash-preview" },
    ":streamGenerate",
    { "x-goog-api-key": "dummy-key" },
    "signed",
  ],
  [
    anthropic,
    { name: "vertex_ai/claude-sonnet-4-5@20250929" },
    ":streamRaw",
    { authorization: "Bearer dummy-key" },
    "signed",
  ],
])("$1 replays reasoning and has a price", async (api, settings, path, headers, signature) => {
  const { complete, requests } = await startMockApi(api, settings, projectOptions);
  const [reply] = await runConversation(complete, 2);
  expect(reply.cost).toBeGreaterThan(0);
  expect(requests[1]).toMatchObject({ url: expect.stringContaining(path), headers });
  expect(countOccurrences(signature, requests[1].body)).toBe(1);
});

test("a dated Azure API version uses the deployment's chat completions", async () => {
  const { complete, requests } = await startMockApi(chat, { name: "azure/mine", api_version: "2024-10-21" });
  const [reply] = await runConversation(complete, 2);
  expect(reply.parts).toEqual([createToolCall("call_0_0"), createToolCall("call_0_1")]);
  expect(requests[0].url).toBe("/openai/deployments/mine/chat/completions?api-version=2024-10-21");
});

/** One message of AWS's event-stream encoding: two lengths, a checksum, string headers, a payload, a checksum. */
function encodeAwsEvent([type, payload]) {
  const encodeUint32 = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const appendChecksum = (bytes) => Buffer.concat([bytes, encodeUint32(crc32(bytes))]);
  const encodeHeader = (name, value) =>
    `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(value.length)}${value}`;
  const headers = encodeHeader(":message-type", "event") + encodeHeader(":event-type", type);
  const rest = Buffer.from(headers + JSON.stringify(payload));
  return appendChecksum(
    Buffer.concat([
      appendChecksum(Buffer.concat([encodeUint32(rest.length + 16), encodeUint32(headers.length)])),
      rest,
    ]),
  );
}

test("Bedrock gets signed requests with cache points and replayed reasoning", async () => {
  const usage = { inputTokens: 100, cacheReadInputTokens: 900, outputTokens: 50, totalTokens: 1050 };
  const createEvents = (turn) => [
    ["contentBlockDelta", { contentBlockIndex: 0, delta: { reasoningContent: { text: "Hmm." } } }],
    ["contentBlockDelta", { contentBlockIndex: 0, delta: { reasoningContent: { signature: "sealed" } } }],
    ["contentBlockStop", { contentBlockIndex: 0 }],
    ["contentBlockStart", { contentBlockIndex: 1, start: { toolUse: { toolUseId: `t${turn}`, name: "bash" } } }],
    ["contentBlockDelta", { contentBlockIndex: 1, delta: { toolUse: { input: '{"command":"ls"}' } } }],
    ["contentBlockStop", { contentBlockIndex: 1 }],
    ["messageStop", { stopReason: "tool_use" }],
    ["metadata", { usage }],
  ];
  const { url, requests } = await startServer((_, response, turn) =>
    response.end(Buffer.concat(createEvents(turn).map(encodeAwsEvent))),
  );
  const env = { AWS_ACCESS_KEY_ID: "DUMMYID", AWS_SECRET_ACCESS_KEY: "dummy-secret", AWS_REGION_NAME: "eu-west-1" };
  const name = "bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0";
  const { complete, deltas } = createTestModel({ name, api_base: url, reasoning_effort: "low" }, { env });

  const [reply] = await runConversation(complete, 4, withCacheMarkers);
  expect(reply.parts).toMatchObject([{ type: "reasoning", text: "Hmm." }, createToolCall("t0")]);
  expect(reply.cost).toBeCloseTo((100 * 3 + 900 * 0.3 + 50 * 15) / 1e6, 10);
  expect(deltas).toEqual(Array(4).fill({ type: "reasoning", text: "Hmm." }));
  const { headers, body } = requests[3];
  expect(headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=DUMMYID\/\d+\/eu-west-1\/bedrock/);
  expect(body.additionalModelRequestFields.thinking).toEqual({ type: "enabled", budget_tokens: 2048 });
  expect([countOccurrences("cachePoint", body), countOccurrences("sealed", body)]).toEqual([4, 3]);
});

test("Bedrock classifies an HTTP error", async () => {
  const { url } = await startServer((_, response) => response.writeHead(403).end("Bad key"));
  const settings = { name: "bedrock/anthropic.claude-opus-5", api_base: url, api_key: "dummy-key" };
  expect(await createTestModel(settings).complete()).toEqual({ failure: "unauthorized", message: "HTTP 403: Bad key" });
});
