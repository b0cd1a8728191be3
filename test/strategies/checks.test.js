import { describe, expect, test } from "vitest";
import { compareCheckResults } from "../../src/checks/verdict.ts";
import { resume } from "../../src/index.ts";
import { callBash, runCli, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory, listPatchPaths } from "../support/repositories.js";

/** Each `*.case` file is a test, which passes if it holds "ok". */
const SUITE = `for file in *.case; do grep -q ok "$file" || { echo "not ok 1 - $file"; failed=1; }; done; exit $failed`;
const FILES = { "suite.sh": SUITE, "a.case": "ok\n", "b.case": "ok\n", "code.txt": "old\n" };
const testCommand = "bash suite.sh";
const FIX = callBash("echo new > code.txt");
const BREAK = callBash("echo no > b.case");
const getLastMessage = ({ prompts }, index) => prompts[index].messages.at(-1).content;
const listCheckPhases = ({ events }) =>
  events.filter(({ type }) => type === "tests").map((event) => [event.phase, event.passed].join(" "));

describe("a run with a test command", () => {
  test("reports only new failures to the agent", async () => {
    const script = [FIX, BREAK, SUBMIT, callBash("echo ok > b.case"), SUBMIT];
    const run = await runScript({ ...FILES, "a.case": "no\n" }, script, { testCommand });
    expect(getLastMessage(run, 3)).toMatch(/not accepted yet.*1 new failure\.\n {2}b\.case\nIts output/s);
    expect(run).toMatchObject({ status: "submitted", calls: 5, checks: [{ verdict: "still-failing" }] });
  });

  test("continues after rejecting a submission made inside a bash command", async () => {
    const script = [callBash("echo no > b.case && submit"), FIX, callBash("echo ok > b.case"), SUBMIT];
    const run = await runScript(FILES, script, { testCommand, config: { checks: { max_returns: 1 } } });
    expect(run).toMatchObject({ status: "submitted", calls: 4, checks: [{ verdict: "passing" }] });
  });

  test("keeps a resumed run's patch if the sandbox dies during a new check's baseline", async () => {
    const { files } = await runScript(FILES, [FIX], { maxSteps: 1 });
    const { status, patch } = await resume(files.directory, { testCommand: "kill -9 $$", env: {} });
    expect([status, listPatchPaths(patch)]).toEqual(["submitted (exit_environment_error)", ["code.txt"]]);
  });

  test("returns a submission at most max_returns times, then reports the regression", async () => {
    const run = await runScript(FILES, [BREAK, SUBMIT], { testCommand });
    expect(listCheckPhases(run)).toEqual(["before true", "after false", "after false", "after false"]);
    expect(run).toMatchObject({ status: "submitted", checks: [{ verdict: "regressed", newFailures: ["b.case"] }] });
  });

  test("reports on the final patch when a limit ends the run", async () => {
    const script = [BREAK, SUBMIT, callBash("echo ok ok > b.case")];
    const run = await runScript(FILES, script, { testCommand, maxSteps: 3 });
    expect(run).toMatchObject({ status: "submitted (exit_cost)", checks: [{ verdict: "passing" }] });
  });

  test("isolates checks from the model's shell state", async () => {
    const alterShell = callBash("echo no > b.case; bash() { true; }; export MINE=kept; cd /");
    const run = await runScript(FILES, [alterShell, SUBMIT, callBash("echo $MINE $CI"), SUBMIT], { testCommand });
    expect(run.checks[0].verdict).toBe("regressed");
    expect(run.outputs[2]).toBe("kept");
  });

  test("keeps what the checks write out of the patch", async () => {
    const writingCommand = "date +%N > coverage.xml; echo changed >> a.case";
    const run = await runScript(FILES, [FIX, SUBMIT], { testCommand: writingCommand });
    expect(listPatchPaths(run.patch)).toEqual(["code.txt"]);
  });

  test("reports a new timeout as a regression", async () => {
    const config = { checks: { timeout: 2, max_returns: 0 } };
    const run = await runScript(FILES, [callBash("echo sleep 99 > suite.sh"), SUBMIT], { testCommand, config });
    expect(run.checks).toMatchObject([{ verdict: "regressed", output: expect.stringContaining("stopped after 2 s") }]);
  });

  test("makes no model call if the command does not exist", async () => {
    const run = await runScript(FILES, [SUBMIT], { testCommand: "no-such-runner" });
    expect(run).toMatchObject({ calls: 0, reason: expect.stringMatching(/cannot run in the sandbox.*not found/s) });
  });

  test("ignores a moved lint finding, but reports an added duplicate", async () => {
    const lintCommand = "! grep -Hn TODO code.txt | sed 's/:TODO/: unfinished/' | grep .";
    const script = [
      callBash("printf 'x\\nTODO\\nTODO\\n' > code.txt"),
      SUBMIT,
      callBash("sed -i.bak 2d code.txt; rm *.bak"),
      SUBMIT,
    ];
    const run = await runScript({ "code.txt": "TODO\n" }, script, { lintCommand });
    expect(getLastMessage(run, 2)).toContain("1 new failure.\n  code.txt unfinished");
    expect(run.checks[0].verdict).toBe("still-failing");
  });

  test("takes its baseline from the untouched code when it is added to a resumed run", async () => {
    const first = await runScript(FILES, [BREAK], { maxSteps: 1 });
    const { url } = await serveScript([SUBMIT]);
    const run = await resume(first.files.directory, { testCommand, maxSteps: 9, apiBase: url, env: {} });
    expect(run.checks[0].verdict).toBe("regressed");
    expect(listPatchPaths(run.patch)).toEqual(["b.case"]);
  });

  test("prints the check result in the summary", async () => {
    const model = await serveScript([callBash("echo ok > a.case"), SUBMIT]);
    const repo = createRepository({ ...FILES, "a.case": "no\n" });
    const flags = [
      "--repo",
      repo,
      "--issue",
      "Fix",
      "--sandbox",
      TEST_SANDBOX_TYPE,
      "--output-dir",
      createTemporaryDirectory(),
    ];
    const { stdout } = await runCli(["run", ...flags, ...model.flags, "--test-command", testCommand]);
    expect(stdout).toContain("Check:    bash suite.sh passes, and failed before");
  });
});

test.each([
  ["names nothing either time", {}, {}, "unclear"],
  ["could not start before, and now names failures", {}, { failures: ["a"] }, "unclear"],
  ["named failures before, and now crashes", { failures: ["a"] }, {}, "regressed"],
  ["timed out before", { timedOut: true, failures: ["a"] }, { failures: ["a", "b"] }, "unclear"],
  ["fails in fewer tests", { failures: ["a", "b"] }, { failures: ["b"] }, "still-failing"],
])("a failing suite that %s", (_, before, after, verdict) => {
  expect(compareCheckResults({ passed: false, ...before }, { passed: false, ...after }).verdict).toBe(verdict);
});
