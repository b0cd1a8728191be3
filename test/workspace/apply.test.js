import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { applyToCheckout } from "../../src/workspace/apply/apply.ts";
import { planWrites } from "../../src/workspace/apply/merge.ts";
import { readPatchedFiles } from "../../src/workspace/apply/patched-files.ts";
import { writeAll } from "../../src/workspace/apply/transaction.ts";
import { callBash, runCli, runScript, SUBMIT } from "../support/cli.js";
import { createRepository, createTemporaryDirectory, git, writeFiles } from "../support/repositories.js";
import { openTestWorkspace } from "../support/workspace.js";

/** The write to the checkout with the number `failAt` fails, and with `isPermanent` so do all later ones. */
const faults = vi.hoisted(() => ({ failAt: 0, callCount: 0, isPermanent: false }));
vi.mock("node:fs", async (importOriginal) => {
  const original = await importOriginal();
  const withFault =
    (name) =>
    (...args) => {
      const isCheckoutWrite = faults.failAt > 0 && String(args.at(name === "symlinkSync" ? 1 : 0)).includes("/repo/");
      if (
        isCheckoutWrite &&
        (++faults.callCount === faults.failAt || (faults.isPermanent && faults.callCount > faults.failAt))
      )
        throw Object.assign(new Error("ENOSPC"), { errno: -28 });
      return original[name](...args);
    };
  const names = ["renameSync", "writeFileSync", "mkdirSync", "symlinkSync", "chmodSync"];
  return { ...original, ...Object.fromEntries(names.map((name) => [name, withFault(name)])) };
});

function runWithFault(action, failAt, isPermanent = false) {
  Object.assign(faults, { failAt, callCount: 0, isPermanent });
  try {
    return action();
  } finally {
    faults.failAt = 0;
  }
}

const runBash = (cwd, command) => execFileSync("bash", ["-c", command], { cwd, stdio: "pipe" });
const createLines = (name) => Array.from({ length: 12 }, (_, index) => `${name} ${index + 1}\n`).join("");

/** Every file and link outside `.git`, with its executable bit and bytes. */
function readTree(directory, prefix = "") {
  const entries = fs
    .readdirSync(join(directory, prefix), { withFileTypes: true })
    .filter(({ name }) => name !== ".git");
  return Object.assign(
    {},
    ...entries.map((entry) => {
      const [name, path] = [prefix + entry.name, join(directory, prefix, entry.name)];
      if (entry.isDirectory()) return readTree(directory, `${name}/`);
      if (entry.isSymbolicLink()) return { [name]: `link ${fs.readlinkSync(path)}` };
      return { [name]: `${fs.statSync(path).mode & 0o100} ${fs.readFileSync(path, "latin1")}` };
    }),
  );
}

async function createRequest(repo, commands) {
  const { runAndCheckpoint, snapshots, close } = await openTestWorkspace(repo);
  for (const command of commands) await runAndCheckpoint(command);
  await snapshots.fullCheckpoint();
  const request = { patch: snapshots.patch, basePatch: await snapshots.createBasePatch() };
  await close();
  return request;
}

const COMMIT = "git add -A && git -c user.name=t -c user.email=t@localhost commit -qm More";
const CONFIGURATIONS = {
  filter: `git config filter.strip.clean "grep -v ' 9'"; echo 'a.txt filter=strip' >>.gitattributes; touch a.txt; ${COMMIT}`,
  ident: `echo 'b.txt ident' >>.gitattributes; echo '$Id$' >>b.txt; ${COMMIT}; rm b.txt; git checkout b.txt`,
  autocrlf: "git config core.autocrlf true; rm dir/c.txt; git checkout dir/c.txt",
  encoding: `echo 'wide.txt working-tree-encoding=UTF-16LE' >>.gitattributes; printf 'w\\0\\n\\0' >wide.txt; ${COMMIT}`,
  splitIndex: "git update-index --split-index",
  uncommitted: "echo unsaved >>a.txt; echo unsaved >notes; git rm -q --cached b.txt",
};
/** Each uses its own paths or lines, so that any subset can run in order. */
const AGENT_CHANGES = [
  "perl -pi -e 's/^a 2/a two/' a.txt",
  "perl -pi -e 's/^b 2/b two/' b.txt; chmod +x b.txt",
  "printf 'x\\0' >>wide.txt",
  "echo more >>dist/bundle.js",
  "perl -pi -e 's/^lib 2/lib two/' sub/lib.txt; echo new >sub/new.txt",
  "mv old core && ln -s core old",
  "rm file; mkdir -p file/deep; printf '\\0\\1' >'file/deep/é *'",
  "mkdir -p out; mv moved.txt out/",
  "perl -pi -e 's/^c 2/c two/' dir/c.txt",
  "rm deleted.txt",
];
/** These commute with every agent change, though they are within a hunk's context. */
const USER_EDITS = ["a.txt", "b.txt", "dir/c.txt", "sub/lib.txt"]
  .map((path) => `perl -pi -e 's/ 4/ four/' ${path}`)
  .concat("echo mine >mine.txt", "chmod +x a.txt");
/** Each conflicts with the agent change of the given index. */
const CONFLICTS = [
  [0, "a.txt", "perl -pi -e 's/^a 2/a mine/' a.txt"],
  [1, "b.txt", "rm b.txt"],
  [4, "sub/new.txt", "echo mine >sub/new.txt"],
  [5, "old", "echo mine >old/mine.txt"],
  [9, "deleted.txt", "echo mine >>deleted.txt"],
];

function createConfiguredRepository(objectFormat, hasSubmodule, configurations) {
  const paths = [
    "a.txt",
    "b.txt",
    "dir/c.txt",
    "dist/bundle.js",
    "old/m.txt",
    "file",
    "moved.txt",
    "deleted.txt",
    "sub/lib.txt",
  ];
  const files = Object.fromEntries(paths.map((path) => [path, createLines(/(\w+)(\.\w+)?$/.exec(path)[1])]));
  const repo = writeFiles(join(createTemporaryDirectory(), "repo"), files);
  const init = `git init -q --object-format=${objectFormat}`;
  if (hasSubmodule) runBash(join(repo, "sub"), `${init}; ${COMMIT}`);
  runBash(repo, `${init}; git add dist; printf 'dist/\\nout/\\n' >.gitignore; ${COMMIT}`);
  for (const name of configurations) runBash(repo, CONFIGURATIONS[name]);
  return repo;
}

test("applying gives the agent's files merged with the user's, or changes nothing", { timeout: 180_000 }, async () => {
  const scenario = fc.record({
    objectFormat: fc.constantFrom("sha1", "sha256"),
    hasSubmodule: fc.boolean(),
    configurations: fc.subarray(Object.keys(CONFIGURATIONS)),
    agentChanges: fc.subarray(AGENT_CHANGES, { minLength: 1 }),
    userEdits: fc.subarray(USER_EDITS),
    conflict: fc.option(fc.constantFrom(...CONFLICTS), { nil: undefined, freq: 2 }),
    failAt: fc.integer({ min: 1, max: 24 }),
  });
  const outcomeCounts = { conflicts: 0, failures: 0, merges: 0 };
  const property = fc.asyncProperty(
    scenario,
    async ({ objectFormat, hasSubmodule, configurations, agentChanges, userEdits, conflict, failAt }) => {
      const repo = createConfiguredRepository(objectFormat, hasSubmodule, configurations);
      const expected = createTemporaryDirectory();
      runBash(repo, `cp -a . ${expected}`);
      runBash(expected, [...agentChanges, ...userEdits].join("\n"));
      const request = await createRequest(repo, agentChanges);
      const [, conflictPath, conflictingEdit] =
        conflict && agentChanges.includes(AGENT_CHANGES[conflict[0]]) ? conflict : [];
      runBash(repo, [...userEdits, conflictingEdit ?? ":"].join("\n"));

      const before = readTree(repo);
      const reason = runWithFault(() => applyToCheckout(repo, request), failAt);
      if (reason) expect(readTree(repo)).toEqual(before);
      if (conflictPath) {
        outcomeCounts.conflicts++;
        expect(reason).toBe(`The patch conflicts with your files: ${conflictPath}.`);
        return;
      }
      if (reason) expect(reason).toMatch(/^Cannot write .*: no space left on device/);
      outcomeCounts[reason ? "failures" : "merges"]++;
      // After a success, this applies the patch a second time, which must change nothing.
      expect([applyToCheckout(repo, request), readTree(repo)]).toEqual([undefined, readTree(expected)]);
    },
  );
  const combined = {
    hasSubmodule: true,
    configurations: Object.keys(CONFIGURATIONS),
    agentChanges: AGENT_CHANGES,
    userEdits: USER_EDITS,
  };
  const examples = [
    [{ ...combined, objectFormat: "sha256", failAt: 20 }],
    [{ ...combined, objectFormat: "sha1", failAt: 0 }],
    [{ ...combined, objectFormat: "sha1", failAt: 0, hasSubmodule: false, conflict: CONFLICTS[3] }],
  ];
  await fc.assert(property, { seed: 1, examples, numRuns: Number(process.env.TSUGI_PROPERTY_RUNS ?? 12) });
  expect(Math.min(...Object.values(outcomeCounts))).toBeGreaterThan(0);
});

test("a failure at any write is rolled back, and a failed rollback names where the files are", async () => {
  const repo = createConfiguredRepository("sha1", false, []);
  const request = await createRequest(repo, [AGENT_CHANGES.join("\n")]);
  const before = readTree(repo);
  const workDirectory = createTemporaryDirectory();
  const files = readPatchedFiles(workDirectory, repo, request.patch, request.basePatch);
  const { writes } = planWrites(workDirectory, repo, files);
  let failAt = 1;
  for (; ; failAt++) {
    try {
      runWithFault(() => writeAll(repo, writes), failAt);
      break;
    } catch (error) {
      expect([error.message, readTree(repo)]).toEqual([expect.stringMatching(/^Cannot write .*no space left/), before]);
    }
  }
  expect(failAt).toBeGreaterThan(30);

  const other = createConfiguredRepository("sha1", false, []);
  expect(() => runWithFault(() => applyToCheckout(other, request), failAt - 1, true)).toThrow(
    /could not be restored; their contents are in .*\.tsugi-apply-/,
  );
  expect(Object.values(readTree(other))).toEqual(expect.arrayContaining(Object.values(before)));
});

test("a directory that still holds ignored files is replaced only if they are caches", async () => {
  const repo = writeFiles(createRepository({ ".gitignore": "*.db\n", "old/m.py": "1\n" }), {
    "old/__pycache__/m.pyc": "",
    "old/data.db": "1",
  });
  const request = await createRequest(repo, ["rm -r old; echo file >old"]);
  expect(applyToCheckout(repo, request)).toBe("The patch conflicts with your files: old.");
  fs.rmSync(join(repo, "old/data.db"));
  expect([applyToCheckout(repo, request), readTree(repo).old]).toEqual([undefined, "0 file\n"]);
});

test("nothing is written through a link that replaced a directory", async () => {
  const [repo, outside] = [createRepository({ "dir/a": "1\n" }), writeFiles(createTemporaryDirectory(), { a: "1\n" })];
  const request = await createRequest(repo, ["echo 2 | tee dir/a >dir/b"]);
  runBash(repo, `rm -r dir; ln -s ${outside} dir`);
  expect(applyToCheckout(repo, request)).toBe("The patch conflicts with your files: dir/a, dir/b.");
  expect(readTree(outside)).toEqual({ a: "0 1\n" });
});

test("a file keeps its permissions, and a patch without its base applies by context", async () => {
  const repo = createRepository({ a: createLines("a"), "dir/b": "1\n" });
  const { patch } = await createRequest(repo, [`${AGENT_CHANGES[0].replace("a.txt", "a")}; rm -r dir`]);
  runBash(repo, "echo mine >>a; chmod 600 a");
  expect(applyToCheckout(repo, { patch })).toBeUndefined();
  expect(readTree(repo)).toEqual({ a: `0 ${createLines("a").replace("a 2", "a two")}mine\n` });
  expect([fs.statSync(join(repo, "a")).mode & 0o777, fs.existsSync(join(repo, "dir"))]).toEqual([0o600, false]);
});

test("--apply changes nothing on another branch, where tsugi apply merges and reports the branch", async () => {
  const repo = createRepository({ a: "1\n2\n3\n" });
  const onEvent = ({ type }) =>
    type === "observation" && runBash(repo, "git checkout -qB release; printf '1\\n2\\nmine\\n' >a");
  const { applied, files } = await runScript({}, [callBash("printf 'one\\n2\\n3\\n' >a"), SUBMIT], {
    repo,
    apply: true,
    onEvent,
  });
  expect(applied).toBe("The run started on the branch main, and the checkout is now on release.");
  expect(readTree(repo)).toEqual({ a: "0 1\n2\nmine\n" });
  expect(await runCli(["apply", files.directory], { cwd: repo })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("another branch: main"),
  });
  expect(readTree(repo)).toEqual({ a: "0 one\n2\nmine\n" });
});

test("tsugi apply refuses a patch that breaks a check, unless --allow-failing-checks is set", async () => {
  const config = { checks: { max_returns: 0 } };
  const { repo, files } = await runScript({ a: "1\n" }, [callBash("echo 2 >a"), SUBMIT], {
    testCommand: "grep -q 1 a",
    config,
  });
  const apply = (...flags) => runCli(["apply", files.directory, "--repo", repo, ...flags]);
  expect(await apply()).toMatchObject({ code: 1, stderr: expect.stringContaining("--allow-failing-checks") });
  expect(git(repo, "status", "--short")).toBe("");
  expect([(await apply("--allow-failing-checks")).code, readTree(repo)]).toEqual([0, { a: "0 2\n" }]);
});
