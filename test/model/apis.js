// Mock provider APIs. `validate` returns the message of the HTTP 400 that the real API would send, if any.
// `createEvents` returns a streamed reply with signed reasoning and two calls,
// using 1,000 input tokens (900 cached) and 50 output tokens.
import { countOccurrences, createTestModel, sendEvents, sendJson, startServer } from "./helpers.js";

const ARGUMENT_FRAGMENTS = ['{"comm', 'and":"ls"}'];
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isEqual = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const pluck = (list = [], key) => list.filter((item) => key in item).map((item) => item[key]);

function validateCallIds(ids, maxLength) {
  if (new Set(ids).size < ids.length) return "Call ids must be unique";
  if (!ids.every((id) => /^[\w-]+$/.test(id) && id.length <= maxLength)) return "Invalid call id";
}

export const anthropic = {
  name: "anthropic/claude-sonnet-4-5",
  validate({ messages, system, max_tokens }, text) {
    if (!max_tokens) return "max_tokens: Field required";
    if (countOccurrences("cache_control", [system, messages]) > 4) return "A maximum of 4 blocks with cache_control";
    if (/\\ud[89ab]..(?!\\ud[c-f])/.test(text)) return "The request body is not valid JSON: no low surrogate";
    for (const [index, { content }] of [...messages, { content: [{}] }].entries()) {
      const precedingCalls = pluck(messages[index - 1]?.content, "id");
      if (content.length === 0) return "all messages must have non-empty content";
      if (!isEqual(precedingCalls, pluck(content, "tool_use_id")))
        return "tool_use ids were found without tool_result blocks";
      if (content.at(-1).type === "thinking") return "The final block in an assistant message cannot be `thinking`";
      if (precedingCalls.length > 0 && content[0].type !== "tool_result") return "tool_result blocks must come first";
      for (const block of content) {
        if (block.type === "text" && !block.text.trim()) return "text content blocks must contain non-whitespace text";
        if (block.type === "tool_use" && !isObject(block.input)) return "tool_use.input: Input should be an object";
        if (block.type === "thinking" && block.signature !== `signed:${block.thinking}`) {
          return "Invalid `signature` in `thinking` block";
        }
      }
    }
    return validateCallIds(
      messages.flatMap(({ content }) => pluck(content, "id")),
      64,
    );
  },
  createEvents(turn) {
    const createCall = (n) => [
      { type: "tool_use", id: `toolu_${turn}_${n}`, name: "bash", input: {} },
      ...ARGUMENT_FRAGMENTS.map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ];
    const blocks = [
      [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: "Hm" },
        { type: "thinking_delta", thinking: "m." },
        { type: "signature_delta", signature: "signed:Hmm." },
      ],
      [{ type: "redacted_thinking", data: "opaque" }],
      createCall(0),
      createCall(1),
    ];
    const usage = { input_tokens: 40, cache_creation_input_tokens: 60, cache_read_input_tokens: 900, output_tokens: 1 };
    return [
      { type: "message_start", message: { id: `msg_${turn}`, role: "assistant", content: [], usage } },
      { type: "ping" },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 50 } },
      { type: "message_stop" },
    ];
  },
};

export const responses = {
  name: "openai/responses/gpt-5",
  validate({ input, store }) {
    const getCallIds = (type) => input.filter((item) => item.type === type).map((item) => item.call_id);
    if (!isEqual(getCallIds("function_call"), getCallIds("function_call_output")))
      return "No tool output found for function call";
    for (const item of input) {
      if (item.type === "function_call" && !/^[\w-]+$/.test(item.name)) return "Invalid 'input.name'";
      const isReference = item.type === "item_reference" || (item.type === "reasoning" && !item.encrypted_content);
      if (store === false && isReference) return "Items are not persisted when `store` is set to false.";
    }
    return validateCallIds(getCallIds("function_call"), 64);
  },
  createEvents(turn, { include = [] }) {
    const reasoningItem = { type: "reasoning", id: `rs_${turn}`, summary: [] };
    const encryptedFields = include.includes("reasoning.encrypted_content") && { encrypted_content: "sealed" };
    const calls = [1, 2].flatMap((output_index) => {
      const id = `${turn}_${output_index}`;
      const item = { type: "function_call", id: `fc_${id}`, call_id: `call_${id}`, name: "bash", arguments: "" };
      const done = { ...item, arguments: ARGUMENT_FRAGMENTS.join(""), status: "completed" };
      const type = "response.function_call_arguments.delta";
      return [
        { type: "response.output_item.added", output_index, item },
        ...ARGUMENT_FRAGMENTS.map((delta) => ({ type, output_index, item_id: item.id, delta })),
        { type: "response.output_item.done", output_index, item: done },
      ];
    });
    const usage = {
      input_tokens: 1000,
      input_tokens_details: { cached_tokens: 900 },
      output_tokens: 50,
      output_tokens_details: { reasoning_tokens: 30 },
    };
    return [
      { type: "response.created", response: { id: `resp_${turn}`, created_at: 1, model: "gpt-5" } },
      { type: "response.output_item.added", output_index: 0, item: reasoningItem },
      { type: "response.output_item.done", output_index: 0, item: { ...reasoningItem, ...encryptedFields } },
      ...calls,
      { type: "response.completed", response: { status: "completed", usage } },
    ];
  },
};

export const gemini = {
  name: "gemini/gemini-3-flash-preview",
  validate({ contents }) {
    for (const [index, { parts }] of [...contents, { parts: [{}] }].entries()) {
      const precedingCalls = pluck(contents[index - 1]?.parts, "functionCall");
      if (parts.length === 0) return "contents.parts must not be empty";
      if (pluck(parts, "functionResponse").length !== precedingCalls.length)
        return "Wrong number of function response parts";
      if (!precedingCalls.every(({ args }) => isObject(args))) return "Invalid value at 'function_call.args'";
      const first = parts.find((part) => part.functionCall);
      if (first && !first.thoughtSignature) return "Function call is missing a thought_signature";
    }
  },
  createEvents() {
    const functionCall = { name: "bash", args: { command: "ls" } };
    const createCandidates = (parts, rest) => [{ content: { role: "model", parts }, ...rest }];
    const usageMetadata = {
      promptTokenCount: 1000,
      cachedContentTokenCount: 900,
      candidatesTokenCount: 20,
      thoughtsTokenCount: 30,
    };
    return [
      { candidates: createCandidates([{ text: "Hmm.", thought: true }]) },
      { candidates: createCandidates([{ functionCall, thoughtSignature: "signed" }, { functionCall }]) },
      { candidates: createCandidates([{ text: "" }], { finishReason: "STOP" }), usageMetadata },
    ];
  },
};

/** Chat completions as OpenRouter streams them. */
export const chat = {
  name: "openrouter/anthropic/claude-sonnet-4.5",
  validate({ messages }) {
    if (countOccurrences("cache_control", messages) > 4) return "A maximum of 4 blocks with cache_control";
    let pendingCallIds = [];
    for (const message of [...messages, { content: "end" }]) {
      if (message.cache_control) return "cache_control belongs on a content block";
      if (message.role === "tool") {
        if (message.tool_call_id !== pendingCallIds.shift()) return "A tool message must answer a preceding call";
        continue;
      }
      if (pendingCallIds.length > 0) return "An assistant message with tool_calls must be followed by tool messages";
      if (!message.content && !message.tool_calls) return "A message must have content or tool_calls";
      pendingCallIds = pluck(message.tool_calls, "id");
      const calls = pluck(message.tool_calls, "function");
      if (!calls.every((call) => isObject(JSON.parse(call.arguments)))) return "arguments must be an object";
      if (message.reasoning_details?.some(({ text, signature }) => signature !== `signed:${text}`)) {
        return "Invalid `signature` in `thinking` block";
      }
    }
    return validateCallIds(pluck(messages, "tool_call_id"), 40);
  },
  createEvents(turn) {
    const createDetail = (fields) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
    const deltas = [
      { role: "assistant", reasoning: "Hm", ...createDetail({ text: "Hm" }) },
      { reasoning: "m.", ...createDetail({ text: "m." }) },
      createDetail({ signature: "signed:Hmm." }),
      ...[0, 1].flatMap((index) => [
        { tool_calls: [{ index, id: `call_${turn}_${index}`, type: "function", function: { name: "bash" } }] },
        ...ARGUMENT_FRAGMENTS.map((fragment) => ({ tool_calls: [{ index, function: { arguments: fragment } }] })),
      ]),
    ];
    const prompt_tokens_details = { cached_tokens: 900, cache_write_tokens: 60 };
    const usage = { prompt_tokens: 1000, prompt_tokens_details, completion_tokens: 50, cost: 0.0042 };
    return [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: "tool_calls" }], usage },
    ];
  },
};

/** A model connected to the mock `api`. `transformEvents(events, index)` may modify a response. */
export async function startMockApi(api, settings, { transformEvents = (events) => events, env = {} } = {}) {
  const server = await startServer(({ body, text }, response, index) => {
    const message = api.validate(body, text);
    if (message) sendJson(response, 400, { error: { type: "invalid_request_error", message } });
    else sendEvents(response, transformEvents(api.createEvents(index, body), index));
  });
  return {
    ...server,
    ...createTestModel({ name: api.name, api_base: server.url, api_key: "dummy-key", ...settings }, { env }),
  };
}
