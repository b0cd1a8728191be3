import { describe, expect, test, vi } from "vitest";
import { anthropic, chat, gemini, responses } from "./apis.js";
import { createTestModel, formatEvents, initialMessages, startScriptedModel, startServer } from "./helpers.js";

const reset = { type: "reset" };
const expectedDeltas = [
  { type: "reasoning", text: "Hmm." },
  { type: "text", text: "Voil" },
  { type: "text", text: "à." },
];
const texts = ["Voil", "à."];

// `head` produces `expectedDeltas`; `tail` completes the response.
const streams = [
  {
    name: anthropic.name,
    head: [
      anthropic.createEvents(0)[0],
      { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "thinking_delta", thinking: "Hmm." } },
      { type: "content_block_stop", index: 0 },
      { type: "content_block_start", index: 1, content_block: { type: "text", text: "" } },
      ...texts.map((text) => ({ type: "content_block_delta", index: 1, delta: { type: "text_delta", text } })),
    ],
    tail: anthropic.createEvents(0).slice(-2),
  },
  {
    name: responses.name,
    head: [
      ...responses.createEvents(0, {}).slice(0, 2),
      {
        type: "response.reasoning_summary_text.delta",
        item_id: "rs_0",
        output_index: 0,
        summary_index: 0,
        delta: "Hmm.",
      },
      { type: "response.output_item.added", output_index: 1, item: { type: "message", id: "msg" } },
      ...texts.map((delta) => ({ type: "response.output_text.delta", item_id: "msg", output_index: 1, delta })),
    ],
    tail: responses.createEvents(0, {}).slice(-1),
  },
  {
    name: gemini.name,
    head: [gemini.createEvents()[0], ...texts.map((text) => ({ candidates: [{ content: { parts: [{ text }] } }] }))],
    tail: gemini.createEvents().slice(-1),
  },
  {
    name: chat.name,
    head: [{ reasoning: "Hmm.", reasoning_content: "Hmm." }, ...texts.map((content) => ({ content }))].map((delta) => ({
      choices: [{ index: 0, delta }],
    })),
    tail: chat.createEvents(0).slice(-1),
  },
];

describe.each(streams)("$name", ({ name, head, tail }) => {
  /** Starts a call whose first response stays open after `head`, and waits for its deltas. Later ones complete. */
  async function startPartialCall(settings, signal) {
    let firstResponse;
    const { url, requests } = await startServer((_, response, index) => {
      firstResponse ??= response;
      response.write(formatEvents(head));
      if (index > 0) response.end(formatEvents(tail));
    });
    const model = createTestModel({ name, api_base: url, api_key: "dummy-key", ...settings });
    const pendingReply = model.complete(initialMessages, signal);
    await vi.waitFor(() => expect(model.deltas.slice(0, 3)).toEqual(expectedDeltas), { timeout: 20_000, interval: 5 });
    return { ...model, pendingReply, firstResponse, requests };
  }

  test("emits deltas before the response ends, and reuses the connection", async () => {
    const { pendingReply, firstResponse, deltas, complete, requests } = await startPartialCall();
    firstResponse.end(formatEvents(tail));
    expect((await pendingReply).parts).toMatchObject([{ text: "Hmm." }, { text: "Voilà." }]);
    expect(deltas).toEqual(expectedDeltas);
    await complete();
    expect(requests[1].port).toBe(requests[0].port);
  });

  test.each([
    ["a dropped connection", (response) => response.destroy(), "The connection to"],
    ["a missing finish reason", (response) => response.end(), "without a finish reason"],
    ["a malformed event on an open connection", (response) => response.write("data: {\n\n"), "JSON"],
  ])("emits reset before retrying %s", async (_, interrupt, notice) => {
    const { pendingReply, firstResponse, deltas, notices } = await startPartialCall();
    interrupt(firstResponse);
    expect(await pendingReply).toHaveProperty("parts");
    expect(deltas).toEqual([...expectedDeltas, reset, ...expectedDeltas]);
    expect(notices).toEqual([expect.stringContaining(notice)]);
    await vi.waitFor(() => expect(firstResponse.closed).toBe(true), 10_000);
  });

  test("emits reset before a fallback", async () => {
    const { url } = await startScriptedModel([{ text: "Done." }]);
    const settings = { retry: { retries: 0 }, fallbacks: [{ model: "openai/fallback", api_base: url }] };
    const { pendingReply, firstResponse, deltas } = await startPartialCall(settings);
    firstResponse.destroy();
    expect(await pendingReply).toMatchObject({ fallback: "openai/fallback" });
    expect(deltas).toEqual([...expectedDeltas, reset, { type: "text", text: "Done." }]);
  });

  test("rejects on an abort in mid-stream, without a reset", async () => {
    const controller = new AbortController();
    const { pendingReply, deltas } = await startPartialCall({}, controller.signal);
    controller.abort(new Error("Interrupted"));
    await expect(pendingReply).rejects.toThrow("Interrupted");
    expect(deltas).toEqual(expectedDeltas);
  });

  test("reports an idle timeout in mid-stream", async () => {
    const { url } = await startServer((_, response) => response.write(formatEvents(head)));
    const { complete } = createTestModel({ name, api_base: url, idle_timeout: 0.1, retry: { retries: 0 } });
    expect(await complete()).toEqual({ failure: "unavailable", message: expect.stringContaining("sent nothing") });
  });

  test("classifies an HTTP error", async () => {
    const { url } = await startServer((_, response) => response.writeHead(401).end("Bad key"));
    const { complete } = createTestModel({ name, api_base: url });
    expect(await complete()).toEqual({ failure: "unauthorized", message: "HTTP 401: Bad key" });
  });
});

test("emits no reset after a failure without output", async () => {
  const { complete, deltas } = await startScriptedModel([{ status: 500 }, { text: "Done." }]);
  await complete();
  expect(deltas).toEqual([{ type: "text", text: "Done." }]);
});

test("emits an unstreamed reply as one delta", async () => {
  const { complete, deltas } = await startScriptedModel([{ text: "Done." }], { completion_kwargs: { stream: false } });
  await complete();
  expect(deltas).toEqual([{ type: "text", text: "Done." }]);
});

test("decodes a UTF-8 character that is split between chunks", async () => {
  const { head, tail } = streams.at(-1);
  const bytes = Buffer.from(formatEvents([...head, ...tail]));
  const offset = bytes.indexOf("à") + 1;
  const { url } = await startServer(async (_, response) => {
    response.write(bytes.subarray(0, offset));
    await vi.waitFor(() => expect(deltas).toHaveLength(2), 10_000);
    response.end(bytes.subarray(offset));
  });
  const { complete, deltas } = createTestModel({ name: chat.name, api_base: url });
  await complete();
  expect(deltas).toEqual(expectedDeltas);
});
