import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compareCheckResults, getBlockingReason } from "../../src/checks/verdict.ts";
import { inWorkspace, readLog } from "../../src/index.ts";
import { getFinalCheckResults } from "../../src/run/apply-run.ts";
import { FIX_SCRIPT, startForgeProject } from "../forge/support.js";
import { createAttemptResponder, FILES, formatEditBlock, writeAnswer } from "../strategies/helpers.js";
import { runCli, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";

const EVENTS = {
  passes: { passed: true },
  fails: { exitCode: 1, failures: ["a"] },
  crashes: { exitCode: 1, failures: [] },
  timeout: { timedOut: true, failures: [] },
  unbuilt: { exitCode: 2, failures: ["a"], notRun: "ran no test (build error)" },
  empty: { exitCode: 0, failures: [], notRun: "ran no test (none was found)" },
};

test.each([
  ["unbuilt", "passes", "fixed", false],
  ["unbuilt", "fails", "unclear", false],
  ["unbuilt", "crashes", "unverified", true],
  ["unbuilt", "timeout", "unverified", true],
  ["unbuilt", "unbuilt", "not-run", true],
  ["unbuilt", "empty", "not-run", true],
  ["empty", "empty", "not-run", true],
  ["empty", "passes", "fixed", false],
  ["empty", "fails", "regressed", true],
  ["passes", "empty", "regressed", true],
  ["passes", "unbuilt", "regressed", true],
  ["fails", "unbuilt", "regressed", true],
  ["fails", "fails", "still-failing", false],
  ["crashes", "unbuilt", "not-run", true],
  ["timeout", "timeout", "unverified", true],
])("before: %s, after: %s gives %s", (before, after, verdict, isBlocked) => {
  const result = compareCheckResults(EVENTS[before], EVENTS[after]);
  expect([result.verdict, getBlockingReason([result]) !== undefined]).toEqual([verdict, isBlocked]);
});

const ZERO_TESTS = "echo 'Ran 0 tests in 0.000s'";
const BLOCKED_CASES = [
  ["regressed", "! grep -q 42 *.txt", "fails in a new way"],
  ["not-run", ZERO_TESTS, "ran no test"],
];

describe.each(BLOCKED_CASES)("a patch with the verdict %s", (verdict, command, description) => {
  const checkFlags = ["--test-command", command, "--checks.max_returns", "0", "--json"];

  test.each([
    [[], "41\n", expect.stringContaining(description)],
    [["--allow-failing-checks"], "42\n", true],
  ])("exits 1, and --apply %j leaves %j", async (overrideFlags, expectedContent, applied) => {
    const [model, repo] = [await serveScript([writeAnswer(42), SUBMIT]), createRepository(FILES)];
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
    const { code, stdout } = await runCli([
      "run",
      "--apply",
      ...flags,
      ...model.flags,
      ...checkFlags,
      ...overrideFlags,
    ]);
    const summary = JSON.parse(stdout);
    expect(summary).toMatchObject({ applied, checks: [{ verdict }] });
    expect([code, readFileSync(join(repo, "answer.txt"), "utf8")]).toEqual([1, expectedContent]);
    expect(getFinalCheckResults(readLog(summary.files.log))).toMatchObject([{ verdict }]);
  });

  test("is pushed only with --allow-failing-checks", async () => {
    const forge = await startForgeProject("github");
    const args = ["run", "--issue", forge.issueUrl(), "--open-pr", ...checkFlags];
    const { code, stdout } = await forge.tsugi(args, FIX_SCRIPT);
    expect([code, forge.branches(), forge.pulls]).toEqual([1, ["trunk"], []]);
    expect(JSON.parse(stdout).pull_request.reason).toContain(description);
    await forge.tsugi([...args, "--allow-failing-checks"], FIX_SCRIPT);
    expect(forge.pulls[0].body).toContain(description);
  });
});

test("the model is told that no test ran", async () => {
  const { prompts } = await runScript(FILES, [writeAnswer(42), SUBMIT], { testCommand: ZERO_TESTS });
  expect(JSON.stringify(prompts[0].messages)).toMatch(/It ran no test \(.*\) before your changes/);
});

test("doctor reports that no test ran", async () => {
  const forge = await startForgeProject("github");
  const { code, stdout } = await forge.tsugi(["doctor", "--test-command", ZERO_TESTS], FIX_SCRIPT, {
    cwd: forge.clone(),
  });
  expect([code, stdout]).toEqual([2, expect.stringMatching(/missing +tests .*ran no test/)]);
  expect(stdout).not.toContain("Ready to run");
});

test("a one-shot pipeline reports that no test ran", async () => {
  const script = [{ text: formatEditBlock("answer.txt", "41\n", "42\n") }];
  const { checks } = await runScript(FILES, script, { config: "rag", testCommand: ZERO_TESTS });
  expect(checks).toMatchObject([{ verdict: "not-run" }]);
});

test("an attempt whose tests run is preferred to one whose tests do not", async () => {
  const testCommand = `if grep -q 43 answer.txt; then echo 'not ok 1 - a'; else echo 'FAIL\tm [build failed]'; fi; false`;
  const script = createAttemptResponder([42, 43].map((value) => [writeAnswer(value), SUBMIT]));
  const { textPatch, files } = await runScript(FILES, script, { attempts: 2, testCommand });
  expect(textPatch).toContain("+43");
  expect(getFinalCheckResults(readLog(files.log))).toMatchObject([{ verdict: "unclear" }]);
});

test("a patch from a strategy that runs no check is unverified", async () => {
  const strategy = (task, context) =>
    inWorkspace(task, context, async ({ shell, root }) => {
      await shell.write(`${root}/answer.txt`, "42\n");
      return { ending: "submitted" };
    });
  const report = await runScript(FILES, [], { strategy, testCommand: "true", apply: true });
  expect(report).toMatchObject({ checks: [{ verdict: "unverified" }], applied: expect.stringContaining("no result") });
});

test("a log that does not end with run_ended has no verified result", async () => {
  const { files } = await runScript(FILES, [writeAnswer(42), SUBMIT], { testCommand: "sh test.sh" });
  const events = readLog(files.log);
  expect(getFinalCheckResults(events)).toMatchObject([{ verdict: "fixed" }]);
  expect(getFinalCheckResults(events.slice(0, -1))).toMatchObject([{ verdict: "unverified" }]);
});
