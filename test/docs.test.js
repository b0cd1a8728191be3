import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { buildConfig } from "../src/index.ts";
import { parseYaml } from "../src/util/yaml.ts";
import { runCli, serveScript } from "./support/cli.js";
import { hasBubblewrap } from "./support/host.js";
import { createRepository, createTemporaryDirectory } from "./support/repositories.js";

const pages = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? join("docs", name) : []))];
const manual = pages.map((page) => readFileSync(page, "utf8")).join("\n");
const examples = Array.from(
  readFileSync("docs/library.md", "utf8").matchAll(/^```js\n(.*?)^```/gms),
  ([, code]) => code,
);

test.runIf(hasBubblewrap).each(examples.map((code, index) => [index + 1, code]))(
  "library example %i runs",
  async (_, code) => {
    const model = await serveScript(({ tools, messages }, index) => {
      if (!tools) return { text: "```\nsubmit\n```" };
      if (!tools.some((tool) => tool.function.name === "blame")) return { tool: "submit" };
      if (index === 0) return { tool: "blame", args: { path: "a", line: 1 } };
      return { tool: JSON.stringify(messages).includes("(test ") ? "submit" : "exit" };
    });
    const program = code
      .replace('"tsugi"', JSON.stringify(pathToFileURL("dist/index.js")))
      .replace(/await run\(\{/, `await run({ model: "openai/scripted", apiBase: "${model.url}",`);
    const options = {
      cwd: createRepository({ a: "1\n" }),
      env: { ...process.env, XDG_STATE_HOME: createTemporaryDirectory() },
    };
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], options);
    expect(stdout).toMatch(/^submitted\b/m);
  },
);

test("every link between pages resolves to a file", () => {
  const targets = pages.flatMap((page) =>
    Array.from(readFileSync(page, "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g), ([, link]) =>
      join(dirname(page), link),
    ),
  );
  expect(targets.length).toBeGreaterThan(0);
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});

test("every config file in the manual loads", async () => {
  const files = Array.from(manual.matchAll(/^```yaml\n(?!# bundle)(.*?)^```/gms), ([, text]) => parseYaml(text));
  expect(files.length).toBeGreaterThan(5);
  for (const config of files) await buildConfig({ config });
});

test("every flag in the manual's command lines exists", async () => {
  const flags = new Map();
  for (const [, command, rest] of manual.matchAll(/\btsugi ([a-z][a-z-]*)( [^`\n]*)/g))
    flags.set(command, [...(flags.get(command) ?? []), ...(rest.match(/(?<= )--[\w-]+(?= |$)/g) ?? [])]);
  expect(flags.get("run")).toContain("--issue");
  for (const [command, used] of flags) {
    const { stdout } = used.length > 0 ? await runCli([command, "--help"]) : { stdout: "" };
    expect(used.filter((flag) => !stdout.includes(` ${flag} `))).toEqual([]);
  }
});
