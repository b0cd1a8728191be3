import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Budget } from "../../src/agent/budget.ts";
import { resolveEndpoint } from "../../src/model/endpoint.ts";
import { createPricer } from "../../src/model/prices.ts";
import { PROVIDERS } from "../../src/model/providers.ts";
import { modelSettings } from "../../src/model/settings.ts";
import { runCli } from "../support/cli.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";
import { startScriptedModel, startServer } from "./helpers.js";

const getReplyWithUsage = async (usage, settings) =>
  (await startScriptedModel([{ text: "Done.", usage }], settings)).complete();
const mostlyCached = { prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 900 }, completion_tokens: 10 };
const prices = { input: 2, output: 10, cache_read: 0.2 };

test.each([
  ["the configured prices", mostlyCached, { prices }, 100 * 2 + 900 * 0.2 + 10 * 10],
  ["a configured price of zero", mostlyCached, { prices: { input: 0, output: 0 } }, 0],
  ["the billed cost in preference to prices", { cost: 0.5 }, { prices }, 500_000],
  [
    "the upstream cost with BYOK",
    { cost: 0.1, is_byok: true, cost_details: { upstream_inference_cost: 2 } },
    {},
    2_100_000,
  ],
  ["list prices behind a gateway", mostlyCached, { name: "openai/gpt-4o" }, 100 * 2.5 + 900 * 1.25 + 10 * 10],
  [
    "reasoning tokens reported only in total_tokens",
    { prompt_tokens: 100, total_tokens: 600 },
    { prices },
    100 * 2 + 500 * 10,
  ],
  [
    "the long-context tier",
    { prompt_tokens: 300_000 },
    { name: "litellm_proxy/gemini-2.5-pro" },
    300_000 * 2.5 + 20 * 15,
  ],
])("counts %s", async (_, usage, settings, microdollars) => {
  expect((await getReplyWithUsage(usage, settings)).cost).toBeCloseTo(microdollars / 1e6, 10);
});

test.each(["openai/made-up", "openai/gpt-oss-20b", "ollama/gpt-4o", "deepseek/made-up"])(
  "the price of %s on a self-hosted server is unknown",
  async (name) => expect((await getReplyWithUsage({}, { name })).cost).toBeNull(),
);

test.each([null, { prompt_tokens: 0, completion_tokens: 0 }])("a reply with usage %j is not free", async (usage) => {
  const reply = await getReplyWithUsage(usage, { prices });
  expect(reply).toMatchObject({ estimated: true, usage: { output: 2 } });
  expect(reply.usage.input).toBeGreaterThan(20);
  expect(reply.cost).toBeCloseTo((reply.usage.input * 2 + 2 * 10) / 1e6, 10);
});

const defaultKeyVariables = Object.values(PROVIDERS).flatMap((provider) =>
  provider.defaultModel ? [provider.keyVariables[0]] : [],
);

test.each(defaultKeyVariables)("the default model for %s has a price", async (variable) => {
  const settings = modelSettings.parse({});
  const calculatePrice = createPricer(resolveEndpoint(settings, { [variable]: "dummy" }), settings);
  expect((await calculatePrice({ input: 1000, cacheRead: 0, cacheWrite: 0, output: 10 })).cost).toBeGreaterThan(0);
});

function writeRegistry(text) {
  const directory = mkdtempSync(join(tmpdir(), "tsugi-registry-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const litellm_model_registry = join(directory, "my modèles.json");
  writeFileSync(litellm_model_registry, text);
  return { litellm_model_registry };
}

test("reads prices, tiers and the context window from a LiteLLM registry", async () => {
  const entry = {
    litellm_provider: "openai",
    max_input_tokens: 500_000,
    input_cost_per_token: 1e-6,
    input_cost_per_token_above_200k_tokens: 3e-6,
    output_cost_per_token: 5e-6,
  };
  const settings = writeRegistry(`\ufeff${JSON.stringify({ scripted: entry })}\r\n`);
  const short = await getReplyWithUsage({ prompt_tokens: 1000 }, settings);
  expect(short).toMatchObject({ cost: expect.closeTo(0.0011, 10), contextWindow: 500_000 });
  expect((await getReplyWithUsage({ prompt_tokens: 300_000 }, settings)).cost).toBeCloseTo(0.9001, 10);
});

test.each(["{", "[]", '{"scripted": {"input_cost_per_token": "1e-6"}}'])("rejects the registry %s", async (text) => {
  await expect(startScriptedModel([], writeRegistry(text))).rejects.toThrow(/Invalid litellm_model_registry .*modèles/);
});

function getListPrice(name, usage) {
  const settings = modelSettings.parse({ name, api_key: "dummy" });
  const calculatePrice = createPricer(resolveEndpoint(settings, {}), settings);
  return calculatePrice({ input: 1000, cacheRead: 900, cacheWrite: 60, output: 10, ...usage });
}

test.each([
  ["claude-sonnet-5-6", {}, 40 * 2 + 900 * 0.1 + 60 * 2.5 + 10 * 10],
  ["bedrock/us.anthropic.claude-sonnet-5-6", {}, 1.1 * (40 * 2 + 900 * 0.1 + 60 * 2.5 + 10 * 10)],
  ["gpt-6.2-sol", { input: 300_960 }, 300_000 * 4 + 900 * 0.2 + 60 * 5 + 10 * 15],
  ["gemini-4-hydrogen", { cacheWrite: 0 }, 100 * 1.5 + 900 * 0.075 + 10 * 7.5],
])("%s has a price and a context window", async (name, usage, microdollars) => {
  const { cost, contextWindow } = await getListPrice(name, usage);
  expect(cost).toBeCloseTo(microdollars / 1e6, 10);
  expect(contextWindow).toBeGreaterThan(900_000);
});

test("a billed cost comes with the listed context window", async () => {
  const reply = await getReplyWithUsage({ cost: 0.5 }, { name: "openrouter/anthropic/claude-sonnet-5.6" });
  expect(reply).toMatchObject({ cost: 0.5, contextWindow: 1_000_000 });
});

test("a cache read of unknown price counts as a tenth of a token", () => {
  const budget = new Budget(3);
  budget.charge({ cost: null, usage: { input: 2_100_000, cacheRead: 2_000_000, cacheWrite: 0, output: 100_000 } });
  expect(budget.remainingDollars).toBeCloseTo(2.6, 10);
});

function useTemporaryCache() {
  const directory = createTemporaryDirectory();
  vi.stubEnv("XDG_CACHE_HOME", directory);
  onTestFinished(() => void vi.unstubAllEnvs());
  return directory;
}

test("update-prices adds and overrides prices, and keeps them when a later download fails", async () => {
  const env = { XDG_CACHE_HOME: useTemporaryCache() };
  const entry = { input_cost_per_token: 1e-6, output_cost_per_token: 5e-6, max_input_tokens: 5000, mode: "chat" };
  const table = { sample_spec: { max_input_tokens: "text" }, "gemini/gemini-9": entry, "gpt-4o": entry };
  const bodies = [JSON.stringify(table), '{"truncated', "{}"];
  const { url } = await startServer((_, response, index) => response.end(bodies[index]));
  const updatePrices = () => runCli(["update-prices", "--url", url], { env });
  expect((await updatePrices()).stdout).toContain("Saved the prices of 2 models");
  for (const _ of bodies.slice(1)) expect((await updatePrices()).stderr).toContain(`Cannot update prices from ${url}`);
  for (const name of ["gemini-9", "gpt-4o"]) {
    const expected = { cost: expect.closeTo(0.00105, 10), contextWindow: 5000 };
    expect(await getListPrice(name, { cacheWrite: 0 })).toEqual(expected);
  }
});

test.each(["", "null", '{"gpt-4o": 1}', '{"gpt-4o": {"input_cost_per_token": -1, "output_cost_per_token": "1"}}'])(
  "ignores the damaged download %j",
  async (text) => {
    writeFiles(useTemporaryCache(), { "tsugi/prices/litellm.json": text });
    expect((await getListPrice("gpt-4o", { cacheRead: 0, cacheWrite: 0 })).cost).toBeCloseTo(0.0026, 10);
  },
);
