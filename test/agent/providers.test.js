// Runs with the default tools against the mock provider APIs, which reject an invalid history.
import { describe, expect, test } from "vitest";
import { anthropic, gemini, responses, startMockApi } from "../model/apis.js";
import {
  countOccurrences,
  createToolCall,
  createToolResult,
  initialMessages,
  sendEvents,
  sendJson,
  startServer,
} from "../model/helpers.js";
import { runScript } from "../support/cli.js";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const FILES = { "a.txt": "1\n", "logo.png": Buffer.from(PNG, "base64") };
const READ_IMAGE = { name: "read", args: { paths: ["logo.png"] } };
const LIST_FILES = { name: "bash", args: { command: "ls" } };
const SUBMIT = { name: "submit", args: {} };
const createEdit = (old_text) => ({ name: "replace", args: { edits: [{ path: "a.txt", old_text, new_text: "2" }] } });

// Each `createEvents` converts a list of texts and `{ name, args }` calls to a streamed reply.
const CLAUDE = {
  name: "anthropic/claude-sonnet-5-6",
  validate: anthropic.validate,
  createEvents(parts, turn) {
    const blocks = parts.map((part, index) =>
      part.name
        ? [
            { type: "tool_use", id: `toolu_${turn}_${index}`, name: part.name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(part.args) },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text: part },
          ],
    );
    const thinking = [
      { type: "thinking", thinking: "" },
      { type: "signature_delta", signature: "signed:" },
    ];
    const stop_reason = parts.some(({ name }) => name) ? "tool_use" : "end_turn";
    return [
      anthropic.createEvents(turn)[0],
      ...[thinking, ...blocks].flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 50 } },
      { type: "message_stop" },
    ];
  },
};

const GPT = {
  name: "openai/responses/gpt-6.2-sol",
  validate: responses.validate,
  createEvents(calls, turn, body) {
    const events = calls.flatMap(({ name, args }, index) => {
      const id = `${turn}_${index}`;
      const fields =
        typeof args === "string"
          ? { type: "custom_tool_call", id: `ctc_${id}`, input: args }
          : { type: "function_call", id: `fc_${id}`, arguments: JSON.stringify(args) };
      const item = { ...fields, call_id: `call_${id}`, name, status: "completed" };
      return ["added", "done"].map((stage) => ({
        type: `response.output_item.${stage}`,
        output_index: index + 1,
        item,
      }));
    });
    const template = responses.createEvents(turn, body);
    return [...template.slice(0, 3), ...events, template.at(-1)];
  },
};

const GEMINI = {
  name: "gemini/gemini-4-hydrogen",
  validate: gemini.validate,
  createEvents(calls) {
    const parts = calls.map((functionCall) => ({ functionCall, thoughtSignature: "signed" }));
    return [{ candidates: [{ content: { role: "model", parts } }] }, gemini.createEvents().at(-1)];
  },
};

/** Runs `replies` to a submission. Returns the report and the bodies of the accepted requests. */
async function runReplies(api, replies) {
  const bodies = [];
  const server = await startServer(({ body, text }, response) => {
    const message = api.validate(body, text);
    if (message) return sendJson(response, 400, { error: { type: "invalid_request_error", message } });
    const turn = bodies.push(body) - 1;
    sendEvents(response, api.createEvents(replies[turn] ?? [SUBMIT], turn, body));
  });
  const config = { agent: { model: { api_key: "dummy-key" } } };
  const result = await runScript(FILES, [], { model: api.name, apiBase: server.url, config });
  expect([result.status, result.reason]).toEqual(["submitted", undefined]);
  return { ...result, bodies, requestCount: server.requests.length };
}

test("a free-text apply_patch call and its result are in the next request", async () => {
  const input = '*** Begin Patch\n*** Update File: a.txt\n@@\n-1\n+"é"\\\n*** End Patch\n';
  const { bodies, patch } = await runReplies(GPT, [[{ name: "apply_patch", args: input }, LIST_FILES]]);
  expect(patch.toString()).toContain('-1\n+"é"\\\n');
  expect(bodies[0].tools).toContainEqual(expect.objectContaining({ type: "custom", name: "apply_patch" }));
  expect(bodies[1].input.slice(bodies[0].input.length)).toMatchObject([
    { type: "reasoning", id: "rs_0", encrypted_content: "sealed" },
    { type: "custom_tool_call", id: "ctc_0_0", call_id: "call_0_0", status: "completed", input },
    { type: "function_call", id: "fc_0_1" },
    { type: "custom_tool_call_output", call_id: "call_0_0", output: expect.stringContaining("a.txt") },
    { type: "function_call_output", call_id: "call_0_1" },
  ]);
});

describe("an image from read", () => {
  test.each([
    { api: CLAUDE, expected: { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } } },
    { api: GPT, expected: { type: "input_image", image_url: `data:image/png;base64,${PNG}` } },
    { api: GEMINI, expected: { inlineData: { mimeType: "image/png", data: PNG } } },
  ])("reaches $api.name", async ({ api, expected }) => {
    const { bodies } = await runReplies(api, [[READ_IMAGE, createEdit("1")]]);
    const { role, content, parts } = (bodies[1].messages ?? bodies[1].input ?? bodies[1].contents).at(-1);
    expect([role, (content ?? parts).at(-1)]).toEqual(["user", expected]);
  });

  test("does not cause a retry loop if the error persists without it", async () => {
    const { complete, requests } = await startMockApi({ ...anthropic, validate: () => "Invalid image" });
    const createStep = (id) => [
      { role: "assistant", parts: [createToolCall(id)] },
      { ...createToolResult(id), images: [{ mediaType: "image/png", base64: id }] },
    ];
    const reply = await complete([...initialMessages, ...createStep("AAAA"), ...createStep("BBBB")]);
    expect(reply).toMatchObject({ failure: "rejected" });
    expect(requests.map(({ body }) => countOccurrences("media_type", body))).toEqual([2, 1, 0]);
  });

  test("is replaced with a notice if the provider rejects it", async () => {
    const validate = (body, text) =>
      text.includes(PNG) ? "At least one of the image dimensions exceed max allowed size" : CLAUDE.validate(body, text);
    const { bodies, requestCount } = await runReplies({ ...CLAUDE, validate }, [[READ_IMAGE], [createEdit("1")]]);
    expect(bodies[1].messages.at(-1).content).toMatchObject([{ content: expect.stringContaining("rejected") }]);
    expect([bodies.length, requestCount]).toEqual([3, 4]);
  });
});

test("plain-text, empty and skipped-call replies leave a valid, append-only history for Anthropic", async () => {
  const failedEdit = [createEdit("9"), LIST_FILES, SUBMIT];
  const replies = [
    ["Hm."],
    ["Well."],
    [LIST_FILES],
    [],
    ["Done."],
    failedEdit,
    failedEdit,
    [createEdit("1")],
    ["Done."],
  ];
  const { bodies, steps } = await runReplies(CLAUDE, replies);
  const histories = bodies.map(({ messages }) =>
    JSON.stringify(messages, (key, value) => (key === "cache_control" ? undefined : value)).slice(0, -1),
  );
  for (const [index, history] of histories.slice(1).entries()) expect(history).toContain(histories[index]);
  expect(
    bodies
      .at(-1)
      .messages.map(({ role }) => role[0])
      .join(""),
  ).toMatch(/^u(au)+$/);
  expect(steps.filter(({ tool }) => tool === "submit").map(({ status }) => status)).toEqual([
    "failed",
    "refused",
    "refused",
    "ok",
  ]);
});
