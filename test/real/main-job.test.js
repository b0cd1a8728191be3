import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { callBash, callTool, SUBMIT, serveScript } from "../support/cli.js";
import { PYTHON_IMAGE, startDocker } from "../support/engines.js";
import { applyToCopy, createRepository, createTemporaryDirectory, git, writeFiles } from "../support/repositories.js";
import { getDataPath } from "./data.js";

const PROJECT = fileURLToPath(new URL("../..", import.meta.url));
const temporaryRoot = mkdtempSync(join(tmpdir(), "tsugi-real-"));
const exec = async (cwd, [program, ...args], env) =>
  (await promisify(execFile)(program, args, { cwd, env: { ...process.env, ...env } })).stdout;

/** Installs the package as a user would, and returns the project that has it. */
async function installPackage(name, source) {
  const project = writeFiles(join(temporaryRoot, name), { "package.json": "{}" });
  await exec(project, ["npm", "install", "--silent", "--engine-strict", "--allow-git=all", source]);
  return project;
}

/** Downloads a source release from PyPI and returns it as a git repository. */
async function downloadRelease(name, version) {
  const directory = createTemporaryDirectory();
  await exec(directory, [
    "python3",
    "-m",
    "pip",
    "download",
    "-q",
    "--no-deps",
    `--no-binary=${name}`,
    `${name}==${version}`,
  ]);
  await exec(directory, ["tar", "-xzof", `${name}-${version}.tar.gz`]);
  return createRepository({ ".gitignore": ".deps\n" }, join(directory, `${name}-${version}`));
}

let project;
let command;
beforeAll(async () => {
  // `npm pack` rebuilds `dist`, so it runs in a clone to avoid disturbing concurrent tests.
  git(temporaryRoot, "clone", "-q", PROJECT, "clone");
  await exec(join(temporaryRoot, "clone"), ["npm", "ci", "--silent"]);
  mkdirSync(join(temporaryRoot, "packed"));
  await exec(join(temporaryRoot, "clone"), ["npm", "pack", "--silent", "--pack-destination", "../packed"]);
  project = await installPackage(
    "from-pack",
    join(temporaryRoot, "packed", readdirSync(join(temporaryRoot, "packed"))[0]),
  );
  command = join(project, "node_modules/.bin/tsugi");
});
afterAll(() => rmSync(temporaryRoot, { recursive: true, force: true }));

test.each(["bwrap", "docker"])("the installed command fixes a SWE-bench issue under %s", async (sandbox) => {
  const rows = await parquetReadObjects({
    file: await asyncBufferFromFile(getDataPath("swe-bench/lite-dev.parquet")),
    compressors,
  });
  const instance = rows.find(({ instance_id }) => instance_id === "marshmallow-code__marshmallow-1359");
  const repo = await downloadRelease("marshmallow", "3.0.0");
  await exec(repo, [
    "python3",
    "-m",
    "pip",
    "install",
    "-q",
    "--target",
    ".deps",
    "pytest==7.4.4",
    "pytz",
    "simplejson",
    "setuptools==68.2.2",
  ]);
  // This release needs distutils, which importing setuptools supplies.
  const buildPytestCommand = (tests) =>
    `PYTHONPATH=.deps:src python3 -c 'import setuptools, pytest; exit(pytest.main())' -q ${tests}`;
  const runHiddenTests = (directory) =>
    exec(applyToCopy(directory, instance.test_patch), [
      "sh",
      "-c",
      buildPytestCommand(JSON.parse(instance.FAIL_TO_PASS).join(" ")),
    ]).then(
      () => "pass",
      ({ stdout, stderr }) => stdout + stderr,
    );
  expect(await runHiddenTests(repo)).toMatch(/AttributeError: '(List|Tuple)' object has no attribute 'opts'/);

  const model = await serveScript(({ messages }, index) => {
    const [, path, line] = /^(\S+):(\d+): +or getattr/m.exec(messages[3]?.content) ?? [];
    const callReplace = (new_text) =>
      callTool("replace", { edits: [{ path, old_text: "getattr(schema.opts", new_text }] });
    return [
      callBash("rg -nF 'getattr(schema.opts' src"),
      callTool("read", { paths: [`${path}:${line}`] }),
      callReplace("getattr((self.root.opts"),
      callReplace("getattr(self.root.opts"),
      callBash(buildPytestCommand("tests/test_fields.py")),
      SUBMIT,
    ][index];
  });
  const engine = sandbox === "docker" ? await startDocker() : undefined;
  onTestFinished(() => engine?.stop());
  const flags = [
    "--sandbox",
    sandbox,
    ...(engine ? ["--image", PYTHON_IMAGE] : []),
    "--output-dir",
    createTemporaryDirectory(),
    "--json",
  ];
  const { exit_status, files, changes } = JSON.parse(
    await exec(repo, [command, "run", "--issue", instance.problem_statement, ...model.flags, ...flags], engine?.env),
  );

  const steps = JSON.parse(readFileSync(files.trajectory, "utf8")).trajectory;
  expect(steps.map(({ extra_info }) => extra_info.status)).toEqual(["ok", "ok", "refused", "ok", "ok", "ok"]);
  expect([exit_status, changes]).toEqual([
    "submitted",
    [{ path: "src/marshmallow/fields.py", isNew: false, added: 1, removed: 1 }],
  ]);
  expect(git(repo, "status", "--porcelain")).toBe("");
  expect(await runHiddenTests(applyToCopy(repo, readFileSync(files.patch)))).toBe("pass");
});

test("a recorded GPT-4 run replays to its recorded change, with the same edits refused", async () => {
  const samples = createTemporaryDirectory();
  await exec(samples, ["tar", "-xzf", getDataPath("trajectories/swe-agent-samples.tar.gz")]);
  const path = join(samples, "pydicom-gpt4.traj");
  const replay = [command, "run-replay", "--traj_path", path, "--output-dir", createTemporaryDirectory(), "--json"];
  const { patch, files } = JSON.parse(await exec(await downloadRelease("pydicom", "2.2.0"), replay));

  const [recorded, replayed] = [path, files.trajectory].map((file) => JSON.parse(readFileSync(file, "utf8")));
  const getChangedLines = (diff) => diff.split(/\r?\n/).filter((line) => /^[-+]/.test(line));
  expect(getChangedLines(patch)).toEqual(getChangedLines(recorded.info.submission));
  const refusedSteps = replayed.trajectory.flatMap(({ extra_info }, step) =>
    extra_info.status === "refused" ? step : [],
  );
  expect(refusedSteps).toEqual([5, 6, 7]);
});

test("the installed library's declarations type-check", async () => {
  const program =
    'import { run } from "tsugi";\nconst { status }: { status: string } = await run({ issue: "x", maxSteps: 1 });\n';
  writeFiles(project, { "right.mts": program, "wrong.mts": program.replace("maxSteps", "maxStep") });
  const tsc = [
    join(PROJECT, "node_modules/.bin/tsc"),
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
  ];
  await exec(project, [...tsc, "right.mts"]);
  await expect(exec(project, [...tsc, "wrong.mts"])).rejects.toMatchObject({
    stdout: expect.stringContaining("maxStep"),
  });
  expect(await exec(project, ["node", "-e", 'import("tsugi").then(({ run }) => console.log(typeof run))'])).toBe(
    "function\n",
  );
});

test("the demo runs from a fresh clone, and the command from a git URL", async () => {
  expect(await exec(join(temporaryRoot, "clone"), ["npm", "run", "demo"], { TMPDIR: temporaryRoot })).toMatch(
    /This is a replay.*refused.*Status: +submitted/s,
  );
  const fromGit = await installPackage("from-git", `git+${pathToFileURL(join(temporaryRoot, "clone"))}`);
  const demo = join(fromGit, "node_modules/tsugi/examples/demo");
  const replay = [
    "run-replay",
    "--traj_path",
    join(demo, "fix.traj"),
    "--repo",
    join(demo, "repo"),
    "--output-dir",
    createTemporaryDirectory(),
  ];
  expect(await exec(fromGit, [join(fromGit, "node_modules/.bin/tsugi"), ...replay])).toContain("src/cart.js +1 -1");
});
