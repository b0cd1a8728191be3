// Takes one measurement for bench/model-call.js, and prints it as JSON. Argument: API_BASE
import { subscribe } from "node:diagnostics_channel";
// The CLI has parsed its settings, and so loaded zod, before it needs a model.
import { modelSettings } from "../../src/model/settings.ts";

const CALLS = 1000;
const getCpuMs = () => Object.values(process.cpuUsage()).reduce((user, system) => user + system) / 1000;

function makeRequest(steps, outputLength) {
  const makeStep = (id) => [
    { role: "assistant", parts: [{ type: "tool-call", id, name: "bash", arguments: '{"command":"ls"}' }] },
    { role: "tool", callId: id, name: "bash", text: "some text\n".repeat(outputLength / 10) },
  ];
  const history = Array.from({ length: steps }, (_, index) => makeStep(`call_${index}`)).flat();
  const parameters = { type: "object", properties: { command: { type: "string" } } };
  const tools = Array.from({ length: 10 }, (_, index) => ({
    name: `tool${index}`,
    description: "A tool.",
    parameters,
  }));
  return { messages: [{ role: "user", text: "An issue. ".repeat(200) }, ...history], tools };
}

async function measureCalls(api_base) {
  const settings = modelSettings.parse({ name: "openai/scripted", api_base });
  const results = {};
  const start = getCpuMs();
  subscribe("http.client.request.start", () => {
    results["import to first request"] ??= getCpuMs() - start;
  });
  const { createModel } = await import("../../src/model/index.ts");
  const model = createModel(settings, { env: {} });
  const { signal } = new AbortController();
  const callModel = async (request) => {
    const { failure, message } = await model.complete(request, signal);
    if (failure) throw new Error(message);
  };
  await callModel(makeRequest(0, 0));
  results["import to first reply"] = getCpuMs() - start;
  for (const [label, request] of [
    ["a call, 5 steps of 300 bytes", makeRequest(5, 300)],
    ["a call, 50 steps of 4 kB", makeRequest(50, 4000)],
  ]) {
    const before = getCpuMs();
    for (let count = 0; count < CALLS; count++) await callModel(request);
    results[label] = (getCpuMs() - before) / CALLS;
  }
  return results;
}

console.log(JSON.stringify(await measureCalls(process.argv[2])));
