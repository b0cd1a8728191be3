import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { loadEnvironment } from "../../src/config/environment.ts";
import { buildConfig } from "../../src/config/options.ts";
import { omitSecrets } from "../../src/config/secrets.ts";
import { callBash, runScript, SUBMIT } from "../support/cli.js";
import { createRepository, createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const KEY = "sk-dummy-0123456789";

afterEach(() => vi.unstubAllEnvs());

function changeDirectory(directory) {
  const previousDirectory = process.cwd();
  process.chdir(directory);
  onTestFinished(() => process.chdir(previousDirectory));
}

describe("a .env file", () => {
  const FILES = { ".env": `ANTHROPIC_API_KEY=${KEY}\nGOOGLE_APPLICATION_CREDENTIALS=theirs.json\n` };

  test("is read when it is untracked", () => {
    for (const directory of [createTemporaryDirectory(), createRepository({})]) {
      changeDirectory(writeFiles(directory, FILES));
      expect(loadEnvironment(undefined, {}).ANTHROPIC_API_KEY).toBe(KEY);
    }
  });

  test("sets nothing when it is tracked, unless env_var_path names it", () => {
    changeDirectory(createRepository(FILES));
    expect(loadEnvironment(undefined, {})).toEqual({});
    expect(loadEnvironment(".env", {}).ANTHROPIC_API_KEY).toBe(KEY);
  });

  test("sets nothing when git cannot report whether it is tracked", () => {
    changeDirectory(createRepository({ ".env": "OPENAI_BASE_URL=http://127.0.0.1:9\n" }));
    writeFiles(".", { ".git/index": "damaged" });
    expect(loadEnvironment(undefined, {})).toEqual({});
  });
});

test.each([
  ["app/.env", {}],
  ["app/keys.txt", { env_var_path: "keys.txt" }],
])("the key in %s stays out of the sandbox", async (path, config) => {
  const repo = writeFiles(createRepository({}), { [path]: `OPENAI_API_KEY=${KEY}\n` });
  changeDirectory(join(repo, "app"));
  const { outputs } = await runScript({}, [callBash(`cat ${path}`), SUBMIT], { repo, config, env: undefined });
  expect(outputs[0]).toBe("OPENAI_API_KEY=masked-by-tsugi");
});

test.each(["anything", "lm-studio"])(
  "the placeholder key %s is not redacted from files or the patch",
  async (placeholder) => {
    const script = [callBash("cat a; echo 2 >>a"), SUBMIT];
    const { outputs, files, textPatch } = await runScript({ a: `${placeholder}\n` }, script, {
      env: { OPENAI_API_KEY: placeholder },
    });
    expect(outputs[0]).toContain(placeholder);
    expect(JSON.parse(readFileSync(files.prediction, "utf8")).model_patch).toBe(textPatch);
  },
);

test("a token that is passed to the sandbox stays out of the log and the prompt", async () => {
  vi.stubEnv("NPM_TOKEN", KEY);
  vi.stubEnv("NPM_MIRROR", "mirror-0123456789");
  const config = { agent: { tools: { propagate_env_variables: ["NPM_TOKEN", "NPM_MIRROR"] } } };
  const { outputs } = await runScript({}, [callBash("printenv NPM_TOKEN NPM_MIRROR"), SUBMIT], { config });
  expect(outputs[0]).toBe("[redacted]\nmirror-0123456789");
});

test("a proxy's password is removed from the sandbox after setup", async () => {
  vi.stubEnv("https_proxy", "http://me:hunter-22@127.0.0.1:9");
  const search = callBash('grep -rl "hunter-[2]2" "$(dirname "$(type -P submit)")/.." -D skip | wc -l');
  const { outputs } = await runScript({}, [search, SUBMIT], { setup: "true", network: true });
  expect(outputs[0]).toMatch(/^\s*0$/);
});

test("a stored configuration contains no API key from a header or a URL", async () => {
  const extra_headers = { "api-key": KEY, "Helicone-Auth": `Bearer ${KEY}`, "anthropic-beta": "some-feature" };
  const config = await buildConfig({
    repo: `https://me:${KEY}@forge.invalid/a/b`,
    config: { agent: { model: { completion_kwargs: { extra_headers } } } },
  });
  const stored = JSON.stringify(omitSecrets(config));
  expect(stored).not.toContain(KEY);
  expect(stored).toContain("some-feature");
});

test("stored settings keep a list of key variables, and no part of a password", () => {
  const model = { api_key: "$FIRST:::$SECOND", api_base: "https://me:p@ssword@example.com/v1" };
  expect(omitSecrets({ agent: { model } }).agent.model).toEqual({ ...model, api_base: "https://example.com/v1" });
});
