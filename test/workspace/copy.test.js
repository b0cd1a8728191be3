import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { findCheckout, findLogicalRoot, findRepositoryRoot } from "../../src/workspace/checkout.ts";
import { callBash, callTool, runScript, SUBMIT } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import {
  createRepository,
  createTemporaryDirectory,
  git,
  listPatchPaths,
  writeFiles,
} from "../support/repositories.js";
import { openTestWorkspace } from "../support/workspace.js";

const createManyFiles = (directory) =>
  Object.fromEntries(Array.from({ length: 2100 }, (_, index) => [`${directory}/${index}`, ""]));

afterEach(() => vi.unstubAllEnvs());

describe.each([...new Set([TEST_SANDBOX_TYPE, "none"])])("the copy under %s", (type) => {
  const openCopy = (repo, options) => openTestWorkspace(repo, { type, ...options });

  test("is not affected by the user's edits, branch switches, stashes or garbage collection", async () => {
    const repo = createRepository({ "a.txt": "1\n", "pkg/m.txt": "m\n", ".gitignore": "build/\n" });
    const { runCommand, runAndCheckpoint } = await openCopy(
      writeFiles(repo, { "a.txt": "unsaved\n", "build/out": "1\n" }),
    );
    git(repo, "stash");
    git(repo, "checkout", "--orphan", "other");
    git(repo, "rm", "-rf", ".");
    git(repo, "commit", "--allow-empty", "-m", "Empty");
    git(repo, "branch", "-D", "main");
    git(repo, "stash", "clear");
    git(repo, "reflog", "expire", "--expire=now", "--all");
    git(repo, "gc", "--prune=now");
    writeFiles(repo, { added: "1\n", "build/out": "2\n" });
    expect(await runCommand("ls; cat a.txt build/out; git show HEAD~:a.txt; git branch --show-current")).toBe(
      "a.txt\nbuild\npkg\nunsaved\n1\n1\nmain\n",
    );
    expect(listPatchPaths(await runAndCheckpoint("echo n >pkg/n.txt; echo 2 >>pkg/m.txt"))).toEqual([
      "pkg/m.txt",
      "pkg/n.txt",
    ]);
  });

  test("keeps uncommitted work when the agent resets and cleans, in submodules too", async () => {
    const repo = createRepository({ a: "1\n", quiet: "1\n", ".gitattributes": "*.nb filter=strip\n" });
    git(repo, "config", "filter.strip.clean", "grep -v OUT");
    git(writeFiles(repo, { "x.nb": "code\nOUT\n" }), "submodule", "add", createRepository({ lib: "1\n" }), "vendor");
    git(repo, "add", "-A");
    git(repo, "commit", "-m", "More");
    git(repo, "update-index", "--assume-unchanged", "quiet");
    writeFiles(repo, { a: "2\n", quiet: "2\n", notes: "1\n", "vendor/lib": "2\n", "vendor/notes": "1\n" });
    const before = [git(repo, "rev-parse", "HEAD"), git(repo, "status", "--short")];
    const { runAndCheckpoint, runCommand } = await openCopy(repo);
    expect(await runCommand("git status --short")).toBe("");
    const reset = "git reset -q --hard --recurse-submodules; git clean -ffdq; git -C vendor clean -fdq";
    expect(listPatchPaths(await runAndCheckpoint(`echo x | tee a quiet x.nb >vendor/lib; ${reset}`))).toEqual([]);
    expect([git(repo, "rev-parse", "HEAD"), git(repo, "status", "--short")]).toEqual(before);
  });

  test("adds no commit to a clean checkout", async () => {
    const repo = createRepository({ a: "1\n" });
    expect(await (await openCopy(repo)).runCommand("git rev-parse HEAD; git status --short")).toBe(
      `${git(repo, "rev-parse", "HEAD")}\n`,
    );
  });

  test("never commits through a .git link that leads to the user's own directory", async () => {
    const [repo, elsewhere] = [createRepository({ a: "1\n" }), createTemporaryDirectory()];
    execFileSync("mv", [join(repo, ".git"), elsewhere]);
    symlinkSync(join(elsewhere, ".git"), join(repo, ".git"));
    const head = git(repo, "rev-parse", "HEAD");
    const { runAndCheckpoint } = await openCopy(writeFiles(repo, { a: "2\n" }));
    expect([listPatchPaths(await runAndCheckpoint("echo 3 >a")), git(repo, "rev-parse", "HEAD")]).toEqual([
      ["a"],
      head,
    ]);
  });

  test("cannot damage the user's objects", async () => {
    const repo = createRepository({ a: "1\n" });
    const { runCommand } = await openCopy(repo);
    await runCommand(
      "for f in $(find .git/objects $(cat .git/objects/info/alternates) -type f); do chmod u+w $f; echo >$f; done",
    );
    expect(git(repo, "fsck", "--strict")).toBe("");
  });

  test("keeps writes to a large ignored directory private, and lets set-up remove one", async () => {
    const repo = createRepository({ ".gitignore": "deps/\n" });
    writeFiles(repo, { ...createManyFiles("deps"), "deps/sub/.env": "API_TOKEN=dummy-1\n" });
    const { runCommand, snapshots } = await openCopy(repo);
    expect(await runCommand("echo x >deps/1; ls deps | wc -l; cat deps/sub/.env")).toMatch(
      /^\s*2101\nAPI_TOKEN=masked-by-tsugi\n$/,
    );
    expect([readFileSync(join(repo, "deps/1"), "utf8"), await snapshots.listLeftOut()]).toEqual(["", ["deps/1"]]);
    const removed = await openCopy(repo, { setUp: { commands: ["rm -r deps"], timeoutSeconds: 30 } });
    expect([await removed.runCommand("ls"), await removed.snapshots.listLeftOut()]).toEqual(["", []]);
  });

  test("skips sockets and pipes, and keeps modes and times", async () => {
    const repo = createRepository({ "bin/run": "1\n" });
    chmodSync(join(repo, "bin/run"), 0o750);
    execFileSync("bash", ["-c", "mkfifo bin/pipe; touch -t 200001010000 bin/run bin"], { cwd: repo });
    const { runCommand } = await openCopy(repo);
    expect(await runCommand("ls bin; find bin -perm 750; find bin ! -mtime +1000")).toBe("run\nbin/run\n");
  });

  test.runIf(process.getuid() === 0)("makes files of another user and group writable", async () => {
    const repo = createRepository({ "pkg/a": "1\n" });
    for (const path of ["pkg", "pkg/a"]) chownSync(join(repo, path), 65534, 100);
    expect(listPatchPaths(await (await openCopy(repo)).runAndCheckpoint("echo 2 | tee pkg/a >pkg/b"))).toEqual([
      "pkg/a",
      "pkg/b",
    ]);
    expect(statSync(join(repo, "pkg/a")).uid).toBe(65534);
  });

  test("masks uncommitted secrets at any depth, and keeps those files out of the patch", async () => {
    const repo = createRepository({
      ".gitignore": "*.pem\n",
      "test/.env": "API_KEY=fixture-1\n",
      ".envrc": "export A=1\n",
    });
    const pem = "-----BEGIN PRIVATE KEY-----\ndummy\n-----END PRIVATE KEY-----\n";
    writeFiles(repo, {
      "a/b/.env.local": "DB_PASSWORD=dummy-1\nOWN_TOKEN=kept\n",
      "tls/x.pem": pem,
      "tls/kept.pem": pem.replace("dummy", "kept"),
    });
    writeFiles(repo, { ".envrc": "export A=1\nexport TOKEN=dummy-2\n", "vars.txt": "SECRET=dummy-3\n" });
    symlinkSync("vars.txt", join(repo, ".env"));
    chmodSync(join(repo, "tls/x.pem"), 0o400);
    const { runCommand, runAndCheckpoint, snapshots } = await openCopy(repo, {
      unmasked: ["OWN_TOKEN", "tls/kept.pem"],
    });
    expect(await runCommand("grep -rl dummy .; git log -p | grep dummy; grep -rh -e kept$ -e fixture a test tls")).toBe(
      "OWN_TOKEN=kept\nAPI_KEY=fixture-1\nkept\n",
    );
    expect(listPatchPaths(await runAndCheckpoint("echo B=2 | tee -a .envrc >>test/.env; rm vars.txt"))).toEqual([
      "test/.env",
    ]);
    expect((await snapshots.listLeftOut()).sort()).toEqual([".envrc", "vars.txt"]);
  });
});

test("a reset in a sparse checkout keeps the user's files outside the sparse patterns", async () => {
  const repo = createRepository({ "in/a": "1\n", "out/b": "1\n" });
  git(repo, "sparse-checkout", "set", "--sparse-index", "in");
  const { runAndCheckpoint } = await openTestWorkspace(writeFiles(repo, { "notes/todo": "1\n" }));
  expect(listPatchPaths(await runAndCheckpoint("echo 2 >in/a; git stash -q; git reset -q --hard"))).toEqual([]);
});

test("opens with a locked branch, and with a repository without commits in a submodule", async () => {
  const repo = createRepository({ a: "1\n" });
  git(repo, "submodule", "add", createRepository({ lib: "1\n" }), "vendor");
  git(writeFiles(repo, { ".git/refs/heads/main.lock": "", "vendor/new/b": "1\n" }), "init", "vendor/new");
  expect(listPatchPaths(await (await openTestWorkspace(repo)).runAndCheckpoint("echo 2 >vendor/new/b"))).toEqual([
    "vendor/new/b",
  ]);
});

test("opens a clone whose alternates are relative and chained", async () => {
  const [origin, middle, clone] = [
    createRepository({ a: "1\n", b: "1\n" }),
    createTemporaryDirectory(),
    createTemporaryDirectory(),
  ];
  git(middle, "clone", "--shared", origin, ".");
  git(clone, "clone", "--shared", middle, ".");
  writeFiles(clone, { ".git/objects/info/alternates": `../../${relative(clone, middle)}/.git/objects\n` });
  expect(listPatchPaths(await (await openTestWorkspace(clone)).runAndCheckpoint("echo 2 >a"))).toEqual(["a"]);
});

test("a new file in a large directory of ignored files is in the patch, unless git reserves its name", async () => {
  const repo = writeFiles(createRepository({ ".gitignore": "[0-9]*\n" }), createManyFiles("data"));
  const { runAndCheckpoint, snapshots } = await openTestWorkspace(repo);
  expect(listPatchPaths(await runAndCheckpoint("touch data/load.py git~1"))).toEqual(["data/load.py"]);
  expect(await snapshots.listLeftOut()).toEqual(["git~1"]);
});

test("installed packages are not masked, even if git does not ignore them", async () => {
  const repo = writeFiles(createRepository({}), { "env/site-packages/p/a.key": "1\n", "node_modules/p/a.key": "2\n" });
  expect(await (await openTestWorkspace(repo)).runCommand("cat env/*/p/a.key node_modules/p/a.key")).toBe("1\n2\n");
});

test.runIf(TEST_SANDBOX_TYPE === "bwrap")(
  "the link through which the user named the repository leads to the copy",
  async () => {
    const [repo, link] = [createRepository({ "src/a": "1\n" }), join(createTemporaryDirectory(), "link")];
    symlinkSync(repo, link);
    vi.stubEnv("PATH", `${link}/src:${process.env.PATH}`);
    expect(findLogicalRoot(join(link, "src"))).toBe(link);
    expect(await (await openTestWorkspace(link)).runCommand(`echo 2 >src/a; cat ${link}/src/a`)).toBe("2\n");
  },
);

test.runIf(TEST_SANDBOX_TYPE === "bwrap").each([
  ["exit 1", "1 1"],
  ["exit 0", "1"],
])("when an offline uv sync ends with %j, UV_OFFLINE and UV_NO_SYNC are %j", async (script, expected) => {
  const bin = writeFiles(createTemporaryDirectory(), { uv: `#!/bin/sh\n${script}` });
  chmodSync(join(bin, "uv"), 0o755);
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  const repo = writeFiles(createRepository({ "app/uv.lock": "" }), { "app/.venv/pyvenv.cfg": "" });
  expect(await (await openTestWorkspace(repo)).runCommand("echo $UV_OFFLINE $UV_NO_SYNC")).toBe(`${expected}\n`);
});

describe("the repository root", () => {
  test("is never the home directory, or a directory above it", () => {
    const outer = createRepository({ "home/.bashrc": "", "home/project/a": "" });
    vi.stubEnv("HOME", join(outer, "home"));
    expect(findCheckout(join(outer, "home/project")).root).toBe(join(outer, "home/project"));
    for (const path of [outer, join(outer, "home")])
      expect(() => findCheckout(path)).toThrow(/holds your home directory/);
  });

  test("is not a repository that ignores the directory", () => {
    const outer = createRepository({ ".gitignore": "scratch/\nforced/\n", "src/a": "" });
    git(writeFiles(outer, { "scratch/p/a": "", "forced/a": "" }), "add", "-f", "forced");
    expect(["scratch/p", "src", "forced"].map((path) => findRepositoryRoot(join(outer, path)))).toEqual([
      undefined,
      outer,
      outer,
    ]);
    rmSync(join(outer, ".gitignore"));
    expect(findRepositoryRoot(join(outer, "scratch/p"))).toBe(outer);
  });
});

test("the model is told once of each write that is left out of the patch", async () => {
  const repo = writeFiles(createRepository({ ".gitignore": "lib/\n*.local\n", a: "1\n" }), { "lib/old": "1\n" });
  const script = [
    callTool("create", { filename: "lib/new", content: "1\n" }),
    callBash("touch b.local; mkdir __pycache__; touch __pycache__/a.pyc"),
    callBash("echo 2 | tee a >lib/old"),
    SUBMIT,
    SUBMIT,
  ];
  const { outputs, leftOut, status } = await runScript({}, script, { repo });
  const notices = outputs.map((output) => /Left out of the patch.*?: (.*)/.exec(output)?.[1]);
  expect(notices).toEqual(["lib/new", "b.local", undefined, "lib/old", undefined]);
  expect([status, leftOut.sort()]).toEqual(["submitted", ["__pycache__/", "b.local", "lib/new", "lib/old"]]);
});
