import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { sendJson, startServer } from "./helpers.js";

const program = `
  import { createModel } from "../../src/model/index.ts";
  import { modelSettings } from "../../src/model/settings.ts";
  const settings = modelSettings.parse({ name: "openai/gpt-4o", api_base: "http://model.test", retry: { retries: 0 } });
  const request = { messages: [{ role: "user", text: "Hello." }], tools: [] };
  console.log(JSON.stringify(await createModel(settings, { env: {} }).complete(request, new AbortController().signal)));
`;

test("a split bundle loads the provider, the proxy agent and the price table on demand", async () => {
  const outdir = mkdtempSync(join(tmpdir(), "tsugi-bundle-"));
  onTestFinished(() => rmSync(outdir, { recursive: true }));
  await build({
    stdin: { contents: program, resolveDir: import.meta.dirname },
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
  });
  const choices = [{ message: { content: "Done." }, finish_reason: "stop" }];
  const usage = { prompt_tokens: 1000, completion_tokens: 100 };
  const proxy = await startServer((_, response) => sendJson(response, 200, { choices, usage }));
  const env = { HTTP_PROXY: proxy.url };
  const { stdout } = await promisify(execFile)(process.execPath, [join(outdir, "stdin.mjs")], { env });
  expect(JSON.parse(stdout)).toMatchObject({ parts: [{ text: "Done." }], cost: expect.closeTo(0.0035, 10) });
});
