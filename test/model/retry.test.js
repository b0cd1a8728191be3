import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { createBackoff } from "../../src/model/index.ts";
import { createTestModel, initialMessages, startScriptedModel, startServer } from "./helpers.js";

const done = { text: "Done." };
const succeeded = { parts: [{ type: "text", text: "Done." }] };

test.each([
  { status: 429, error: "Rate limit reached: this model's maximum context length in tokens per minute" },
  { status: 500 },
  { status: 529 },
  { status: 408 },
  { tool: "bash", cut: true },
  { tool: "bash", finish: "insufficient_system_resource" },
])("retries %j", async (failedReply) => {
  const { complete, notices } = await startScriptedModel([failedReply, failedReply, done]);
  expect(await complete()).toMatchObject(succeeded);
  expect(notices).toHaveLength(2);
});

test.each([{ tool: "bash", stall: true }, { delayMs: 60_000 }])(
  "retries only twice after the idle timeout of %j",
  async (reply) => {
    const { complete, notices } = await startScriptedModel([reply], { idle_timeout: 0.1 });
    expect(await complete()).toEqual({
      failure: "unavailable",
      message: expect.stringContaining("sent nothing for 0.1 s"),
    });
    expect(notices).toHaveLength(2);
  },
);

test("resets the idle timeout on each chunk", async () => {
  const { url } = await startServer(async (_, response) => {
    for (let chunkIndex = 0; chunkIndex < 15; chunkIndex++) await sleep(80, response.write(": working\n\n"));
    response.end(`data: ${JSON.stringify({ choices: [{ delta: { content: "Done." }, finish_reason: "stop" }] })}`);
  });
  const { complete } = createTestModel({ name: "openai/slow", api_base: url, idle_timeout: 1, retry: { retries: 0 } });
  expect(await complete()).toMatchObject(succeeded);
});

test("reports the server's message once retries are exhausted", async () => {
  const { complete, requests } = await startScriptedModel([{ status: 503, error: "Down\n\u001b[31mfor repairs" }]);
  expect(await complete()).toEqual({ failure: "unavailable", message: "HTTP 503: Down for repairs" });
  expect(requests).toHaveLength(5);
});

test.each([
  [400, { code: "context_length_exceeded", message: "Too long" }, "context-overflow"],
  [400, "prompt is too long: 210000 tokens > 200000 maximum", "context-overflow"],
  [400, "The input token count (1200000) exceeds the maximum number of tokens allowed", "context-overflow"],
  [400, "the request exceeds the available context size", "context-overflow"],
  [400, "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens", "rejected"],
  [400, "Unknown field: context_window", "rejected"],
  [404, "No such model", "rejected"],
  [500, "tools param requires --jinja flag", "rejected"],
  [401, "Bad key", "unauthorized"],
  [429, { code: "insufficient_quota", message: "Check your plan" }, "unauthorized"],
])("does not retry %i %j, which is %s", async (status, error, failure) => {
  const { complete, requests } = await startScriptedModel([{ status, error }]);
  expect(await complete()).toEqual({ failure, message: expect.stringContaining(error.message ?? error) });
  expect(requests).toHaveLength(1);
});

test("sends no prompt that is over max_input_tokens", async () => {
  const { complete, requests } = await startScriptedModel([done], { max_input_tokens: 100 });
  expect(await complete()).toMatchObject({ contextWindow: 100 });
  expect(await complete([{ role: "user", text: "word ".repeat(200) }])).toMatchObject({ failure: "context-overflow" });
  expect(requests).toHaveLength(1);
});

test("retries an unreachable server twice if it never responded, and fully otherwise", async () => {
  const { complete, close, url, notices } = await startScriptedModel([done]);
  await complete();
  await close();
  await complete();
  expect(notices).toHaveLength(4);
  const fresh = createTestModel({ name: "openai/scripted", api_base: url });
  expect(await fresh.complete()).toEqual({ failure: "unavailable", message: expect.stringContaining("Cannot reach") });
  expect(fresh.notices).toHaveLength(2);
});

/** Runs until the first notice of a retry, and aborts during the wait that follows. */
async function getFirstNotice(reply, options, settings) {
  const { complete, notices, url } = await startScriptedModel([reply], settings, options);
  const controller = new AbortController();
  const pendingReply = complete(initialMessages, controller.signal);
  await vi.waitFor(() => expect(notices).toHaveLength(1), 10_000);
  controller.abort();
  await expect(pendingReply).rejects.toThrow("aborted");
  return { seconds: Number(/in ([\d.]+) s$/.exec(notices[0])[1]), url };
}

test("honours the retry delay that the server specifies", async () => {
  const getDelaySeconds = async (reply) => (await getFirstNotice({ status: 429, ...reply })).seconds;
  expect(await getDelaySeconds({ headers: { "retry-after": "90" } })).toBe(90);
  expect(await getDelaySeconds({ headers: { "retry-after-ms": "90000" } })).toBe(90);
  expect(await getDelaySeconds({ error: { message: "Slow down", details: [{ retryDelay: "90s" }] } })).toBe(90);
  const date = new Date(Date.now() + 600_000).toUTCString();
  expect(await getDelaySeconds({ headers: { "retry-after": date } })).toBeGreaterThan(500);
});

test("fails immediately on a Retry-After of one day", async () => {
  const { complete } = await startScriptedModel([{ status: 429, headers: { "retry-after": "86400" } }]);
  expect(await complete()).toEqual({ failure: "unavailable", message: expect.stringContaining("1440 min") });
});

test("one worker's rate limit delays other workers for that service only", async () => {
  const backoff = createBackoff();
  const { url } = await getFirstNotice({ status: 429, headers: { "retry-after": "90" } }, { backoff });
  const blocked = createTestModel({ name: "openai/scripted", api_base: url }, { backoff });
  const controller = new AbortController();
  const pendingReply = blocked.complete(initialMessages, controller.signal);
  const otherService = await startScriptedModel([{ ...done, delayMs: 100 }], {}, { backoff });
  expect(await otherService.complete()).toMatchObject(succeeded);
  controller.abort();
  await expect(pendingReply).rejects.toThrow("aborted");
  expect(blocked.notices).toEqual([]);
});

test("an abort ends a call in flight", async () => {
  const controller = new AbortController();
  const { complete } = await startScriptedModel(() => {
    controller.abort(new Error("Interrupted"));
    return { stall: true };
  });
  await expect(complete(initialMessages, controller.signal)).rejects.toThrow("Interrupted");
});

const getSentKeys = (requests) => requests.map(({ headers }) => headers.authorization?.replace("Bearer ", ""));

test("keeps one key until it is rate limited or rejected", async () => {
  const script = [done, done, { status: 429, headers: { "retry-after": "90" } }, { status: 401 }, done];
  const { complete, requests } = await startScriptedModel(script, { api_key: "$KEYS:::c" }, { env: { KEYS: "a:::b" } });
  for (let call = 0; call < 3; call++) expect(await complete()).toMatchObject(succeeded);
  const keys = getSentKeys(requests);
  expect(new Set(keys.slice(0, 3)).size).toBe(1);
  expect(keys.slice(2).sort()).toEqual(["a", "b", "c"]);
});

test("rotates keys on every call with choose_api_key_by_thread: false", async () => {
  const { complete, requests } = await startScriptedModel([done], {
    api_key: "a:::b",
    choose_api_key_by_thread: false,
  });
  await complete();
  await complete();
  expect(getSentKeys(requests).sort()).toEqual(["a", "b"]);
});

test("redacts an echoed key from notices and failures", async () => {
  const script = [500, 401].map((status) => ({ status, error: "About dummy-secret" }));
  const { complete, notices } = await startScriptedModel(script, { api_key: "dummy-secret" });
  expect((await complete()).message).toBe("HTTP 401: About [key]");
  expect(notices).toEqual([expect.stringContaining("About [key]")]);
});

test("after two retries uses a fallback, which inherits neither the first model's key nor its prices", async () => {
  const fallbackServer = await startScriptedModel([done]);
  const fallbacks = [{ model: "openai/spare", api_base: fallbackServer.url }];
  const settings = { api_key: "dummy-secret", prices: { input: 1, output: 1 }, fallbacks };
  const { complete, requests } = await startScriptedModel([{ status: 500 }], settings);
  expect(await complete()).toMatchObject({ ...succeeded, fallback: "openai/spare", cost: null });
  expect(requests).toHaveLength(3);
  expect(getSentKeys(fallbackServer.requests)).toEqual([undefined]);
});

test("a failing fallback does not hide an overflow", async () => {
  const fallbackServer = await startScriptedModel([{ status: 401, error: "Bad key" }]);
  const fallbacks = [{ model: "openai/spare", api_base: fallbackServer.url }];
  const { complete } = await startScriptedModel([{ status: 400, error: "prompt is too long" }], { fallbacks });
  const message = "HTTP 400: prompt is too long; openai/spare: HTTP 401: Bad key";
  expect(await complete()).toEqual({ failure: "context-overflow", message });
});
