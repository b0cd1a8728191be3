import { existsSync, readFileSync, rmSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { listAgents } from "../../src/config/attempts.ts";
import { parseDottedFlag } from "../../src/config/dotted.ts";
import { buildConfig } from "../../src/index.ts";
import { createBundle, createCommand, createSweConfig, listStockBundles } from "../bundles/helpers.js";
import { callBash, callTool, runCli, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory, git, writeFiles } from "../support/repositories.js";

const loadLayers = (...config) => buildConfig({ config, onWarning() {} });
const loadToolSettings = async (...config) => (await loadLayers(...config)).agent.tools;

describe("a configuration", () => {
  test("is detected as SWE-agent's when it has a submit bundle, or stock bundles and both prompts", async () => {
    const withBundles = (bundles) => ({ agent: { tools: { bundles } } });
    const [submitBundle, otherBundle] = [
      createBundle({ tools: { submit: createCommand() } }),
      createBundle({ tools: { other: createCommand() } }),
    ];
    const configs = [
      withBundles(listStockBundles("submit")),
      withBundles([submitBundle]),
      createSweConfig(listStockBundles("search")),
      createSweConfig([otherBundle]),
      withBundles(listStockBundles("search")),
    ];
    const hasBuiltInTools = await Promise.all(
      configs.map(async (config) => (await loadToolSettings(config)).commands === "compact"),
    );
    expect(hasBuiltInTools).toEqual([false, false, false, true, true]);
  });

  test("gets SWE-agent's defaults below every layer, and is unchanged by a second translation", async () => {
    const config = await loadLayers(
      { agent: { tools: { execution_timeout: 7 } } },
      createSweConfig(listStockBundles("submit")),
    );
    expect(config.agent).toMatchObject({
      model: { per_instance_call_limit: 0, temperature: 0 },
      tools: { execution_timeout: 7, assists: { exit_codes: false } },
      history_processors: [],
    });
    expect(await loadLayers(config)).toEqual(config);
  });

  test("has its keys renamed, and unsupported keys listed in one warning", async () => {
    const onWarning = vi.fn();
    const { env, agent } = await buildConfig({
      onWarning,
      config: {
        progress_bar: true,
        instances: { deployment: { type: "docker", container_runtime: "podman", python_standalone_dir: null } },
        agent: {
          model: { name: "human_thought" },
          tools: { reset_commands: [], parse_function: { error_message: "No." } },
        },
      },
    });
    expect([env.deployment.type, agent.model.name, agent.tools.format_error_template]).toEqual([
      "podman",
      "human",
      "No.",
    ]);
    expect(onWarning.mock.calls).toEqual([
      [expect.stringContaining("agent.tools.reset_commands, progress_bar, env.deployment.python_standalone_dir.")],
    ]);
  });

  test("of a retry agent has each of its agents translated, even when they share an anchor", async () => {
    const text = `agent:
  type: retry
  agent_configs:
    - &one {tools: {bundles: [{path: tools/submit}], submit_command: done}}
    - *one
  retry_loop: {type: chooser, max_attempts: 2}`;
    const agents = listAgents(await loadLayers(`${writeFiles(createTemporaryDirectory(), { "c.yaml": text })}/c.yaml`));
    expect(agents.map(({ tools }) => [tools.commands, tools.bundles[0].path])).toEqual(
      Array(2).fill([[], "stock:submit"]),
    );
  });

  test("resolves paths in ancestor directories or SWE_AGENT_CONFIG_ROOT, and keeps a modified stock bundle", async () => {
    const files = { "tools/search/config.yaml": "tools: {}", "demos/d.yaml": "" };
    const text = "agent: {tools: {bundles: [{path: tools/search}]}, templates: {demonstrations: [demos/d.yaml]}}";
    const [checkout, root] = [{ ...files, "config/a/b.yaml": text }, files].map((contents) =>
      writeFiles(createTemporaryDirectory(), contents),
    );
    const loadPaths = async () => {
      const { tools, templates } = (await loadLayers(`${checkout}/config/a/b.yaml`)).agent;
      return [tools.bundles[0].path, templates.demonstrations[0]];
    };
    expect(await loadPaths()).toEqual([`${checkout}/tools/search`, `${checkout}/demos/d.yaml`]);
    vi.stubEnv("SWE_AGENT_CONFIG_ROOT", root);
    expect(await loadPaths().finally(vi.unstubAllEnvs)).toEqual([`${root}/tools/search`, `${root}/demos/d.yaml`]);
  });

  test.each([
    [() => listStockBundles("windwoed"), "There is no bundle at tools/windwoed"],
    [() => [createBundle({ tools: { a: { arguments: [] } } })], "tools.a.docstring"],
    [() => [createBundle({ tools: { "a b": createCommand() } })], "tools.a b"],
    [() => [{ folder: "x" }], 'unknown key "folder"'],
  ])("with an invalid bundle is refused (%#)", async (bundles, message) => {
    await expect(loadLayers(createSweConfig(bundles()))).rejects.toThrow(message);
  });

  test("with a base_commit starts at that commit without changing the checkout", async () => {
    const repo = createRepository({ a: "old\n" });
    const base_commit = git(repo, "rev-parse", "HEAD");
    git(writeFiles(repo, { a: "new\n" }), "commit", "-qam", "Later");
    const { outputs, patch } = await runScript({}, [callBash("cat a"), SUBMIT], {
      repo,
      config: { env: { repo: { base_commit } } },
    });
    expect([outputs[0], patch.length, readFileSync(`${repo}/a`, "utf8")]).toEqual(["old", 0, "new\n"]);
  });
});

describe("a dotted flag", () => {
  test.each([
    ["problem_statement.text", ['{"a": 1}'], '{"a": 1}'],
    ["agent.model.temperature", ["1", ".5"], 0.5],
    ["agent.model.top_p", ["null"], null],
    ["instances.shuffle", ["True"], true],
    ["env.deployment.docker_args", ["--a,--b", '["--c"]'], ["--a", "--b", "--c"]],
    ["env.post_startup_commands", ["echo a,b"], ["echo a,b"]],
    ["agent.model.completion_kwargs.seed", ["3"], 3],
    ["agent.tools.parse_function", ['{"type": "json"}'], { type: "json" }],
    ["env.repo.base_commit", ["12345e6"], "12345e6"],
    ["agent.tools.env_variables.VERSION", ["3.0"], "3.0"],
    ["agent.tools.env_variables.DEBUG", ["True"], "True"],
    ["agent.tools.filter.block_unless_regex.sleep", ["10"], "10"],
    ["agent.tools.withheld.undo", ["yes"], true],
    ["env.deployment.modal_sandbox_kwargs.region", ['["a", "b"]'], ["a", "b"]],
    ["agent.model.stop", ["{}", "null", "12"], ["{}", "null", "12"]],
  ])("--%s %j has its key's type", (key, values, expected) => {
    expect(key.split(".").reduce((layer, name) => layer[name], parseDottedFlag(key, values))).toEqual(expected);
  });

  test("overrides config files, which override environment variables", async () => {
    const cwd = writeFiles(createTemporaryDirectory(), { "c.yaml": "agent: {name: file, max_requeries: 5}" });
    const env = { SWE_AGENT_AGENT: '{"name": "variable", "max_requeries": 4, "compaction": false}' };
    const { stdout } = await runCli(["run", "--agent.name=flag", "--config", "c.yaml", "--print_config", "--json"], {
      cwd,
      env,
    });
    expect(JSON.parse(stdout).agent).toMatchObject({ name: "flag", max_requeries: 5, compaction: false });
  });

  test("that is misspelt is a usage error", async () => {
    const { code, stderr } = await runCli(["run", "--agent.model.nmae", "x", "--print_config"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("Did you mean name?")]);
  });
});

describe("SWE-agent's command lines", () => {
  async function setUp() {
    const model = await serveScript([
      callTool("str_replace_editor", { command: "create", path: "b", file_text: "b\n" }),
      SUBMIT,
    ]);
    const cwd = writeFiles(createTemporaryDirectory(), {
      "mine.yaml": JSON.stringify(createSweConfig(listStockBundles("edit_anthropic", "submit"))),
    });
    const flags = [
      "--config",
      "mine.yaml",
      "--agent.model.name=openai/scripted",
      "--agent.model.api_base",
      model.url,
      "--env.deployment.type",
      TEST_SANDBOX_TYPE,
    ];
    return {
      cwd,
      flags,
      repo: createRepository({ a: "" }),
      runCommand: (...args) => runCli(args, { cwd, env: { USER: "me" } }),
    };
  }

  test("run writes to its layout, and the other commands read from there", async () => {
    const { cwd, flags, repo, runCommand } = await setUp();
    await runCommand(
      "r",
      ...flags,
      "--env.repo.path",
      repo,
      "--problem_statement.text=Add b",
      "--problem_statement.id",
      "7",
    );
    const name = "no_config__openai--scripted__t-0.00__p-1.00__c-3.00___7";
    const stem = `${cwd}/trajectories/me/${name}/7/7`;
    const prediction = JSON.parse(readFileSync(`${stem}.pred`, "utf8"));
    expect(prediction.model_patch).toContain("+b");

    rmSync(`${stem}.pred`);
    await runCommand("extract-pred", `${stem}.traj`);
    expect(JSON.parse(readFileSync(`${stem}.pred`, "utf8"))).toEqual(prediction);
    expect((await runCommand("qs")).stdout).toBe(
      `1 run, with 2.0 steps on average\n\n## \`submitted\`: 1\n\ntrajectories/me/${name}/7\n`,
    );

    expect((await runCommand("traj-to-demo", `${stem}.traj`)).stdout).toBe("Wrote demos/7/7.demo.yaml\n");
    expect((await runCommand("traj-to-demo", `${stem}.traj`)).stderr).toContain("--overwrite");
    for (const path of [`${stem}.traj`, `${stem}.jsonl`, "demos/7/7.demo.yaml"]) {
      const { stdout } = await runCommand(
        "run-replay",
        "--traj_path",
        path,
        "--repo",
        repo,
        "--sandbox",
        TEST_SANDBOX_TYPE,
        "--output_dir=again",
        "--json",
      );
      const { instance_id: id } = JSON.parse(stdout);
      expect(readFileSync(`${cwd}/again/${id}/${id}.patch`, "utf8")).toBe(prediction.model_patch);
    }
  });

  test("run-batch writes to its layout", async () => {
    const { cwd, flags, repo, runCommand } = await setUp();
    writeFiles(cwd, {
      "tasks.json": JSON.stringify([{ instance_id: "one", problem_statement: "Add b", repo_path: repo }]),
    });
    const batchFlags = [
      "--instances.type=file",
      "--instances.path",
      "tasks.json",
      "--instances.slice",
      ":1",
      "--num_workers",
      "2",
      "--suffix",
      "x",
    ];
    expect(await runCommand("b", ...flags, ...batchFlags)).toMatchObject({ code: 0, stderr: "" });
    const directory = `${cwd}/trajectories/me/mine__openai--scripted__t-0.00__p-1.00__c-3.00___tasks__x`;
    const files = ["preds.json", "run_batch_exit_statuses.yaml", "one/one.traj"];
    expect(files.filter((file) => existsSync(`${directory}/${file}`))).toEqual(files);
  });

  test.each(["extract-pred", "traj-to-demo"])("%s rejects a file that is not a trajectory", async (name) => {
    const cwd = writeFiles(createTemporaryDirectory(), { "a.traj": "{}" });
    expect(await runCli([name, "a.traj"], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("a.traj is not valid"),
    });
  });
});
