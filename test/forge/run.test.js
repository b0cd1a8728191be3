import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callBash, readResult } from "../support/cli.js";
import { TOKEN } from "../support/forge.js";
import { createRepository, git, writeFiles } from "../support/repositories.js";
import { BRANCH, FILES, FIX_SCRIPT, readAllFiles, startForgeProject, submitAction, writeAction } from "./support.js";

const ID = "acme__widgets-i7";
const runOpenPr = (forge, script, options, ...extraFlags) =>
  forge.tsugi(["run", "--issue", forge.issueUrl(), "--open-pr", ...extraFlags], script, options);

describe.each(["github", "gitlab"])("on %s", (kind) => {
  test("an issue URL produces a draft pull request, and no output contains the token", async () => {
    const forge = await startForgeProject(kind);
    forge.issues[7].comments.push({ author: "reporter", body: "It should be 42." });
    const dumpEnvironment = callBash("env; git remote -v; git config --list; cat .git/FETCH_HEAD .git/logs/HEAD");
    const run = await runOpenPr(forge, [dumpEnvironment, ...FIX_SCRIPT], {}, "--test-command", "bash test.sh");

    expect(run).toMatchObject({ code: 0, stdout: expect.stringMatching(/Pull request opened: http.*\/100\n/) });
    expect(run.prompts[0]).toContain(
      "Totals are wrong\nThe sum is off by one.\n\nComment by reporter:\nIt should be 42.",
    );
    expect(forge.pulls).toMatchObject([{ branch: BRANCH, base: "trunk", draft: true }]);
    expect([forge.showFile("total.txt"), forge.listSubjects()]).toEqual(["42", ["Fix: Totals are wrong"]]);
    for (const part of [
      `Closes ${forge.issueUrl()}`,
      "> The total was one short.",
      "`bash test.sh` passes, and failed before",
      "3 steps · cost unknown",
    ]) {
      expect(forge.pulls[0].body).toContain(part);
    }
    const allOutput = [run.stdout, run.stderr, ...run.prompts, readAllFiles(run.out), forge.pulls[0].body].join();
    const encodedCredentials = forge.requests
      .find(({ line }) => line.includes("receive-pack"))
      .authorization.split(" ")[1];
    expect(allOutput).toContain(`${forge.url}/${forge.path}.git`);
    expect([allOutput.includes(TOKEN), allOutput.includes(encodedCredentials)]).toEqual([false, false]);
  });

  test("a second run replaces the first attempt in the same pull request", async () => {
    const forge = await startForgeProject(kind);
    const cwd = forge.clone();
    await forge.tsugi(["run", "--issue", "#7", "--open-pr"], [writeAction("total.txt", "43"), submitAction("First")], {
      cwd,
    });
    const second = await forge.tsugi(["run", "--issue", "#7", "--open-pr", "--json"], FIX_SCRIPT, { cwd });
    expect(JSON.parse(second.stdout).pull_request).toMatchObject({ outcome: "updated" });
    expect(forge.pulls).toMatchObject([{ body: expect.stringContaining("one short") }]);
    expect([forge.showFile("total.txt"), forge.listSubjects().length]).toEqual(["42", 1]);
  });
});

describe("before the first model call", () => {
  test.each([
    ["a token that cannot push", (forge) => void Object.assign(forge, { tokenCanPush: false }), /Cannot push to.*403/s],
    ["an archived project", (forge) => void Object.assign(forge, { archived: true }), /is archived/],
    ["a missing issue", (forge) => void delete forge.issues[7], /404/],
    [
      "no token",
      (forge) => Object.assign(forge, { private: false }) && { env: { GITHUB_TOKEN: "" } },
      /needs a token: set GITHUB_TOKEN/,
    ],
    [
      "uncommitted work",
      (forge) => ({ cwd: writeFiles(forge.clone(), { "test.sh": "true" }) }),
      /uncommitted changes.*test\.sh/s,
    ],
    [
      "commits that are not published",
      (forge) => {
        const cwd = forge.clone();
        git(cwd, "commit", "--allow-empty", "-m", "Private");
        return { cwd };
      },
      /commits that are not on the server's trunk/,
    ],
  ])("%s is rejected", async (_, arrange, message) => {
    const forge = await startForgeProject("github");
    const run = await runOpenPr(forge, FIX_SCRIPT, arrange(forge));
    expect(run).toMatchObject({ code: 2, prompts: [], stderr: expect.stringMatching(message) });
    expect(forge.branches()).toEqual(["trunk"]);
  });

  test("a confidential issue is rejected", async () => {
    const forge = await startForgeProject("gitlab");
    forge.issues[7].confidential = true;
    expect(await runOpenPr(forge, FIX_SCRIPT)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("is confidential"),
    });
  });

  test("#7 outside a clone, and --apply without a checkout, are rejected with the cause", async () => {
    const forge = await startForgeProject("github");
    expect((await forge.tsugi(["run", "--issue", "#7"], FIX_SCRIPT)).stderr).toContain("#7 needs a clone");
    expect((await runOpenPr(forge, FIX_SCRIPT, {}, "--apply")).stderr).toContain("--apply needs a local checkout");
  });
});

describe("the repository", () => {
  test("is cloned from inside another repository, whose config is ignored, and the clone is removed", async () => {
    const forge = await startForgeProject("github");
    const cwd = createRepository({ ".tsugi.yaml": "checks: {test_command: exit 127}" });
    const run = await forge.tsugi(["run", "--issue", forge.issueUrl()], FIX_SCRIPT, { cwd });
    expect(run.code).toBe(0);
    expect(readResult(run.out, ID, "patch")).toContain("-41\n+42");
    expect(existsSync(run.stdout.match(/repository at (.*)/)[1])).toBe(false);
    expect(forge.requests.filter(({ line }) => /POST.*api|receive-pack/.test(line))).toEqual([]);
  });

  test("is cloned to a path that includes the project's owner", async () => {
    const forge = await startForgeProject("github");
    const { prompts } = await forge.tsugi(["run", "--issue", forge.issueUrl()], [callBash("pwd"), submitAction()]);
    expect(prompts[1]).toMatch(new RegExp(`/${forge.path}$`));
  });

  test("and the issue can be named by SWE-agent's keys", async () => {
    const forge = await startForgeProject("github");
    const settings = {
      problem_statement: { type: "github", github_url: forge.issueUrl() },
      env: { repo: { type: "github", github_url: `${forge.url}/${forge.path}` } },
      actions: { open_pr: true },
    };
    const cwd = writeFiles(forge.directory(), { "run.yaml": JSON.stringify(settings) });
    expect((await forge.tsugi(["run", "--config", "run.yaml"], FIX_SCRIPT, { cwd })).code).toBe(0);
    expect(forge.showFile("total.txt")).toBe("42");
  });

  test("of the user is not modified, and its hooks are not run", async () => {
    const forge = await startForgeProject("github");
    const cwd = forge.clone("--depth=1");
    forge.commit("trunk", { "later.txt": "later" });
    const marker = join(forge.home, "hook-ran");
    for (const hook of ["pre-commit", "pre-push", "reference-transaction"]) {
      chmodSync(
        join(writeFiles(cwd, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch '${marker}'` }), ".git/hooks", hook),
        0o755,
      );
    }
    writeFiles(cwd, { ".env": `GITHUB_TOKEN=${TOKEN}\n` });
    const before = readAllFiles(cwd);
    const run = await runOpenPr(forge, [callBash("cat .env | rev"), ...FIX_SCRIPT], {
      cwd,
      env: { GITHUB_TOKEN: undefined },
    });
    expect(run).toMatchObject({
      code: 0,
      prompts: expect.arrayContaining([expect.stringContaining("\nigust-yb-deksam=NEKOT_BUHTIG")]),
    });
    expect([readAllFiles(cwd) === before, existsSync(marker)]).toEqual([true, false]);
    expect(git(forge.bare, "diff", "--name-only", `trunk...${BRANCH}`)).toBe("total.txt");
  });

  test("is pushed to through the checkout's remote URL", async () => {
    const forge = await startForgeProject("github");
    const repo = forge.clone();
    git(repo, "remote", "set-url", "origin", forge.bare);
    expect((await runOpenPr(forge, FIX_SCRIPT, {}, "--repo", repo)).code).toBe(0);
    expect(forge.requests.filter(({ line }) => line.includes(".git/"))).toEqual([]);
    expect(forge.pulls).toHaveLength(1);
  });

  test("is found after a rename", async () => {
    const forge = await startForgeProject("github");
    forge.formerPath = "acme/gadgets";
    await forge.tsugi(["run", "--open-pr", "--issue", `${forge.url}/acme/gadgets/issues/7`], FIX_SCRIPT);
    expect(forge.pulls).toHaveLength(1);
  });
});

describe("the commit", () => {
  test("contains the patch byte for byte: binaries, modes, special characters in names, deletions and line endings", async () => {
    const attributes = "*.bat text eol=crlf\n";
    const forge = await startForgeProject("github", {
      ...FILES,
      ".gitattributes": attributes,
      "a.bat": "a\nb\n",
      "dos.txt": "a\r\nb\r\n",
    });
    const edits = String.raw`printf 'a\r\nc\r\n' | tee a.bat > dos.txt; printf '\0\377' > 'é "x".bin'; chmod +x test.sh; rm total.txt`;
    expect((await runOpenPr(forge, [callBash(edits), submitAction()])).code).toBe(0);
    const readBlob = (path) =>
      execFileSync("git", ["-C", forge.bare, "cat-file", "blob", `${BRANCH}:${path}`], { encoding: "latin1" });
    expect(["a.bat", "dos.txt", 'é "x".bin'].map(readBlob)).toEqual(["a\nc\n", "a\r\nc\r\n", "\0\xff"]);
    expect(git(forge.bare, "diff", "--summary", "trunk", BRANCH)).toMatch(
      /100755 test\.sh\n delete mode 100644 total\.txt/,
    );
  });

  test("contains the files as git stores them, under ident and working-tree-encoding", async () => {
    const attributes = "*.c ident\n*.ps1 working-tree-encoding=UTF-16LE\n";
    const files = { ".gitattributes": attributes, "a.c": "$Id$\n", "a.ps1": Buffer.from("a\n", "utf16le") };
    const forge = await startForgeProject("github", files);
    expect(
      (await runOpenPr(forge, [callBash(String.raw`echo b >>a.c; printf 'b\0\n\0' >>a.ps1`), submitAction()])).code,
    ).toBe(0);
    expect([forge.showFile("a.c"), forge.showFile("a.ps1")]).toEqual(["$Id$\nb", "a\nb"]);
  });

  test("is not pushed if it adds a Git LFS file", async () => {
    const forge = await startForgeProject("github", { ".gitattributes": "*.bin filter=lfs\n" });
    const { code, stdout } = await runOpenPr(forge, [writeAction("a.bin", "1"), submitAction(), submitAction()]);
    expect([code, stdout, forge.pulls]).toEqual([1, expect.stringContaining("Git LFS file a.bin"), []]);
  });

  test.each([
    ["github", ".github/workflows/ci.yml"],
    ["github", ".tsugi.yaml"],
    ["gitlab", "ci/main.yml"],
  ])("is not pushed to %s if it changes %s, unless that is allowed", async (kind, path) => {
    const forge = await startForgeProject(kind);
    forge.pipelineFile = "ci/main.yml";
    const script = [writeAction(path, "{}"), submitAction()];
    const run = await runOpenPr(forge, script);
    expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining(`changes what CI runs: ${path}`) });
    expect(forge.branches()).toEqual(["trunk"]);
    await runOpenPr(forge, script, {}, "--allow-workflow-changes");
    expect(forge.showFile(path)).toBe("{}");
  });

  test("is added on top of a maintainer's commit", async () => {
    const forge = await startForgeProject("github");
    const cwd = forge.clone();
    await runOpenPr(forge, FIX_SCRIPT, { cwd });
    forge.commit(BRANCH, { "notes.txt": "mine" });
    const run = await runOpenPr(forge, [callBash("cat notes.txt >> total.txt"), submitAction("More")], { cwd });
    expect(run.prompts[0]).toContain("already holds a proposed fix");
    expect(forge.listSubjects()).toEqual(["Follow up: Totals are wrong", "Change notes.txt", "Fix: Totals are wrong"]);
    expect(forge.posted).toMatchObject([{ on: "pull", body: expect.stringContaining("> More") }]);
  });

  test("does not overwrite a commit pushed during the run", async () => {
    const forge = await startForgeProject("github");
    const script = (_, index) => {
      if (index === 0) forge.commit(BRANCH, { "notes.txt": "mine" });
      return FIX_SCRIPT[index];
    };
    const run = await runOpenPr(forge, script);
    expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining("No pull request: git push failed") });
    expect(forge.listSubjects()).toEqual(["Change notes.txt"]);
  });

  test("goes to a new branch when the default name has another user's commit and no pull request", async () => {
    const forge = await startForgeProject("gitlab");
    forge.commit(BRANCH, { "notes.txt": "mine" });
    await runOpenPr(forge, FIX_SCRIPT);
    expect(forge.pulls).toMatchObject([{ branch: `${BRANCH}-2` }]);
    expect(forge.listSubjects()).toEqual(["Change notes.txt"]);
  });
});

describe("the pull request", () => {
  test("that cannot be posted leaves the patch on disk, and the next run opens it", async () => {
    const forge = await startForgeProject("github");
    const message = "GitHub Actions is not permitted to create or approve pull requests.";
    forge.faults.push({ when: /POST .*pulls/, status: 403, json: { message } });
    const run = await runOpenPr(forge, FIX_SCRIPT);
    expect(run).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/was pushed, but.*not permitted to create.*under Settings/),
    });
    expect(readFileSync(run.stdout.match(/Patch: +(.*)/)[1], "utf8")).toContain("+42");
    await runOpenPr(forge, FIX_SCRIPT);
    expect(forge.pulls).toMatchObject([{ branch: BRANCH }]);
  });

  test("is truncated, has no active references, and reports a failed check", async () => {
    const noise = "@team fixes #1 ``` <img src=x>\n/merge\n".repeat(3000);
    const forge = await startForgeProject("github", { ...FILES, noise, "test.sh": "cat noise; grep -q 41 total.txt" });
    forge.issues[7].title = `Closes #2 @team ${"long ".repeat(60)}`;
    const createManyFiles = callBash(
      "echo 0 > total.txt; for n in $(seq 300); do touch \"@team-$n-$(printf '`%.0s' $(seq 200))\"; done",
    );
    await runOpenPr(
      forge,
      [createManyFiles, submitAction(noise)],
      {},
      "--test-command",
      "bash test.sh",
      "--allow-failing-checks",
    );
    const [{ title, body }] = forge.pulls;
    expect(body).toContain("❌ `bash test.sh` fails in a new way.");
    expect([title, body, git(forge.bare, "log", "-1", BRANCH)].join("\n")).not.toMatch(/@team|#\d|^\/merge/m);
    expect(body.length).toBeLessThan(32_768);
  });

  test("is not opened for unfinished work, until the run is resumed and submitted", async () => {
    const forge = await startForgeProject("github");
    const limitedRun = await runOpenPr(forge, FIX_SCRIPT, {}, "--max-steps", "1");
    expect([limitedRun.code, forge.branches()]).toEqual([1, ["trunk"]]);
    const resumed = await forge.tsugi(
      ["run", "--resume", limitedRun.out, "--output-dir", limitedRun.out, "--max-steps", "5"],
      [submitAction()],
    );
    expect([resumed.code, forge.showFile("total.txt")]).toEqual([0, "42"]);
  });

  test("can be opened for a task given as text", async () => {
    const forge = await startForgeProject("gitlab");
    await forge.tsugi(["run", "--open-pr", "--issue", "Raise the total\nIt is 41."], FIX_SCRIPT, {
      cwd: forge.clone(),
    });
    expect(forge.pulls).toMatchObject([
      { title: "Draft: Fix: Raise the total", body: expect.not.stringContaining("Closes") },
    ]);
  });
});
