import { execFile, spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { findProgram } from "../../src/sandbox/process.ts";
import { getPackagePath } from "../../src/util/package.ts";
import { FIX_SCRIPT, startForgeProject, UNSET_CI_ENV } from "../forge/support.js";
import { serveScript } from "../support/cli.js";
import { hasBubblewrap } from "../support/host.js";
import { createRepository, writeFiles } from "../support/repositories.js";

const action = parse(readFileSync(getPackagePath("action.yml"), "utf8"));
const workflow = readFileSync(getPackagePath("examples/ci/github-workflow.yml"), "utf8");
const scripts = action.runs.steps.flatMap(({ run }) => run ?? []);

test("no expression is interpolated into a script, and every input is used", () => {
  expect(scripts.join()).not.toContain("${{");
  const usedInputs = JSON.stringify(action.runs).match(/(?<=inputs\.)[\w-]+/g);
  expect(usedInputs.sort()).toEqual(Object.keys(action.inputs).sort());
});

test.runIf(findProgram("shellcheck"))("the action's scripts pass shellcheck", () => {
  for (const input of scripts) {
    expect(spawnSync("shellcheck", ["--shell=bash", "-"], { input, encoding: "utf8" })).toMatchObject({
      stdout: "",
      status: 0,
    });
  }
});

test.runIf(findProgram("actionlint"))("the example workflow passes actionlint, against the action's own inputs", () => {
  function runActionlint(text) {
    const cwd = createRepository({ ".github/workflows/tsugi.yml": text.replace("YOUR_ORG/tsugi@main", "./") });
    cpSync(getPackagePath("action.yml"), join(cwd, "action.yml"));
    return spawnSync("actionlint", ["-oneline"], { cwd, encoding: "utf8" });
  }
  expect(runActionlint(workflow)).toMatchObject({ stdout: "", status: 0 });
  expect(runActionlint(workflow.replace("max-steps", "max-stops")).stdout).toContain(
    'input "max-stops" is not defined',
  );
});

test.runIf(hasBubblewrap)(
  "the action's steps open a pull request for a label event and output the cache key",
  async () => {
    const [forge, model] = [await startForgeProject("github"), await serveScript(FIX_SCRIPT)];
    const event = {
      action: "labeled",
      label: { name: "agent-fix" },
      issue: { number: 7 },
      repository: { full_name: forge.path },
      sender: { login: "maintainer", id: 1 },
    };
    const runnerTemp = writeFiles(forge.directory(), { event: JSON.stringify(event) });
    const inputs = {
      model: "openai/scripted",
      "api-base": model.url,
      "max-steps": "5",
      "cost-limit": "0.50",
      setup: `echo "it's $((6 * 7))" > ~/ready`,
      "test-command": "cat ~/ready\nbash test.sh",
      token: forge.env.GITHUB_TOKEN,
    };
    const expandExpression = (text) =>
      text.replace(/\$\{\{ (\w+)\.(\S+) \}\}/, (_, context, name) =>
        context === "runner" ? runnerTemp : (inputs[name] ?? action.inputs[name].default ?? ""),
      );
    const runnerEnv = {
      GITHUB_SERVER_URL: forge.url,
      GITHUB_EVENT_NAME: "issues",
      GITHUB_EVENT_PATH: join(runnerTemp, "event"),
      GITHUB_OUTPUT: join(runnerTemp, "output"),
      GITHUB_ACTION_PATH: getPackagePath(),
      GITHUB_REPOSITORY: forge.path,
      GITHUB_RUN_ID: "9",
      RUNNER_TEMP: runnerTemp,
    };
    for (const { run, env = {} } of action.runs.steps.filter(({ id }) => id === "run" || id === "cache")) {
      const stepEnv = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, expandExpression(value)]));
      await promisify(execFile)("bash", ["-eo", "pipefail", "-c", run], {
        cwd: runnerTemp,
        env: { ...process.env, ...UNSET_CI_ENV, ...runnerEnv, ...stepEnv },
      });
    }

    expect(readFileSync(runnerEnv.GITHUB_OUTPUT, "utf8")).toMatch(
      /^outcome=opened\npull-request=\S+\nkey=tsugi-\S*\w{32}\n$/,
    );
    expect(forge.pulls[0].body).toMatch(/passes, and failed before.*it's 42.*actions\/runs\/9\)/s);
    const artifact = expandExpression(
      action.runs.steps.find(({ uses }) => uses?.includes("upload-artifact")).with.path,
    );
    expect(existsSync(join(artifact, "acme__widgets-i7/acme__widgets-i7.traj"))).toBe(true);
  },
);
