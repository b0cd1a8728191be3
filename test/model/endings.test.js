import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callBash, runCli, runScript, serveScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";
import { anthropic, chat, gemini, responses, startMockApi } from "./apis.js";
import { createTestModel, sendEvents, sendJson, startServer } from "./helpers.js";

const withGeminiFinish = (events, finishReason) =>
  events.with(-1, { ...events.at(-1), candidates: [{ finishReason }] });
const createPolicyFailure = (events) => ({
  type: "response.failed",
  sequence_number: 9,
  response: { error: { code: "bio_policy", message: "Blocked." }, usage: events.at(-1).response.usage },
});
const stop_details = { type: "refusal", category: "cyber", explanation: "Blocked." };
const refusalEvents = [
  { type: "response.output_item.added", output_index: 3, item: { type: "message", id: "msg_1" } },
  { type: "response.refusal.delta", item_id: "msg_1", output_index: 3, content_index: 0, delta: "I cannot." },
];

test.each([
  [
    "cyber: Blocked.",
    anthropic,
    (events) => events.with(-2, { ...events.at(-2), delta: { stop_reason: "refusal", stop_details } }),
  ],
  ["bio_policy: Blocked.", responses, (events) => events.with(-1, createPolicyFailure(events))],
  ["bio_policy: Blocked.", responses, (events) => [events[0], createPolicyFailure(events)]],
  ["I cannot.", responses, (events) => events.toSpliced(-1, 0, ...refusalEvents)],
  ['finish reason "SAFETY"', gemini, (events) => withGeminiFinish(events, "SAFETY")],
  ["I cannot.", chat, (events) => [{ choices: [{ delta: { refusal: "I cannot." } }] }, ...events]],
])("refusal %# is billed, final and without calls: %s", async (refusal, api, transformEvents) => {
  const { complete, requests } = await startMockApi(api, {}, { transformEvents });
  const reply = await complete();
  expect(reply).toMatchObject({ finish: "refusal", refusal, usage: { input: 1000, cacheRead: 900, output: 50 } });
  expect(reply.cost).toBeGreaterThan(0);
  expect(reply.parts.filter(({ type }) => type === "tool-call")).toEqual([]);
  expect(requests).toHaveLength(1);
});

test("a request blocked by policy is free and reaches no fallback", async () => {
  const error = { code: "cyber_policy", message: "Blocked." };
  const { url, requests } = await startServer((_, response) => sendJson(response, 400, { error }));
  const fallbacks = [{ model: "openai/other", api_base: url }];
  const reply = await createTestModel({ name: responses.name, api_base: url, fallbacks }).complete();
  expect(reply).toMatchObject({ finish: "refusal", refusal: "HTTP 400: cyber_policy: Blocked.", cost: 0 });
  expect(requests).toHaveLength(1);
});

test.each(["MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "OTHER"])("%s is retried and billed", async (reason) => {
  const transformEvents = (events, index) => (index === 0 ? withGeminiFinish(events, reason) : events);
  const { complete, notices } = await startMockApi(gemini, {}, { transformEvents });
  const [retried, direct] = [await complete(), await complete()];
  expect(retried.cost).toBeCloseTo(2 * direct.cost, 10);
  expect(notices).toEqual([expect.stringContaining(reason)]);
});

test.each([
  ["MALFORMED_FUNCTION_CALL", "unavailable", 3],
  ["MISSING_THOUGHT_SIGNATURE", "rejected", 1],
  ["UNEXPECTED_TOOL_CALL", "rejected", 1],
  ["TOO_MANY_TOOL_CALLS", "rejected", 1],
])("a persistent %s fails as %s after %i requests", async (reason, failure, requestCount) => {
  const transformEvents = (events) => withGeminiFinish(events, reason);
  const { complete, requests } = await startMockApi(gemini, {}, { transformEvents });
  expect(await complete()).toEqual({ failure, message: expect.stringContaining(reason) });
  expect(requests).toHaveLength(requestCount);
});

test.each([
  [{ "retry-after": "0" }, { finish: "stop" }],
  [{}, { failure: "unauthorized" }],
])("HTTP 402 with headers %j gives %j", async (headers, expected) => {
  const { url } = await startServer((_, response, index) => {
    if (index === 0) response.writeHead(402, headers).end('{"error": {"message": "in_flight_budget_exhausted"}}');
    else sendEvents(response, chat.createEvents(index));
  });
  expect(await createTestModel({ name: chat.name, api_base: url }).complete()).toMatchObject(expected);
});

test("a refusal ends the run, is charged and logged, and executes nothing", async () => {
  const refusal = { ...callBash("echo 2 > a.txt"), finish: "content_filter", usage: { cost: 0.25 } };
  const { events, steps } = await runScript({ "a.txt": "1\n" }, [refusal]);
  expect(steps).toEqual([]);
  expect(events.filter(({ type }) => type === "reply")).toMatchObject([{ finish: "refusal", parts: [], cost: 0.25 }]);
  expect(events.at(-1)).toMatchObject({
    status: "exit_error",
    reason: 'openai/scripted refused the request: finish reason "content_filter"',
    patch: "",
    totals: { calls: 1, cost: 0.25 },
  });
});

test("a run resumed after a refusal keeps its conversation key", async () => {
  const { flags, requests } = await serveScript([{ text: "No.", finish: "content_filter" }, { status: 400 }]);
  const outputDirectory = createTemporaryDirectory();
  const modelFlags = flags.with(1, "openai/gpt-6.2-sol");
  const runFlags = ["--repo", createRepository({ "a.txt": "1\n" }), "--sandbox", TEST_SANDBOX_TYPE];
  await runCli(["run", "--issue", "Fix it.", ...modelFlags, ...runFlags, "--output-dir", outputDirectory]);
  await runCli([
    "run",
    "--resume",
    join(
      outputDirectory,
      readdirSync(outputDirectory).find((name) => name[0] !== "."),
    ),
  ]);
  const keys = requests.map(({ body }) => body.prompt_cache_key);
  expect(keys).toEqual([expect.any(String), keys[0]]);
});
