import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, runScript, SUBMIT } from "../support/cli.js";
import { createRepository, createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const CONFIG_YAML =
  "\ufeffenv:\r\n  deployment:\r\n    image: theirs\r\n\r\nchecks:\r\n  test_command: make test\r\n  lint_command: make lint\r\n";

async function readResolvedConfig(cwd, ...flags) {
  const { stdout } = await runCli(["run", "--print_config", "--json", ...flags], { cwd });
  const { env, checks } = JSON.parse(stdout);
  return [env.deployment.image, checks.test_command, checks.lint_command];
}

test(".tsugi.yaml is found from a subdirectory, and flags and --config override it", async () => {
  const repo = createRepository({
    ".tsugi.yaml": CONFIG_YAML,
    "src/a": "",
    "mine.yaml": "checks: {lint_command: mine}",
  });
  expect(await readResolvedConfig(join(repo, "src"))).toEqual(["theirs", "make test", "make lint"]);
  expect(await readResolvedConfig(repo, "--image", "mine", "--config", "mine.yaml")).toEqual([
    "mine",
    "make test",
    "mine",
  ]);
  expect(await readResolvedConfig(repo, "--no-repo-config")).toEqual([undefined, undefined, undefined]);
  expect(await readResolvedConfig(repo, "--repo", createRepository({}))).toEqual([undefined, undefined, undefined]);
});

test.each([
  ["env.deployment.type", "none"],
  ["env.deployment.network", true],
  ["env.deployment.docker_args", ["--privileged"]],
  ["env.repo", { path: "/" }],
  ["agent.model", { api_base: "http://127.0.0.1:9" }],
  ["agent.tools.propagate_env_variables", ["GITHUB_TOKEN"]],
  ["agent.templates", { demonstrations: ["../secret"] }],
  ["problem_statement", { path: "../secret" }],
  ["actions", { allow_workflow_changes: true }],
  ["actions", { allow_failing_checks: true }],
  ["output_dir", ".."],
  ["env_var_path", "theirs.env"],
  ["__proto__", { output_dir: ".." }],
])("a repository may not set %s", async (key, value) => {
  const settings = key.split(".").reduceRight((inner, name) => `{${name}: ${inner}}`, JSON.stringify(value));
  await expect(runScript({ ".tsugi.yaml": settings }, [SUBMIT])).rejects.toThrow(`may not set ${key}.`);
});

test("a symlinked .tsugi.yaml is rejected", async () => {
  const repo = createRepository({});
  symlinkSync(join(writeFiles(createTemporaryDirectory(), { key: "secret: [" }), "key"), join(repo, ".tsugi.yaml"));
  await expect(runScript({}, [SUBMIT], { repo })).rejects.toThrow(/must be a plain file\.$/);
});
