import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callBash, readResult, runCli, SUBMIT, startCli } from "../support/cli.js";
import { createTemporaryDirectory, listPatchPaths, writeFiles } from "../support/repositories.js";
import { CHANGE, ID, setUpRun } from "./run-setup.js";

describe("a signal", () => {
  async function interruptRun(signal) {
    const tmpDirectory = createTemporaryDirectory();
    const marker = `sleep 98${process.pid}`;
    const script = [
      CHANGE,
      callBash(`cd .git; ${marker} & echo more >>../a.txt`),
      { delayMs: 60_000 },
      callBash("cat a.txt"),
      SUBMIT,
    ];
    const context = await setUpRun(script);
    const { child, done } = startCli(context.args, { env: { TMPDIR: tmpDirectory } });
    await expect.poll(() => context.model.requests.length, { timeout: 30_000 }).toBe(3);
    child.kill(signal);
    const ended = await done;
    const listOrphans = () => [
      ...readdirSync(tmpDirectory),
      ...execFileSync("ps", ["-eo", "args"])
        .toString()
        .split("\n")
        .filter((line) => line === marker),
    ];
    await expect.poll(listOrphans, { timeout: 30_000 }).toEqual([]);
    expect(readResult(context.outputDirectory, ID, "patch")).toContain("+2\n+more\n");
    return { ...context, ...ended };
  }

  test("Ctrl-C ends the run with its patch", async () => {
    expect(await interruptRun("SIGINT")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("submitted (exit_interrupted)"),
    });
  });

  test("a command interrupted by Ctrl-C is reported as failed, not timed out", async () => {
    const marker = `sleep 97${process.pid}`;
    const { child, done } = startCli((await setUpRun([callBash(marker)])).args);
    const listProcesses = () => execFileSync("ps", ["-eo", "args"]).toString().split("\n");
    await expect.poll(listProcesses, { timeout: 30_000 }).toContain(marker);
    child.kill("SIGINT");
    expect((await done).stdout).toContain(`failed: ${marker}\n`);
  });

  test("SIGKILL leaves the patch and no temporary file or process, and the run can be resumed", async () => {
    const { outputDirectory, model } = await interruptRun("SIGKILL");
    appendFileSync(join(outputDirectory, ID, `${ID}.jsonl`), Buffer.from('{"type":"rep\xe7', "latin1"));
    const { code, stdout } = await runCli(["run", "--resume", outputDirectory, "--json"]);
    expect([code, JSON.parse(stdout).steps, listPatchPaths(JSON.parse(stdout).patch)]).toEqual([0, 4, ["a.txt"]]);
    const [before, after] = [2, 4].map((index) => model.requests[index].body.messages);
    expect(after.slice(0, before.length)).toEqual(before);
    expect(after.at(-1).content).toBe("2\nmore");
    expect(await runCli(["run", "--resume", outputDirectory])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/submitted already/),
    });
  });

  test("a resume onto a changed repository is refused, and the patch kept", async () => {
    const { outputDirectory, repo } = await interruptRun("SIGKILL");
    writeFiles(repo, { "a.txt": "other\n" });
    expect(await runCli(["run", "--resume", join(outputDirectory, ID)])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/no longer applies/),
    });
    expect(readResult(outputDirectory, ID, "patch")).toContain("+2\n+more\n");
  });
});

describe("a log without a valid signature", () => {
  async function runOneStep(env) {
    const { args, outputDirectory, model } = await setUpRun([CHANGE, SUBMIT]);
    await runCli([...args, "--max-steps", "1"], { env });
    return { outputDirectory, model, resumeArgs: ["run", "--resume", outputDirectory, "--max-steps", "2"] };
  }

  test("can be read, and is resumed only when the user trusts it", async () => {
    const { resumeArgs, model } = await runOneStep({ XDG_STATE_HOME: createTemporaryDirectory() });
    expect(await runCli(resumeArgs)).toMatchObject({ code: 2, stderr: expect.stringContaining("--trust-log") });
    expect((await runCli([...resumeArgs, "--print_config"])).stdout).toContain(`api_base: ${model.url}`);
    expect(model.requests).toHaveLength(1);
    expect((await runCli([...resumeArgs, "--trust-log"])).code).toBe(0);
  });

  test("runs no command injected into its settings", async () => {
    const { resumeArgs, outputDirectory } = await runOneStep();
    const [first, ...rest] = readResult(outputDirectory, ID, "jsonl").split("\n");
    const started = JSON.parse(first);
    const markerPath = join(outputDirectory, "mark");
    started.config.env.deployment = { type: "command", network: true, command: `touch ${markerPath}; env` };
    writeFiles(outputDirectory, { [`${ID}/${ID}.jsonl`]: [JSON.stringify(started), ...rest].join("\n") });
    expect([(await runCli(resumeArgs)).code, existsSync(markerPath)]).toEqual([2, false]);
  });
});
