import { chmodSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { resume } from "../../src/index.ts";
import { createInstanceScript, makeDataset, SOLVE_CALL } from "../eval/helpers.js";
import { callBash, runCli, runScript, SUBMIT, serveScript, startCli } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";

afterEach(() => vi.unstubAllEnvs());

const FILES = { a: "0\n" };
const createScript = (value) => [callBash(`echo ${value} >a`), SUBMIT];

test("concurrent library runs get different default directories", async () => {
  const startRun = (value) => runScript(FILES, createScript(value), { outputDir: undefined });
  vi.stubEnv("XDG_STATE_HOME", createTemporaryDirectory());
  const results = await Promise.all([1, 2].map(startRun));
  const patches = results.map(({ files }) => readFileSync(files.patch, "utf8"));
  expect(patches).toEqual([expect.stringContaining("+1\n"), expect.stringContaining("+2\n")]);
});

test("a second run in the same process is refused the directory of a live run", async () => {
  const outputDir = createTemporaryDirectory();
  let secondRun;
  const beforeAction = async () => {
    secondRun ??= await runScript(FILES, createScript(2), { outputDir }).catch((error) => error);
  };
  const { files } = await runScript(FILES, createScript(1), { outputDir, beforeAction });
  expect(secondRun.message).toContain(`A run is in progress in ${files.directory}`);
  expect(readFileSync(files.patch, "utf8")).toContain("+1\n");
});

test("a stopped process keeps its lock, and a killed one is resumable at once", async () => {
  const outputDirectory = createTemporaryDirectory();
  const model = await serveScript([callBash("echo 1 >a"), { ...SUBMIT, delayMs: 60_000 }, SUBMIT]);
  const flags = ["--repo", createRepository(FILES), "--sandbox", TEST_SANDBOX_TYPE, "--output-dir", outputDirectory];
  const { child, done } = startCli(["run", "--issue", "Fix it.", ...flags, ...model.flags]);
  onTestFinished(() => child.kill("SIGKILL"));
  await vi.waitUntil(() => model.requests.length === 2, { timeout: 30_000 });
  child.kill("SIGSTOP");
  await expect(resume(outputDirectory, { env: {} })).rejects.toThrow("A run is in progress");
  child.kill("SIGKILL");
  await done;
  expect(await resume(outputDirectory, { env: {} })).toMatchObject({ status: "submitted", calls: 2 });
});

test("an archived run is never overwritten after another was deleted", async () => {
  const outputDir = createTemporaryDirectory();
  let files;
  for (const value of [1, 2, 3, 4]) {
    if (value === 4) rmSync(join(files.directory, ".earlier/1"), { recursive: true });
    ({ files } = await runScript(FILES, createScript(value), { outputDir }));
  }
  const id = files.directory.split("/").at(-1);
  for (const index of [2, 3])
    expect(readFileSync(join(files.directory, `.earlier/${index}/${id}.patch`), "utf8")).toContain(`+${index}\n`);
});

test("a batch's files and the seal key are private, and the user's directory keeps its mode", async () => {
  const [outputDirectory, stateDirectory] = [createTemporaryDirectory(), createTemporaryDirectory()];
  chmodSync(outputDirectory, 0o755);
  const previousUmask = process.umask(0);
  onTestFinished(() => process.umask(previousUmask));
  const model = await serveScript(createInstanceScript(() => [SOLVE_CALL]));
  const flags = [...makeDataset({ a: {} }).flags, "--output-dir", outputDirectory, "--grade", "--attempts", "2"];
  const { code } = await runCli(["run-batch", ...flags, ...model.flags], { env: { XDG_STATE_HOME: stateDirectory } });
  const listPaths = (root) => readdirSync(root, { recursive: true }).map((path) => join(root, path));
  const paths = [outputDirectory, stateDirectory].flatMap(listPaths);
  expect(code).toBe(0);
  expect(paths).toContain(join(stateDirectory, "tsugi/seal-key"));
  expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  expect(statSync(outputDirectory).mode & 0o777).toBe(0o755);
});

test("a resume refuses each input that it would ignore", async () => {
  const { files } = await runScript(FILES, createScript(1), { maxSteps: 1 });
  const cases = [
    [{ issue: "Revert it." }, "--issue cannot be used with --resume"],
    [{ config: { problem_statement: { text: "Revert it." } } }, "problem_statement.text cannot change"],
    [{ config: { problem_statement: { id: "other" } } }, "problem_statement.id cannot change"],
    [{ config: { agent: { templates: { system_template: "Be brief." } } } }, "system_template cannot change"],
    [{ outputDir: createTemporaryDirectory() }, "--output-dir cannot change"],
  ];
  for (const [options, message] of cases) await expect(resume(files.directory, options)).rejects.toThrow(message);
  const options = { outputDir: dirname(files.directory), maxSteps: 5, env: {} };
  expect((await resume(files.directory, options)).status).toBe("submitted");
});
