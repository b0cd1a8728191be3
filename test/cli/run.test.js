import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findProgram } from "../../src/sandbox/process.ts";
import { CLI, callBash, callTool, readResult, runCli, SUBMIT, serveScript } from "../support/cli.js";
import { hasBubblewrap, TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory, git, writeFiles } from "../support/repositories.js";
import { CHANGE, ID, ISSUE, setUpRun } from "./run-setup.js";

test("a run prints plain progress and a summary whose command applies the patch", async () => {
  const { args, repo, outputDirectory } = await setUpRun([callBash("printf '\\033[31mred'"), CHANGE, SUBMIT]);
  const { code, stdout, stderr } = await runCli(args);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(
    /\[step 2, .*\] ok: replace a.txt 1 2\n.*Status: +submitted\nChanges: +1 file changed, \+1 -1\n.*Cost: +unknown.*cache hit rate 0%/s,
  );
  expect(stdout).not.toContain("\x1b");
  expect(readdirSync(join(outputDirectory, ID)).sort()).toEqual([
    ".gitignore",
    ".lock",
    ...["base", "jsonl", "patch", "pred", "traj"].map((extension) => `${ID}.${extension}`),
  ]);
  expect(JSON.parse(readResult(outputDirectory, ID, "jsonl").split("\n")[0])).toMatchObject({
    type: "run_started",
    format: 1,
  });
  expect(git(repo, "status", "--porcelain")).toBe("");
  execFileSync("bash", ["-c", /To apply: (.*)/.exec(stdout)[1]]);
  expect(readFileSync(join(repo, "a.txt"), "utf8")).toBe("2\n");
});

test("the repository is the current one, output inside it leaves it clean, and --apply changes it", async () => {
  const { repo, model } = await setUpRun([CHANGE, SUBMIT]);
  const cwd = join(writeFiles(repo, { "sub/.keep": "" }), "sub");
  const flags = ["--sandbox", TEST_SANDBOX_TYPE, "--output-dir", "out", "--apply", "--json"];
  const { code, stdout } = await runCli(["run", ...ISSUE, ...model.flags, ...flags], { cwd });
  expect([code, JSON.parse(stdout)]).toEqual([
    0,
    expect.objectContaining({ exit_status: "submitted", applied: true, left_out: [] }),
  ]);
  expect(git(repo, "status", "--porcelain", "-uall")).toBe(" M a.txt\n?? sub/.keep");
});

test("a run that reaches a limit exits with 1 and is not applied", async () => {
  const { args, repo } = await setUpRun([CHANGE, callBash("true")]);
  const { code, stdout } = await runCli([...args, "--max-steps", "2", "--apply"]);
  expect([code, git(repo, "status", "--porcelain")]).toEqual([1, ""]);
  expect(stdout).toMatch(/submitted \(exit_cost\)\nReason: +The limit of 2 steps/);
});

test.each([
  ["breaks the tests", "grep -q 1 a.txt", 1],
  ["leaves them failing as before", "false", 0],
])("a submitted patch that %s sets the matching exit code", async (_, command, code) => {
  const { args } = await setUpRun([CHANGE, SUBMIT]);
  const result = await runCli([...args, "--test-command", command, "--checks.max_returns", "0", "--json"]);
  expect([result.code, JSON.parse(result.stdout).exit_status]).toEqual([code, "submitted"]);
});

test("a run that reaches a limit prints the resume command, and a human run is resumable", async () => {
  const { runFlags, outputDirectory } = await setUpRun([], join(createTemporaryDirectory(), "mes résultats"));
  const input = "replace a.txt 1 2\n";
  const { stdout } = await runCli(["run", ...ISSUE, "--model", "human", "--max_steps=1", ...runFlags], { input });
  expect(stdout).toContain(`To resume: tsugi run --resume '${join(outputDirectory, ID)}'  # with a higher --max-steps`);
  const resumed = await runCli(["run", "--resume", join(outputDirectory, ID), "--max-steps", "5"], {
    input: "submit\n",
  });
  expect([resumed.code, resumed.stdout]).toEqual([0, expect.not.stringContaining("To resume")]);
  expect(readResult(outputDirectory, ID, "patch")).toContain("+2");
});

test("a flag may be spelled with hyphens or underscores", async () => {
  const { stdout } = await runCli(["run", "--cost_limit", "7", "--print-config"]);
  expect(stdout).toContain("per_instance_cost_limit: 7\n");
});

test("running the same issue again keeps the earlier patch", async () => {
  const { args, outputDirectory } = await setUpRun([CHANGE, SUBMIT]);
  await runCli(args);
  await runCli(args);
  expect(readResult(outputDirectory, ID, "patch")).toBe("");
  expect(readFileSync(join(outputDirectory, ID, ".earlier/1", `${ID}.patch`), "utf8")).toContain("+2");
});

test("an issue file gives the same task with a BOM, CRLF and blank lines", async () => {
  const { model, runFlags, outputDirectory } = await setUpRun([SUBMIT]);
  const file = join(
    writeFiles(createTemporaryDirectory(), { "mön issue.md": "\ufeff\r\nFix it.\r\n\r\n" }),
    "mön issue.md",
  );
  expect((await runCli(["run", "--issue", file, ...model.flags, ...runFlags])).code).toBe(0);
  expect(readdirSync(outputDirectory)).toEqual([ID]);
});

test("a key comes from .env, and reaches neither the sandbox nor any file", async () => {
  const key = "sk-dummy-0123456789";
  const { args, repo, model, outputDirectory } = await setUpRun([
    callBash("env; cat .env /proc/[0-9]*/environ | grep -a KEY; true"),
    SUBMIT,
  ]);
  writeFiles(repo, { ".env": `\ufeffOPENAI_API_KEY="${key}"\r\n` });
  const { stdout } = await runCli(args, { cwd: repo, env: { OTHER_SECRET: "hush-hush" } });
  expect(model.requests[0].headers.authorization).toBe(`Bearer ${key}`);
  const allOutput = [
    stdout,
    JSON.stringify(model.requests[1].body),
    ...["jsonl", "traj"].map((extension) => readResult(outputDirectory, ID, extension)),
  ].join();
  expect(allOutput).not.toMatch(/sk-dummy|hush-hush|redacted/);
});

test("a committed .env cannot redirect the user's API key", async () => {
  const [repositoryServer, userServer] = [await serveScript([callTool("exit")]), await serveScript([callTool("exit")])];
  const repo = createRepository({ ".env": `OPENAI_BASE_URL=${repositoryServer.url}\n` });
  const flags = [
    "--model",
    "openai/scripted",
    "--sandbox",
    TEST_SANDBOX_TYPE,
    "--output-dir",
    createTemporaryDirectory(),
  ];
  await runCli(["run", ...ISSUE, ...flags], {
    cwd: repo,
    env: { OPENAI_API_BASE: userServer.url, OPENAI_API_KEY: "sk-dummy-0123456789" },
  });
  expect([repositoryServer.requests.length, userServer.requests.length]).toEqual([0, 1]);
});

test("the trajectory size is linear in the step count", async () => {
  const measureTrajectorySize = async (steps) => {
    const { args, outputDirectory } = await setUpRun([callBash("seq 300")]);
    await runCli([...args, "--max-steps", String(steps)]);
    return statSync(join(outputDirectory, ID, `${ID}.traj`)).size;
  };
  expect(await measureTrajectorySize(40)).toBeLessThan(2 * (await measureTrajectorySize(20)));
});

test("the human model reads commands from stdin", async () => {
  const { runFlags, outputDirectory } = await setUpRun([]);
  const input =
    "open a.txt\nedit 1:1\n2\n\nend_of_edit\nreplace a.txt 2 'two\nlines'\ncreate b.txt\nexit\nend_of_create\nsubmit\nsubmit\n";
  const { code, stdout } = await runCli(["run", ...ISSUE, "--model", "human", ...runFlags], { input });
  expect([code, stdout]).toEqual([0, expect.stringContaining("  1| 1\n")]);
  expect(readResult(outputDirectory, ID, "patch")).toMatch(/-1\n\+two\n\+lines\n\+\n.*b\.txt.*\n\+exit\n/s);
});

test.each(["jsonl", "traj"])("a run replays from its .%s in another checkout", async (extension) => {
  const appendByAbsolutePath = (body) => callBash(`echo more >>${body.messages.at(-1).content}/a.txt`);
  const { args, outputDirectory } = await setUpRun(
    (body, index) => [CHANGE, callBash("pwd"), appendByAbsolutePath(body), SUBMIT][index],
  );
  await runCli(args);
  const replaySetup = await setUpRun([]);
  const { code, stdout } = await runCli([
    "run-replay",
    "--traj_path",
    join(outputDirectory, ID, `${ID}.${extension}`),
    ...replaySetup.runFlags,
    "--json",
  ]);
  expect([code, JSON.parse(stdout).patch]).toEqual([0, readResult(outputDirectory, ID, "patch")]);
});

test("a replay skips a review whose setting the log lacks", async () => {
  const { args, outputDirectory } = await setUpRun([SUBMIT]);
  await runCli([...args, "--agent.tools.assists.review_empty_patch", "false"]);
  const log = readResult(outputDirectory, ID, "jsonl").replace(',"review_empty_patch":false', "");
  expect(log).not.toContain("review_empty_patch");
  const path = join(writeFiles(createTemporaryDirectory(), { "old.jsonl": log }), "old.jsonl");
  const { stdout } = await runCli(["run-replay", "--traj_path", path, ...(await setUpRun([])).runFlags, "--json"]);
  expect(JSON.parse(stdout).exit_status).toBe("submitted");
});

describe("bad usage exits with 2 and names the cause", () => {
  const writeConfig = (text) => [
    "--config",
    join(writeFiles(createTemporaryDirectory(), { "c.yaml": text }), "c.yaml"),
  ];
  test.each([
    [() => ["--max-step", "3"], /Did you mean --max-steps/],
    [() => ["--max-steps", "many"], /whole number/],
    [() => ["--sandbox", "dokcer"], /Did you mean docker/],
    [() => ["--config", "papre"], /Did you mean paper/],
    [
      () => writeConfig("agent:\n  model:\n    temprature: 1\n"),
      /agent.model: unknown key "temprature". Did you mean temperature/,
    ],
    [() => writeConfig("agent:\n  tools:\n    commands: [opne]\n"), /Did you mean open/],
    [() => writeConfig("agent: [\n"), /c.yaml is not valid YAML/],
    [() => ["--issue", "isue.md"], /no issue file isue.md/],
    [() => ["--config", "no/c.yaml"], /config file no.c.yaml: no such file or directory\n$/],
    [() => ["--issue", " "], /no issue to work on/],
    [() => ["--repo", "/no/such"], /not a directory/],
    [() => ["--setup", "echo broke; false"], /set-up command ended with 1.*broke/s],
    [() => ["--image", "x"], /cannot run an image/],
  ])("%#", async (flags, message) => {
    const { args, model } = await setUpRun([SUBMIT]);
    const { code, stderr } = await runCli([...args, ...flags()]);
    expect([code, stderr, model.requests]).toEqual([2, expect.stringMatching(message), []]);
  });

  test("no key but one in a committed .env", async () => {
    const cwd = createRepository({ ".env": "ANTHROPIC_API_KEY=sk-dummy-0123456789\nANTHROPIC_BASE_URL=none\n" });
    expect(await runCli(["run", ...ISSUE], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/ANTHROPIC_API_KEY.*committed to git is not read/),
    });
  });

  test.runIf(process.platform === "linux")("no sandbox backend and no TTY for confirmation", async () => {
    const { args, model } = await setUpRun([SUBMIT]);
    const PATH = createTemporaryDirectory();
    for (const name of ["git", "flock"]) symlinkSync(findProgram(name), join(PATH, name));
    const { code, stderr } = await runCli([...args, "--sandbox", "auto"], { env: { PATH } });
    expect([code, stderr, model.requests]).toEqual([2, expect.stringContaining("apt-get install bubblewrap"), []]);
  });
});

test("settings from a pipe apply in a repository with a .tsugi.yaml", () => {
  const cwd = createRepository({ ".tsugi.yaml": "checks: {test_command: make check}" });
  const line = `"$0" "$1" run --config <(echo 'agent: {max_requeries: 7}') --print_config --json`;
  expect(JSON.parse(execFileSync("bash", ["-c", line, process.execPath, CLI], { cwd }))).toMatchObject({
    agent: { max_requeries: 7 },
    checks: { test_command: "make check" },
  });
});

test("the printed configuration contains no API key and round-trips", async () => {
  const directory = writeFiles(createTemporaryDirectory(), {
    "c.yaml": "agent:\n  model:\n    api_key: sk-dummy-0123456789\n",
  });
  const first = await runCli(["run", "--config", "paper", "--config", "c.yaml", "--print_config"], { cwd: directory });
  expect(first.stdout).toMatch(/per_instance_call_limit: 50\n/);
  expect(first.stdout).not.toContain("sk-dummy");
  writeFiles(directory, { "again.yaml": first.stdout });
  expect(await runCli(["run", "--config", "again.yaml", "--print_config"], { cwd: directory })).toEqual(first);
});

test.runIf(hasBubblewrap).each(["overlays", "copies"])(
  "bubblewrap with %s exposes toolchains and dependencies, and no other host files",
  async (mode) => {
    const home = writeFiles(createTemporaryDirectory(), {
      ".ssh/id": "secret",
      ".cargo/credentials.toml": "secret",
      "tool/lib/words": "toolchain\n",
    });
    const scripts = { "tool/bin/hello": `#!/bin/sh\ncat ${home}/tool/lib/words\n` };
    // Simulates a bubblewrap version without overlay support.
    const bwrapPath = execFileSync("bash", ["-c", "type -P bwrap"]).toString().trim();
    if (mode === "copies")
      scripts["tool/bin/bwrap"] = `#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec ${bwrapPath} "$@"\n`;
    execFileSync("chmod", ["-R", "+x", join(writeFiles(home, scripts), "tool/bin")]);
    const repo = createRepository(
      { ".gitignore": "node_modules\n", "node_modules/dep": "dependency\n" },
      join(home, "work/repo"),
    );
    mkdirSync(join(repo, "links"));
    symlinkSync(join(home, ".ssh/id"), join(repo, "links/key"));

    const model = await serveScript(({ messages }) => (messages.length > 2 ? SUBMIT : callBash(probe)));
    const probe = `pwd; hello; cat node_modules/dep; cat ~/.ssh/id ~/.cargo/* links/key 2>/dev/null; touch ~/made ~/tool/bin/made 2>/dev/null
    (echo >/dev/tcp/127.0.0.1/${new URL(model.url).port}) 2>/dev/null && echo online; find /run /var /tmp -type s`;
    const env = { HOME: home, PATH: `${home}/tool/bin:${process.env.PATH}` };
    await runCli(["run", ...ISSUE, ...model.flags, "--repo", repo, "--output-dir", createTemporaryDirectory()], {
      env,
    });
    expect(model.requests[1].body.messages.at(-1).content).toBe(`${repo}\ntoolchain\ndependency`);
    expect([existsSync(join(home, "made")), existsSync(join(home, "tool/bin/made"))]).toEqual([false, false]);
  },
);

test.runIf(hasBubblewrap)("the network is enabled during setup, then disabled unless --network is passed", async () => {
  const { args, model } = await setUpRun(({ messages }) =>
    messages.length > 2 ? callTool("exit") : callBash(`echo $BEFORE $(${probe})`),
  );
  const probe = `(: >/dev/tcp/127.0.0.1/${new URL(model.url).port}) 2>/dev/null && echo on || echo off`;
  await runCli([...args, "--setup", `export BEFORE=$(${probe})`]);
  await runCli([...args, "--network"]);
  expect([1, 3].map((index) => model.requests[index].body.messages.at(-1).content.split("\n")[0])).toEqual([
    "on off",
    "on",
  ]);
});

test("a key in a config file inside the repository does not reach the sandbox", async () => {
  const { args, repo, model } = await setUpRun([callBash("tr a-z A-Z <ci/mine.yaml"), SUBMIT]);
  writeFiles(repo, { "ci/mine.yaml": "agent: { model: { api_key: sk-dummy-0123456789 } }\n" });
  await runCli([...args, "--config", "ci/mine.yaml"], { cwd: repo });
  expect(model.requests[0].headers.authorization).toBe("Bearer sk-dummy-0123456789");
  expect(model.requests[1].body.messages.at(-1).content).toContain("API_KEY: MASKED-BY-TSUGI");
});

test("a password in a config file's api_base does not reach the sandbox", async () => {
  const { runFlags, repo, model } = await setUpRun([callBash("tr a-z A-Z <mine.yaml"), SUBMIT]);
  const apiBase = model.url.replace("//", "//user:dummy-0123456789@");
  writeFiles(repo, { "mine.yaml": `agent: { model: { name: openai/scripted, api_base: "${apiBase}" } }\n` });
  await runCli(["run", ...ISSUE, ...runFlags, "--config", "mine.yaml"], { cwd: repo });
  expect(model.requests[1].body.messages.at(-1).content).toContain("HTTP://USER:MASKED-BY-TSUGI@");
});
