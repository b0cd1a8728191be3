import { expect, test } from "vitest";
import { callTool, runCli, SUBMIT, serveScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";

// Bundling can break a parser that works from source, and the guard would then let every edit through.
test("each parser refuses invalid syntax in the bundled CLI", async () => {
  const names = ["a.py", "a.ts", "a.go", "a.json", "a.yaml", "a.toml"];
  const model = await serveScript([
    ...names.map((filename) => callTool("create", { filename, content: "[ (\n" })),
    SUBMIT,
  ]);
  const pathFlags = ["--repo", createRepository({ "README.md": "" }), "--output-dir", createTemporaryDirectory()];
  await runCli(["run", "--issue", "Fix it.", "--sandbox", TEST_SANDBOX_TYPE, ...pathFlags, ...model.flags]);

  for (const [index, name] of names.entries()) {
    const observation = JSON.stringify(model.requests[index + 1].body.messages.at(-1).content);
    expect(observation, name).toContain(`it would add these errors.\\n${name}:`);
    expect(observation, name).not.toContain("not checked");
  }
});

test("run preloads Ruff for the --repo directory, not the working directory", async () => {
  const [pythonProject, otherProject] = [createRepository({ "setup.py": "" }), createRepository({ "README.md": "" })];
  const isRuffSpawned = async (cwd, ...flags) => {
    // The missing config file ends the run before the agent loop can preload Ruff.
    const args = ["run", "--issue", "Fix it.", "--config", "missing.yaml", ...flags];
    const { stderr } = await runCli(args, { cwd, env: { NODE_DEBUG: "child_process" } });
    return stderr.includes("ruff-wasm");
  };
  expect(await isRuffSpawned(pythonProject)).toBe(true);
  expect(await isRuffSpawned(pythonProject, "--repo", otherProject)).toBe(false);
  expect(await isRuffSpawned(otherProject, `--repo=${pythonProject}`)).toBe(true);
});
