import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { withInstanceWorkspace } from "../../src/eval/instance-workspace.ts";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, git, listPatchPaths, writeFiles } from "../support/repositories.js";

const LIMITS = { seconds: 30, maxBytes: 1e5 };

function withAgentWorkspace(code, callback, { type = TEST_SANDBOX_TYPE, programs = [] } = {}) {
  return withInstanceWorkspace({ code, programs }, deploymentSchema.parse({ type }), async (options) => {
    const prepareRepository = options.prepareForAgent;
    const workspace = await openWorkspace({
      ...options,
      prepareRepository,
      signal: new AbortController().signal,
    });
    return callback(workspace).finally(workspace.close);
  });
}

/** Returns the output of `command` in the agent's sandbox. */
function runAsAgent(code, command, options) {
  return withAgentWorkspace(code, async ({ shell }) => (await shell.run(command, LIMITS)).output.trim(), options);
}

function commitText(path, text, subject = text) {
  git(writeFiles(path, { "a.txt": text }), "commit", "-qam", subject);
  return git(path, "rev-parse", "HEAD");
}

/** The fix is on a branch, a tag, a remote, a stash and the reflog, packed and loose. */
function makeRepositoryWithLaterCommits() {
  const path = createRepository({ "a.txt": "first" });
  git(path, "tag", "-a", "v1", "-m", "v1");
  const baseCommit = commitText(path, "base");
  commitText(path, "SECRET on a branch");
  git(path, "tag", "-a", "v2", "-m", "SECRET in a tag");
  git(path, "branch", "SECRET-branch");
  git(path, "remote", "add", "origin", "https://example.org/SECRET.git");
  git(path, "update-ref", "refs/remotes/origin/main", "HEAD");
  git(path, "gc", "-q");
  git(writeFiles(path, { "a.txt": "SECRET in a stash" }), "stash");
  commitText(path, "SECRET in the reflog");
  git(path, "reset", "-q", "--hard", "HEAD~");
  return { kind: "directory", path, baseCommit };
}

const COUNT_SECRETS =
  "{ git cat-file --batch-all-objects --batch; find .git -type f -exec cat {} +; } | grep -ac SECRET";

test.each([...new Set([TEST_SANDBOX_TYPE, "none"])])(
  "only the base commit's history remains in a %s sandbox",
  async (type) => {
    const code = makeRepositoryWithLaterCommits();
    const before = git(code.path, "log", "--all", "--reflog");
    const command = `${COUNT_SECRETS}; git log --all --format=%s; git describe --abbrev=0; git status --short; git fsck; cat a.txt`;
    expect(await runAsAgent(code, command, { type })).toBe("0\nbase\nStart\nv1\nbase");
    expect(git(code.path, "log", "--all", "--reflog")).toBe(before);
  },
);

describe.each([...new Set([TEST_SANDBOX_TYPE, "none"])])("in a %s sandbox", (type) => {
  /** Returns a command that counts the object stores under `directories` that contain `commit`. */
  const buildCountCommand = (commit, ...directories) =>
    `for directory in ${directories.join(" ")}; do find "$directory" -name objects -type d; done 2>/dev/null |
      while read -r objects; do GIT_OBJECT_DIRECTORY=$objects git cat-file -e ${commit} 2>/dev/null && echo; done | wc -l`;

  test.each([
    ["a linked worktree", "git worktree add -q --detach ../task", "../task"],
    ["a clone with alternates", "git clone -q --shared . ../task", "../task"],
    ["a worktree inside the git directory", "git worktree add -q --detach .git/trees/task", ".git/trees/task"],
  ])("%s is detached from its main repository, which is emptied only in the sandbox", async (_, command, taskPath) => {
    const { path, baseCommit } = makeRepositoryWithLaterCommits();
    execSync(command, { cwd: path });
    const readState = () => git(path, "worktree", "list") + git(path, "log", "--all", "--reflog", "--patch");
    const before = readState();
    const originalGitDirectory = relative(join(path, taskPath), join(path, ".git"));
    const inspectCommand = `${COUNT_SECRETS}; ${buildCountCommand(git(path, "rev-parse", "HEAD"), originalGitDirectory)}; grep -rla SECRET ${originalGitDirectory}; cat a.txt`;
    expect(
      await runAsAgent({ kind: "directory", path: join(path, taskPath), baseCommit }, inspectCommand, { type }),
    ).toBe("0\n0\nbase");
    expect(readState()).toBe(before);
  });

  test("a submodule is reset to the base commit's version and keeps only that version's history", async () => {
    const library = makeRepositoryWithLaterCommits();
    const path = createRepository({ "a.txt": "first" });
    const submodulePath = join(path, "lib é");
    git(path, "submodule", "add", "-q", library.path, "lib é");
    git(submodulePath, "checkout", "-q", library.baseCommit);
    const baseCommit = commitText(path, "base");
    git(submodulePath, "checkout", "-q", "main");
    git(path, "submodule", "add", "-q", library.path, "later");
    commitText(path, "SECRET");
    const readState = () =>
      git(submodulePath, "status", "--short") + git(submodulePath, "log", "--all", "--reflog", "--decorate");
    const before = readState();

    const inspectCommand = `${buildCountCommand(git(submodulePath, "rev-parse", "HEAD"), ".")}; git status --short; ls; cd lib*; ${COUNT_SECRETS}; cat a.txt`;
    expect(await runAsAgent({ kind: "directory", path, baseCommit }, inspectCommand, { type })).toBe(
      "0\na.txt\nlib é\n0\nbase",
    );
    expect(readState()).toBe(before);
  });

  test("host files are unchanged when core.worktree points at them", async () => {
    const code = makeRepositoryWithLaterCommits();
    git(code.path, "config", "core.worktree", code.path);
    expect(await runAsAgent(code, "cat a.txt", { type })).toBe("base");
    expect(readFileSync(join(code.path, "a.txt"), "utf8")).toBe("SECRET on a branch");
  });
});

test("a linked worktree's patch includes a change to a tracked file that is also ignored", async () => {
  const path = createRepository({ "kept.log": "old\n" });
  git(writeFiles(path, { ".gitignore": "*.log" }), "add", ".");
  commitText(path, "base");
  git(path, "worktree", "add", "-q", "--detach", "../task");
  const patch = await withAgentWorkspace({ kind: "directory", path: join(path, "../task") }, async (workspace) => {
    await workspace.shell.run("echo new >kept.log", LIMITS);
    await workspace.snapshots.checkpoint();
    return workspace.snapshots.patch;
  });
  expect(listPatchPaths(patch)).toEqual(["kept.log"]);
});

test.runIf(TEST_SANDBOX_TYPE === "bwrap")(
  "the original object store is not mounted anywhere in the sandbox",
  async () => {
    expect(await runAsAgent(makeRepositoryWithLaterCommits(), "grep -c /.git/objects /proc/self/mountinfo")).toBe("0");
  },
);

test.each([
  [
    "a commit message",
    "git commit -q --allow-empty -m SECRET; git reset -q HEAD~; git reflog expire --expire=now --all; git prune",
  ],
  ["an unreachable blob", "echo SECRET | git hash-object -w --stdin"],
  ["a staged file", "echo SECRET >b.txt; git add b.txt; rm b.txt"],
  ["a remote URL", "git remote add origin https://example.org/SECRET.git"],
])("%s is removed from a repository with no later commit", async (_, command) => {
  const path = createRepository({ "a.txt": "first" });
  execSync(`git config user.name a; git config user.email a; ${command}`, { cwd: path });
  const inspectCommand = `${COUNT_SECRETS}; git show :b.txt 2>/dev/null; cat a.txt`;
  expect(await runAsAgent({ kind: "directory", path }, inspectCommand)).toBe("0\nfirst");
});

test("an image's setup commit is kept", async () => {
  const code = makeRepositoryWithLaterCommits();
  git(code.path, "reset", "-q", "--hard", code.baseCommit);
  commitText(code.path, "pinned versions", "SWE-bench");
  expect(await runAsAgent(code, `${COUNT_SECRETS}; cat a.txt`)).toBe("0\npinned versions");
});

test("uncommitted changes are copied only if no base commit is given", async () => {
  const path = writeFiles(createRepository({ "a.txt": "committed" }), { "a.txt": "changed" });
  expect(await runAsAgent({ kind: "directory", path }, "cat a.txt")).toBe("changed");
  expect(await runAsAgent({ kind: "directory", path, baseCommit: "HEAD" }, "cat a.txt")).toBe("committed");
});

test("a directory inside a repository is copied without the enclosing repository", async () => {
  const parentRepository = createRepository({ "answers.txt": "SECRET", "task/a.txt": "broken" });
  const path = join(parentRepository, "task");
  expect(await runAsAgent({ kind: "directory", path }, `${COUNT_SECRETS}; git ls-files; ls ..`)).toBe("0\na.txt\nrepo");
  expect(existsSync(join(path, ".git"))).toBe(false);
});

test("the error names a missing commit or program", async () => {
  const code = { kind: "directory", path: createRepository({}) };
  await expect(runAsAgent({ ...code, baseCommit: "abc123" }, ":")).rejects.toThrow("has no commit abc123");
  await expect(runAsAgent(code, ":", { programs: ["no-such-compiler"] })).rejects.toThrow("has no no-such-compiler");
});

test("a task's files are at a deterministic path", async () => {
  expect(await runAsAgent({ kind: "files", files: { "a.txt": "" } }, "pwd")).toMatch(/\/tsugi-work-\d+\/repo$/);
});
