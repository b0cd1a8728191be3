import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parseHistory } from "../../src/agent/demonstration.ts";
import { parseTextActions } from "../../src/agent/parsers/action.ts";
import { PARSERS } from "../../src/agent/parsers/index.ts";
import { findStockByContent, STOCK_NAMES } from "../../src/bundles/stock.ts";
import { readRun } from "../../src/inspector/read.ts";
import { createOfflineReply } from "../../src/model/offline.ts";
import { createBuiltInTools } from "../../src/tools/catalogue.ts";
import { toolSettingsSchema } from "../../src/tools/settings.ts";
import { createSweConfig, createTextReply, listStockBundles, TEXT_PROTOCOL } from "../bundles/helpers.js";
import { callBash, callTool, runCli, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { BARE_IMAGE, startDocker } from "../support/engines.js";
import { createTemporaryDirectory } from "../support/repositories.js";
import { getDataPath } from "./data.js";

/** A checkout of github.com/SWE-agent/SWE-agent. */
const checkout = process.env.TSUGI_TEST_SWE_AGENT;

test.each([
  ["marshmallow-function-calling", "function_calling"],
  ["marshmallow-thought-action", "thought_action"],
  ["marshmallow-xml", "xml_thought_action"],
  ["pydicom-gpt4", "thought_action"],
])("the replies in %s parse to its recorded actions", (name, protocol) => {
  const path = join(createTemporaryDirectory(), `${name}.traj`);
  execFileSync("tar", ["-xzf", getDataPath("trajectories/swe-agent-samples.tar.gz"), "-C", join(path, "..")]);
  const document = JSON.parse(readFileSync(path, "utf8"));
  const commands = ["open", "find_file", "create", "edit", "submit"];
  const tools = createBuiltInTools(toolSettingsSchema.parse({ commands, assists: { create_content: false } }));
  // In the text format, an edit's last line always ends with a newline.
  const normalizeAction = ({ tool, args }) => [
    tool.name,
    { ...args, replacement_text: args.replacement_text?.trimEnd() },
  ];

  const replies = parseHistory(document, path).filter(({ role, isDemo }) => role === "assistant" && !isDemo);
  const parsed = replies.map(({ text, calls }) =>
    PARSERS[protocol](createOfflineReply([{ type: "text", text }, ...calls]), tools),
  );
  const recorded = document.trajectory.map(({ action }) => parseTextActions(action, tools).map(normalizeAction));
  expect(parsed.map(({ actions }) => actions.map(normalizeAction))).toEqual(recorded);
  expect(readRun(path).entries.filter(({ kind }) => kind === "step")).toHaveLength(recorded.length);
});

describe.runIf(checkout)("SWE-agent's checkout, named by TSUGI_TEST_SWE_AGENT", () => {
  const configs = checkout ? readdirSync(`${checkout}/config`, { recursive: true }) : [];

  test.each(configs.filter((file) => file.endsWith(".yaml")))(
    "%s loads, and its printed config round-trips",
    async (file) => {
      const printed = await runCli(["run", "--config", `${checkout}/config/${file}`, "--print_config"]);
      expect(printed.code).toBe(0);
      const copy = join(createTemporaryDirectory(), "printed.yaml");
      writeFileSync(copy, printed.stdout);
      expect(await runCli(["run", "--config", copy, "--print_config"])).toEqual({ ...printed, stderr: "" });
    },
  );

  test("its retry agent makes attempts with its own tools, and its chooser picks one", async () => {
    const chooser = await serveScript([{ text: "I pick\n1" }]);
    const model = { name: "openai/scripted", api_base: chooser.url };
    const config = [
      `${checkout}/config/benchmarks/250212_sweagent_heavy_sbl.yaml`,
      { agent: { retry_loop: { max_attempts: 2, chooser: { model } } } },
    ];
    const callCreate = (index) =>
      callTool("str_replace_editor", { command: "create", path: "b", file_text: `try ${index}\n` });
    const script = ({ messages }, index) => (messages.some(({ role }) => role === "tool") ? SUBMIT : callCreate(index));
    const { status, patch } = await runScript({ a: "" }, script, {
      config,
      env: { CLAUDE_API_KEY_ROTATION: "not-a-real-key" },
    });
    const [, second] = JSON.stringify(chooser.requests[0].body).match(/\+try \d+/g);
    expect([status, String(patch).includes(second)]).toEqual(["submitted", true]);
  });

  test("its bundles are recognised", () => {
    const bundleNames = readdirSync(`${checkout}/tools`).filter((name) => STOCK_NAMES.includes(name));
    expect(bundleNames.map((name) => findStockByContent(`${checkout}/tools/${name}`))).toEqual(bundleNames);
    expect(bundleNames).toContain("windowed");
  });

  function copyModifiedBundle(name) {
    const path = join(createTemporaryDirectory(), name);
    cpSync(`${checkout}/tools/${name}`, path, { recursive: true });
    appendFileSync(`${path}/config.yaml`, "\n# changed\n");
    return { path };
  }

  test("modified copies run as user bundles and show the same windows as the built-in tools", async () => {
    const files = { "a.txt": Array.from({ length: 500 }, (_, index) => `line ${index}\n`).join("") };
    const script = ["open a.txt 300", "scroll_down", "goto 7", "scroll_up", "goto 499", "submit"].map(createTextReply);
    const names = ["registry", "windowed", "submit"];
    const [copiedRun, builtInRun] = [
      await runScript(files, script, { config: createSweConfig(names.map(copyModifiedBundle), TEXT_PROTOCOL) }),
      await runScript(files, script, { config: createSweConfig(listStockBundles(...names), TEXT_PROTOCOL) }),
    ];
    const getWindows = ({ outputs }) => outputs.slice(0, -1).map((output) => output.trimEnd().split("\n").slice(1));
    expect(getWindows(copiedRun)).toEqual(getWindows(builtInRun));
    expect([copiedRun.steps[0].tool, copiedRun.status]).toEqual(["bash", "submitted"]);
  });

  test.each([
    ["windowed_edit_linting", "edit 2:2\nb = 3\nend_of_edit"],
    ["windowed_edit_replace", "edit 'b = 2' 'b = 3'"],
    ["windowed_edit_rewrite", "edit 'a = 1\nb = 3'"],
  ])("a modified %s edits through Tsugi's Python library", async (name, edit) => {
    const editor = copyModifiedBundle(name);
    // The original install.sh downloads flake8.
    writeFileSync(`${editor.path}/install.sh`, "");
    const config = createSweConfig([...listStockBundles("windowed", "submit"), editor], TEXT_PROTOCOL);
    const { patch } = await runScript(
      { "a.py": "a = 1\nb = 2\n" },
      ["open a.py", edit, "submit"].map(createTextReply),
      { config },
    );
    expect(String(patch)).toMatch(/ a = 1\n-b = 2\n\+b = 3\n$/);
  });

  describe("in an image with no Python", () => {
    let engine;
    beforeAll(async () => {
      engine = await startDocker();
      vi.stubEnv("DOCKER_HOST", engine.env.DOCKER_HOST);
    });
    afterAll(() => engine?.stop().finally(vi.unstubAllEnvs));

    const FILES = { "src/sum.sh": "echo $(($1 - $2))\n" };
    const CHECK = "type -P python python3; bash src/sum.sh 2 3";
    const callEditor = (command, extraArguments) =>
      callTool("str_replace_editor", { command, path: "src/sum.sh", ...extraArguments });
    const text = ["search_dir echo", "open src/sum.sh", "edit 1:1\necho $(($1 + $2))\nend_of_edit"];

    test.each([
      [
        "default.yaml",
        [
          callBash(CHECK),
          callEditor("view"),
          callEditor("str_replace", { old_str: "-", new_str: "+" }),
          callBash(CHECK),
          SUBMIT,
        ],
      ],
      ["sweagent_0_7/07.yaml", [CHECK, ...text, CHECK, "submit"].map(createTextReply)],
    ])("a scripted model fixes a bug under %s", async (file, script) => {
      const options = { config: `${checkout}/config/${file}`, sandbox: "docker", image: BARE_IMAGE };
      const { status, patch, steps, prompts } = await runScript(FILES, script, options);
      expect(steps.filter(({ action }) => action === CHECK).map(({ output }) => output)).toEqual(["-1\n", "5\n"]);
      expect([status, String(patch).endsWith("+echo $(($1 + $2))\n")]).toEqual(["submitted", true]);
      expect(JSON.stringify(prompts.at(-1).messages.at(-1))).not.toContain("{{");
    });
  });
});
