import { expect, test } from "vitest";
import { getDefaultModelName, resolveEndpoint } from "../../src/model/endpoint.ts";
import { collectModelSecrets } from "../../src/model/keys.ts";
import { PROVIDERS } from "../../src/model/providers.ts";
import { modelSettings } from "../../src/model/settings.ts";
import { UsageError } from "../../src/util/errors.ts";
import { assertPackagesInstalled } from "../../src/util/package.ts";
import { createTestModel } from "./helpers.js";

const localUrl = "http://127.0.0.1:8000";

test.each([
  ["gpt-4o", {}, "openai", { id: "gpt-4o", baseURL: "https://api.openai.com/v1" }],
  ["o3", { OPENAI_BASE_URL: "https://eu.api.openai.com/v1/" }, "openai", { priceProviderId: "openai" }],
  [
    "openai/Qwen/Qwen3",
    { OPENAI_API_BASE: `${localUrl}/v1/` },
    "openai/chat",
    { id: "Qwen/Qwen3", baseURL: `${localUrl}/v1` },
  ],
  [
    "openai/deepseek-chat",
    { OPENAI_BASE_URL: "https://api.deepseek.com" },
    "openai/chat",
    { priceProviderId: "deepseek" },
  ],
  [
    "claude-opus-4-5",
    { ANTHROPIC_BASE_URL: `${localUrl}/gateway` },
    "anthropic",
    { baseURL: `${localUrl}/gateway/v1` },
  ],
  ["anthropic/claude-opus-4-5", { ANTHROPIC_API_BASE: `${localUrl}/v1` }, "anthropic", { baseURL: `${localUrl}/v1` }],
  ["openrouter/openai/gpt-5", {}, "openrouter", { id: "openai/gpt-5" }],
  ["ollama_chat/qwen3:8b", {}, "ollama", { id: "qwen3:8b", baseURL: "http://127.0.0.1:11434/v1" }],
])("%s with %j resolves to %s", (name, env, prefix, expected) => {
  const endpoint = resolveEndpoint(modelSettings.parse({ name, api_key: "dummy" }), env);
  expect(endpoint.provider).toBe(PROVIDERS[prefix]);
  expect(endpoint).toMatchObject(expected);
});

test.each([
  [{}, /Pass --model.*ANTHROPIC_API_KEY/],
  [{ name: "antropic/claude-opus-4-5" }, /Did you mean anthropic\?/],
  [{ name: "constructor/x" }, /Unknown model provider/],
  [{ name: "qwen3" }, /PROVIDER\/qwen3/],
  [{ name: "openai/" }, /needs a model after/],
  [{ name: "gpt-4o" }, /Set OPENAI_API_KEY/],
  [{ name: "gemini/gemini-2.5-pro" }, /Set GEMINI_API_KEY/],
  [{ name: "gpt-4o", api_key: "$TEAM_KEY" }, /TEAM_KEY, which is not set/],
  [{ name: "gpt-4o", api_key: "dummy\nkey" }, /^The API key contains a line break/],
  [{ name: "hosted_vllm/qwen" }, /--api-base or set HOSTED_VLLM_API_BASE/],
  [{ name: "openai/qwen", api_base: "localhost:8000" }, /starts with http/],
  [{ name: "ollama/qwen", completion_kwargs: { extra_headers: "a" } }, /extra_headers/],
  [{ name: "ollama/qwen", completion_kwargs: { extra_headers: { "a b": "c" } } }, /extra_headers/],
  [{ name: "ollama/qwen", fallbacks: ["gpt-4o"] }, /Set OPENAI_API_KEY/],
  [{ name: "azure/mine" }, /AZURE_API_BASE/],
  [{ name: "bedrock/anthropic.claude-opus-5" }, /AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY and AWS_REGION/],
  [{ name: "vertex_ai/gemini-2.5-pro" }, /VERTEXAI_PROJECT/],
])("%j throws a UsageError", (settings, message) => {
  expect(() => createTestModel(settings)).toThrow(UsageError);
  expect(() => createTestModel(settings)).toThrow(message);
});

test("a missing optional package reports its install command", () => {
  expect(() => assertPackagesInstalled("cloud/model", "@tsugi/absent@4")).toThrow(
    /cloud\/model .*npm install @tsugi\/absent@4/,
  );
});

test("the default model follows the key that is set", () => {
  expect(() => getDefaultModelName({})).toThrow("No model to use");
  expect(getDefaultModelName({ ANTHROPIC_API_KEY: " ", GOOGLE_API_KEY: "dummy" })).toMatch(/^gemini\//);
  expect(getDefaultModelName({ OPENAI_API_KEY: "dummy", ANTHROPIC_API_KEY: "dummy" })).toMatch(/^anthropic\//);
});

test("finds every credential, and no placeholder", () => {
  const settings = modelSettings.parse({
    api_key: "written-1:::$TEAM",
    api_base: "https://me:password-2@gateway.test",
    fallbacks: ["gpt-4o", { model: "gpt-4o", api_key: "fallback-3" }],
    completion_kwargs: { extra_headers: { Authorization: "Bearer in-header-4", "anthropic-beta": "some-feature" } },
  });
  const env = { TEAM: "team-key-5", GROQ_API_KEY: "unused-key-6\r", OPENAI_API_KEY: "EMPTY", HOME: "/home/someone" };
  const expected = ["written-1", "password-2", "fallback-3", "in-header-4", "team-key-5", "unused-key-6"];
  expect(collectModelSecrets(settings, env).sort()).toEqual(expected.sort());
});
