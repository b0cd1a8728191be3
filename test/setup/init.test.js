import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findProgram } from "../../src/sandbox/process.ts";
import { FILES, FIX_SCRIPT, startForgeProject, UNSET_CI_ENV } from "../forge/support.js";
import { callBash, runCli } from "../support/cli.js";
import { createRepository, createTemporaryDirectory, git, writeFiles } from "../support/repositories.js";

const readText = (root, path) => readFileSync(join(root, path), "utf8");

describe("init", () => {
  test("writes a config that the next run uses, and a workflow whose action is in the project's account", async () => {
    const forge = await startForgeProject("github", {
      ...FILES,
      "package.json": '{"scripts": {"test": "bash test.sh"}}',
    });
    const cwd = forge.clone();
    const { code, stdout } = await runCli(["init", "--setup", "echo 'yes: #1' > ~/ready"], { cwd, env: forge.env });
    expect([code, stdout]).toEqual([0, expect.stringContaining("test_command: npm run test")]);
    expect(readText(cwd, ".github/workflows/tsugi.yml")).toContain("uses: acme/tsugi@main");

    const run = await forge.tsugi(["run", "--issue", "#7"], [callBash("rev ~/ready"), ...FIX_SCRIPT], { cwd });
    expect(run.prompts[1]).toContain("1# :sey");
    expect(run.stdout).toContain("npm run test passes, and failed before");
  });

  test("overwrites existing files only with --force", async () => {
    const cwd = createRepository({ ".tsugi.yaml": "# mine\n", "go.mod": "" });
    expect((await runCli(["init"], { cwd })).stdout).toMatch(/^Kept \.tsugi\.yaml.*\nWrote \.github/);
    expect(readText(cwd, ".tsugi.yaml")).toBe("# mine\n");
    await runCli(["init", "--force", "--image", "golang:1.25", "--action", "us/tools@v1"], { cwd });
    expect(readText(cwd, ".tsugi.yaml")).toMatch(/image: golang:1.25.*go mod download.*go test/s);
    expect(readText(cwd, ".github/workflows/tsugi.yml")).toContain("uses: us/tools@v1");
  });

  test("writes a job for a GitLab project, and a valid config for an unknown project type", async () => {
    const cwd = createRepository({});
    git(cwd, "remote", "add", "origin", "git@gitlab.com:acme/widgets.git");
    expect((await runCli(["init"], { cwd })).stdout).toContain("Set checks.test_command");
    expect(readText(cwd, ".gitlab/ci/tsugi.yml")).toContain("tsugi ci");
    expect((await runCli(["run", "--print_config"], { cwd })).code).toBe(0);
  });
});

describe("doctor", () => {
  const listStatuses = ({ stdout }) => JSON.parse(stdout).map(({ subject, status }) => `${subject}: ${status}`);

  test("lists every missing prerequisite with its fix", async () => {
    const bin = createTemporaryDirectory();
    symlinkSync(findProgram("rm"), join(bin, "rm"));
    const { code, stdout } = await runCli(["doctor"], {
      cwd: createTemporaryDirectory(),
      env: { ...UNSET_CI_ENV, PATH: bin },
    });
    expect(code).toBe(2);
    for (const fix of ["apt-get install git", "--repo DIR", "ANTHROPIC_API_KEY", "4 problems to fix"])
      expect(stdout).toContain(fix);
    expect(stdout).toMatch(/missing +sandbox +No sandbox could start/);
  });

  test("verifies the set-up, the checks and the token, without calling the model or pushing", async () => {
    const settings = {
      env: { post_startup_commands: ["echo true > lint.sh"] },
      checks: { lint_command: "bash lint.sh", test_command: "bash test.sh" },
    };
    const forge = await startForgeProject("gitlab", {
      ...FILES,
      ".tsugi.yaml": JSON.stringify(settings),
      ".gitlab/ci/tsugi.yml": "",
    });
    const run = await forge.tsugi(["doctor", "--json"], FIX_SCRIPT, { cwd: forge.clone() });
    expect(listStatuses(run).filter((line) => !line.endsWith("ok"))).toEqual(["tests: optional"]);
    expect(listStatuses(run)).toEqual(
      expect.arrayContaining(["set-up: ok", "lint: ok", "pull requests: ok", "workflow: ok"]),
    );
    expect([run.code, run.prompts, forge.branches()]).toEqual([0, [], ["trunk"]]);
  });

  test("still checks push access after the test command fails to start", async () => {
    const forge = await startForgeProject("github");
    forge.tokenCanPush = false;
    const cwd = writeFiles(forge.clone(), { ".tsugi.yaml": "checks: {test_command: no-such-runner}" });
    const { code, stdout } = await forge.tsugi(["doctor"], FIX_SCRIPT, { cwd });
    expect([code, stdout]).toEqual([
      2,
      expect.stringMatching(/missing +tests .*Does it need --setup.*needs write access.*tsugi init/s),
    ]);
  });
});
