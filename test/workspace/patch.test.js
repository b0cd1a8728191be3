import { chmodSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { summarizePatch } from "../../src/workspace/patch.ts";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import {
  applyToCopy,
  createRepository,
  createTemporaryDirectory,
  git,
  listPatchPaths,
  writeFiles,
} from "../support/repositories.js";
import { openTestWorkspace } from "../support/workspace.js";

const readText = (directory, path) => readFileSync(join(directory, path), "latin1");

describe.each([...new Set([TEST_SANDBOX_TYPE, "none"])])("the patch under %s", (type) => {
  const openCopy = (repo, options) => openTestWorkspace(repo, { type, ...options });

  test("is against the starting state, uncommitted and untracked files included", async () => {
    const repo = writeFiles(createRepository({ "a.txt": "1\n", "b.txt": "1\n" }), {
      "a.txt": "1\n2\n",
      "new.txt": "n\n",
    });
    const { runAndCheckpoint } = await openCopy(repo);
    expect((await runAndCheckpoint("true")).length).toBe(0);
    const patch = await runAndCheckpoint(
      "echo 3 >>a.txt; git add -A; git commit -qm x; git checkout -qb other; git gc -q --prune=now",
    );
    expect(summarizePatch(patch.toString())).toEqual([{ path: "a.txt", isNew: false, added: 1, removed: 0 }]);
    expect(readText(applyToCopy(repo, patch), "a.txt")).toBe("1\n2\n3\n");
  });

  test("includes edits inside a submodule", async () => {
    const repo = createRepository({ a: "1\n" });
    git(repo, "submodule", "add", "-q", createRepository({ "lib.c": "1\n" }), "vendor");
    git(repo, "commit", "-qm", "Add a submodule");
    const patch = await (await openCopy(repo)).runAndCheckpoint("echo 2 >>vendor/lib.c; echo 1 >vendor/new.c");
    expect(listPatchPaths(patch)).toEqual(["vendor/lib.c", "vendor/new.c"]);
    expect(readText(applyToCopy(repo, patch), "vendor/lib.c")).toBe("1\n2\n");
  });

  test("works in a linked worktree without touching the main repository", async () => {
    const main = createRepository({ a: "1\n" });
    const linked = join(createTemporaryDirectory(), "linked é");
    git(main, "worktree", "add", "-q", "--detach", linked);
    expect(listPatchPaths(await (await openCopy(linked)).runAndCheckpoint("echo 2 >a; git commit -qam x"))).toEqual([
      "a",
    ]);
    expect(git(linked, "log", "--oneline").split("\n")).toHaveLength(1);
  });

  test("works in a directory that is not a repository", async () => {
    const { runAndCheckpoint } = await openCopy(writeFiles(createTemporaryDirectory(), { a: "1\n", b: "1\n" }));
    expect(listPatchPaths(await runAndCheckpoint("echo 2 >a"))).toEqual(["a"]);
  });

  test("excludes the user's concurrent edits", async () => {
    const repo = createRepository({ mine: "1\n", yours: "1\n", deleted: "1\n" });
    const { runAndCheckpoint, snapshots } = await openCopy(repo);
    writeFiles(repo, { mine: "22\n", added: "1\n" });
    rmSync(join(repo, "deleted"));
    await runAndCheckpoint("echo 2 >yours; echo 1 >new");
    await snapshots.fullCheckpoint();
    expect(listPatchPaths(snapshots.patch)).toEqual(["new", "yours"]);
  });

  test("is against the files before set-up, and has nothing that only set-up changed", async () => {
    const lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
    const repo = createRepository({ lock: "v1\n", both: lines, "set-up-only": "1\n", removed: "1\n" });
    const commands = [
      "echo v2 >lock; echo 2 >set-up-only; echo 1 >generated; rm removed; sed -i.x s/1/one/ both; rm both.x",
    ];
    const { runAndCheckpoint, runCommand, snapshots } = await openCopy(repo, {
      setUp: { commands, timeoutSeconds: 30 },
    });
    const patch = await runAndCheckpoint("echo v3 >lock; echo 9 >>both; echo 2 >>generated; echo again >removed");
    expect(listPatchPaths(patch)).toEqual(["both", "generated", "lock", "removed"]);
    const result = applyToCopy(repo, patch);
    expect(listPatchPaths(patch).map((path) => readText(result, path))).toEqual([
      `${lines}9\n`,
      "1\n2\n",
      "v3\n",
      "again\n",
    ]);

    await snapshots.restore(Buffer.alloc(0));
    expect(await runCommand("cat lock generated; ls removed 2>/dev/null")).toBe("v2\n1\n");
    await snapshots.restore(patch);
    expect([snapshots.patch, await runCommand("head -1 both; tail -1 both")]).toEqual([patch, "one\n9\n"]);
  });

  test("lists each write to an ignored path", async () => {
    const repo = createRepository({ ".gitignore": "lib/\nbuild/\nout/\n*.local\n", a: "1\n" });
    const ignored = [
      "lib/old",
      "lib/kept",
      "lib/sub/gone",
      "lib/sub/kept",
      "build/old",
      "a.local",
      "b.local",
      "c.local",
    ];
    const { runAndCheckpoint, snapshots } = await openCopy(
      writeFiles(repo, Object.fromEntries(ignored.map((path) => [path, "1\n"]))),
    );
    expect(await snapshots.listLeftOut()).toEqual([]);
    await runAndCheckpoint(
      "echo 2 | tee lib/old lib/new a.local build/{1..9} >/dev/null; rm b.local lib/sub/gone; mkdir out; touch out/x",
    );
    const expected = ["a.local", "b.local", "build/", "lib/new", "lib/old", "lib/sub/", "out/"];
    expect([listPatchPaths(snapshots.patch), (await snapshots.listLeftOut()).sort()]).toEqual([[], expected]);
  });

  test("the copy contains no API key and no git credential", async () => {
    const repo = writeFiles(createRepository({ a: "1\n" }), { ".env": "OPENAI_API_KEY=sk-dummy-key\nDEBUG=1\n" });
    chmodSync(join(repo, ".env"), 0o600);
    git(repo, "remote", "add", "origin", "https://user:dummy-token@forge.invalid/a/b");
    git(repo, "config", "http.https://forge.invalid/.extraheader", "AUTHORIZATION: basic dummy-header");
    const { runCommand, runAndCheckpoint } = await openCopy(repo, { secrets: ["sk-dummy-key"] });
    expect(await runCommand("grep -r dummy .; cat .env; git remote get-url origin")).toBe(
      "OPENAI_API_KEY=masked-by-tsugi\nDEBUG=1\nhttps://forge.invalid/a/b\n",
    );
    expect(listPatchPaths(await runAndCheckpoint("echo 1 >b"))).toEqual(["b"]);
  });
});

describe("the patch", () => {
  test("includes modes, links, renames, type changes and special characters in names", async () => {
    const repo = createRepository({ "run.sh": "x\n", "old.txt": "moved\n", thing: "file\n", "dir/in": "x\n" });
    const { runAndCheckpoint } = await openTestWorkspace(repo);
    const patch = await runAndCheckpoint(
      `chmod +x run.sh; ln -s run.sh link; mv old.txt 'é "new".txt'; rm thing; mkdir thing; echo y >thing/a
       rm -r dir; echo z >dir; echo raw >$'\\xe9.txt'; echo star >'*'`,
    );
    const result = applyToCopy(repo, patch);
    expect(statSync(join(result, "run.sh")).mode & 0o100).toBe(0o100);
    expect(readlinkSync(join(result, "link"))).toBe("run.sh");
    expect(['é "new".txt', "thing/a", "dir", "*"].map((path) => readText(result, path))).toEqual([
      "moved\n",
      "y\n",
      "z\n",
      "star\n",
    ]);
    expect(summarizePatch(patch.toString()).map(({ path }) => path)).toContain('é "new".txt');
  });

  test.each([
    ["a", ["rm a"], ["a"]],
    ["new", ["echo x >new", "rm new"], ["new"]],
    ["dir", ["rm -r dir; echo x >dir"], ["dir", "dir/in"]],
  ])("includes an edit of %s after %j", async (name, commands, paths) => {
    const repo = createRepository({ a: "1\n", "dir/in": "1\n" });
    const { runAndCheckpoint, shell, root, snapshots } = await openTestWorkspace(repo);
    for (const command of commands) await runAndCheckpoint(command);
    await shell.write(`${root}/${name}`, "edited\n");
    await snapshots.checkpoint(name);
    expect(summarizePatch(snapshots.patch.toString()).map(({ path }) => path)).toEqual(paths);
    expect(readText(applyToCopy(repo, snapshots.patch), name)).toBe("edited\n");
  });

  test("omits a file that was created and then deleted", async () => {
    const { runAndCheckpoint } = await openTestWorkspace(createRepository({ a: "1\n" }));
    expect(listPatchPaths(await runAndCheckpoint("mkdir d; echo x >d/scratch"))).toEqual(["d/scratch"]);
    expect(listPatchPaths(await runAndCheckpoint("rm -r d"))).toEqual([]);
  });

  test("detects a change that keeps the size and mtime", async () => {
    const { runAndCheckpoint } = await openTestWorkspace(createRepository({ a: "1\n" }));
    // A step's checkpoint relies on git, which compares ctime in whole seconds.
    expect(listPatchPaths(await runAndCheckpoint("sleep 1.1; cp -p a .git/a; echo 2 >a; touch -r .git/a a"))).toEqual([
      "a",
    ]);
  });

  test.each(["a", "-d é/*"])("detects same-second changes to %s that keep the size and mtime", async (path) => {
    const repo = createRepository({ [path]: "1\n", other: "1\n" });
    // Git rehashes a file with unchanged stat data only if its mtime is in the current second.
    utimesSync(join(repo, path), 1e9, 1e9);
    const { runAndCheckpoint, snapshots } = await openTestWorkspace(repo);
    for (const digit of [2, 3, 4]) {
      await runAndCheckpoint(
        `f='./${path}'; cp -p "$f" .git/dated; echo ${digit} >"$f"; touch -r .git/dated "$f"; touch other`,
      );
      await snapshots.fullCheckpoint();
      expect(summarizePatch(snapshots.patch.toString()).map((file) => file.path)).toEqual([path]);
      expect(readText(applyToCopy(repo, snapshots.patch), path)).toBe(`${digit}\n`);
    }
  });

  test("leaves out caches, environments and huge files, and lists them", async () => {
    const { runAndCheckpoint, snapshots } = await openTestWorkspace(createRepository({ "a.py": "1\n" }));
    await runAndCheckpoint(`mkdir -p __pycache__ env/lib; touch __pycache__/a.pyc env/pyvenv.cfg env/lib/x.py; mkfifo pipe
      dd if=/dev/zero of=huge bs=1 count=1 seek=100000000 2>/dev/null; echo 2 >a.py`);
    expect(listPatchPaths(snapshots.patch)).toEqual(["a.py"]);
    expect((await snapshots.listLeftOut()).sort()).toEqual(["__pycache__/", "env/", "huge"]);
  });

  test("keeps the user's ignored files out when the agent deletes .gitignore", async () => {
    const repo = createRepository({ ".gitignore": "private/\n*.key\n", "private/a": "x\n", "b.key": "x\n" });
    const { runAndCheckpoint, runCommand } = await openTestWorkspace(repo);
    expect(await runCommand("cat private/a")).toBe("x\n");
    expect(listPatchPaths(await runAndCheckpoint("rm .gitignore"))).toEqual([".gitignore"]);
  });

  test("applies to files with eol conversion or assume-unchanged", async () => {
    const repo = createRepository({ ".gitattributes": "*.bat text eol=crlf\n", "a.bat": "1\n2\n", quiet: "1\n" });
    rmSync(join(repo, "a.bat"));
    git(repo, "checkout", "a.bat");
    git(repo, "update-index", "--assume-unchanged", "quiet");
    const { runAndCheckpoint } = await openTestWorkspace(writeFiles(repo, { quiet: "mine\n" }));
    const patch = await runAndCheckpoint("printf '3\\r\\n' >>a.bat; echo more >>quiet");
    expect(summarizePatch(patch.toString()).map(({ added, removed }) => [added, removed])).toEqual([
      [1, 0],
      [1, 0],
    ]);
    const result = applyToCopy(repo, patch);
    expect([readText(result, "a.bat"), readText(result, "quiet")]).toEqual(["1\r\n2\r\n3\r\n", "mine\nmore\n"]);
  });

  test("can be restored, and has a text form even if it is not UTF-8", async () => {
    const repo = createRepository({ a: Buffer.from("caf\xe9\n", "latin1"), b: "1\n" });
    const { runAndCheckpoint, snapshots, runCommand } = await openTestWorkspace(repo);
    const first = await runAndCheckpoint("echo more >>a");
    await runAndCheckpoint("rm b; echo x >c");
    expect(await snapshots.restore(first)).toBeUndefined();
    expect([snapshots.patch, await runCommand("ls")]).toEqual([first, "a\nb\n"]);
    expect(readText(applyToCopy(repo, await snapshots.createTextPatch()), "a")).toBe("caf\xe9\nmore\n");
    expect(await snapshots.restore(Buffer.from("not a patch"))).toMatch(/patch|input/);
  });

  test("starts after set-up, whose variables persist", async () => {
    const setUp = { commands: ["echo made >marker", "export READY=yes"], timeoutSeconds: 30 };
    const { runAndCheckpoint, runCommand } = await openTestWorkspace(createRepository({ a: "1\n" }), { setUp });
    expect(await runCommand("cat marker; echo $READY")).toBe("made\nyes\n");
    expect(listPatchPaths(await runAndCheckpoint("echo 2 >a"))).toEqual(["a"]);
  });

  test("restores a format 1 patch, which is against the files after set-up", async () => {
    const setUp = { commands: ["echo v2 >lock"], timeoutSeconds: 30 };
    const { runCommand, snapshots } = await openTestWorkspace(createRepository({ lock: "v1\n" }), { setUp });
    const patch = "diff --git a/lock b/lock\n--- a/lock\n+++ b/lock\n@@ -1 +1 @@\n-v2\n+v3\n";
    expect(await snapshots.restore(Buffer.from(patch))).toBeUndefined();
    expect([await runCommand("cat lock"), snapshots.patch.toString()]).toEqual([
      "v3\n",
      expect.stringContaining("-v1\n+v3"),
    ]);
  });

  test.each([
    ["mkdir lib; git mv pkg/util.py lib/", "lib/util.py"],
    ["mv pkg/util.py build/renamed.py; echo more >>build/renamed.py", "build/renamed.py"],
    ["mv pkg build/pkg", "build/pkg/util.py"],
    ["mv pkg lib; touch lib/other", "lib/util.py"],
    ["mv pkg/util.py util.o", "util.o"],
  ])("keeps a file that %j moves to an ignored path", async (command, target) => {
    const content = "first line\nsecond line\nthird line\n";
    const repo = createRepository({ ".gitignore": "lib/\nbuild/\n", "pkg/util.py": content });
    const { runAndCheckpoint } = await openTestWorkspace(writeFiles(repo, { "build/util.py": content }));
    const patch = await runAndCheckpoint(command);
    expect(listPatchPaths(patch).sort()).toEqual([target, "pkg/util.py"].sort());
    expect(readText(applyToCopy(repo, patch), target)).toContain(content);
  });

  test("does not mistake an ignored copy for the target of a rename or deletion", async () => {
    const { runAndCheckpoint } = await openTestWorkspace(
      createRepository({ ".gitignore": "dist/\n", a: "first\n", b: "second\n" }),
    );
    await runAndCheckpoint("mkdir dist; cp b dist/b; sleep 0.02");
    expect(listPatchPaths(await runAndCheckpoint("mv a c; cp c dist/c; rm b"))).toEqual(["a", "b", "c"]);
  });

  test("includes a directory that was renamed, and then replaced by a link", async () => {
    const repo = createRepository({ "old/m.py": "1\n" });
    const patch = await (await openTestWorkspace(repo)).runAndCheckpoint("git mv old core && ln -s core old");
    expect(listPatchPaths(patch)).toEqual(["core/m.py", "old", "old/m.py"]);
  });

  test("includes the target of an edit through a symbolic link", async () => {
    const repo = createRepository({ target: "1\n" });
    symlinkSync("target", join(repo, "link"));
    const { shell, root, snapshots } = await openTestWorkspace(repo);
    await shell.write(`${root}/link`, "2\n");
    await snapshots.checkpoint("link");
    expect(listPatchPaths(snapshots.patch)).toEqual(["target"]);
  });

  test("a failed set-up is reported with its output", async () => {
    const setUp = { commands: ["echo no such package; false"], timeoutSeconds: 30 };
    await expect(openTestWorkspace(createRepository({}), { setUp })).rejects.toThrow(/ended with 1.*no such package/s);
  });
});

test("incremental checkpoints give the same patch as a full checkpoint", async () => {
  const names = ["a/b", "a.b", "a-b", "é z", 'q"\tx', "z"];
  const hostPath = createRepository(Object.fromEntries(names.map((name) => [name, "1\n"])));
  const { shell, root, snapshots } = await openTestWorkspace(hostPath);
  const contents = ["1\n", "2", "diff --git a/z b/z\r\n", Buffer.from([0, 1]), Buffer.from([0xe9, 10])];
  const edits = fc.array(fc.tuple(fc.constantFrom(...names), fc.constantFrom(...contents)), { maxLength: 5 });
  const property = fc.asyncProperty(edits, async (editSequence) => {
    for (const [name, content] of editSequence) {
      await shell.write(`${root}/${name}`, content);
      await snapshots.checkpoint(name);
    }
    const incrementalPatch = snapshots.patch.toString("latin1");
    await snapshots.fullCheckpoint();
    expect(incrementalPatch).toBe(snapshots.patch.toString("latin1"));
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});

test("the store's index has current stat data, so a checkpoint does not rehash every file", async () => {
  const { shell, root, sandbox } = await openTestWorkspace(createRepository({ a: "1\n" }), { type: "none" });
  const stale = await shell.execIn(root, [
    "git",
    `--git-dir=${sandbox.stateDirectory}/git`,
    "--work-tree=.",
    "diff-files",
    "--name-only",
  ]);
  expect([stale.status, stale.stdout.toString()]).toEqual([0, ""]);
});
