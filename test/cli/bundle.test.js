// These tests run the bundled CLI, repoFlags a lazily loaded chunk can fail even though its source works.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { anthropic, chat, gemini, responses, startMockApi } from "../model/apis.js";
import { sendJson, startServer } from "../model/helpers.js";
import { runCli } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";

async function runOneStep(flags, env) {
  const repoFlags = ["--repo", createRepository({ "a.txt": "1\n" }), "--sandbox", TEST_SANDBOX_TYPE];
  const commonFlags = [
    "--output-dir",
    createTemporaryDirectory(),
    "--max-steps",
    "1",
    "--agent.model.api_key",
    "dummy",
    "--json",
  ];
  const { stdout, stderr } = await runCli(["run", "--issue", "Fix it.", ...repoFlags, ...commonFlags, ...flags], {
    env,
  });
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout);
}

test.each([anthropic, responses, gemini, chat])("the CLI calls $name and prices its reply", async (api) => {
  const { url } = await startMockApi(api);
  const { exit_status, usage, cost } = await runOneStep(["--model", api.name, "--api-base", url]);
  expect([exit_status, usage.input, usage.output]).toEqual(["exit_cost", 1000, 50]);
  expect(cost).toBeGreaterThan(0);
});

test("the CLI uses a proxy and renders Jinja", async () => {
  const choices = [{ message: { content: "Done." }, finish_reason: "stop" }];
  const proxy = await startServer((_, response) => sendJson(response, 200, { choices }));
  const template = ["--agent.templates.instance_template", "Task: {{ problem_statement | upper }}"];
  const env = { http_proxy: proxy.url, no_proxy: "", NO_PROXY: "" };
  await runOneStep(["--model", "openai/scripted", "--api-base", "http://model.test", ...template], env);
  expect(proxy.requests[0].url).toBe("http://model.test/chat/completions");
  expect(proxy.requests[0].text).toContain("Task: FIX IT.");
});

test("the CLI starts with corrupt cache files or an unusable cache directory", async () => {
  const cacheHome = createTemporaryDirectory();
  const printConfig = (XDG_CACHE_HOME) => runCli(["run", "--print_config"], { env: { XDG_CACHE_HOME } });
  const expected = await printConfig(cacheHome);
  expect(expected.code).toBe(0);
  for (const name of readdirSync(cacheHome, { recursive: true })) {
    const path = join(cacheHome, name);
    if (statSync(path).isFile())
      writeFileSync(
        path,
        readFileSync(path).map((byte, index) => (index > 200 ? ~byte : byte)),
      );
  }
  expect(await printConfig(cacheHome)).toEqual(expected);
  expect(await printConfig("/dev/null")).toEqual(expected);
});
