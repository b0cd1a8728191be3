import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callBash, runCli, SUBMIT, serveScript } from "../support/cli.js";
import { createRepository, writeFiles } from "../support/repositories.js";
import { FIX_PATCH, makeDataset } from "./helpers.js";

async function runGrade(dataset, ...flags) {
  const { code, stdout, stderr } = await runCli(["grade", ...dataset.flags, "--json", "--workers", "2", ...flags]);
  return { code, stderr, summary: stdout && JSON.parse(stdout) };
}

function writePredictions(dataset, patches) {
  const path = join(dataset.root, "preds.json");
  const rows = Object.entries(patches).map(([id, patch]) => ({
    instance_id: id,
    model_name_or_path: "us/m",
    model_patch: patch,
  }));
  writeFileSync(path, JSON.stringify(rows));
  return ["--predictions", path];
}

test("--predictions gold resolves the instance and none does not", async () => {
  const dataset = makeDataset({ a: {} });
  expect((await runGrade(dataset, "--predictions", "gold")).summary).toMatchObject({
    resolved_ids: ["a"],
    resolve_rate: 1,
  });
  expect(await runGrade(dataset, "--predictions", "none")).toMatchObject({
    code: 0,
    summary: { unresolved_ids: ["a"] },
  });
  expect(dataset.text("logs/run_evaluation/tsugi/none/a/test_output.txt")).toContain("FAILED test_answer");
});

test("classifies each kind of prediction in SWE-bench's summary", async () => {
  const hanging = { eval_script: "echo begun; sleep 999" };
  const drifted = { repo_path: createRepository({ "answer.txt": "new line\nwrong\nlast\n" }) };
  const dataset = makeDataset({ good: {}, drifted, bad: {}, empty: {}, conflict: {}, hanging, absent: {} });
  const patches = {
    good: FIX_PATCH.trimEnd(),
    drifted: "--- a/answer.txt\n+++ b/answer.txt\n@@ -1,3 +1,3 @@\n old line\n-wrong\n+right\n last\n",
    bad: FIX_PATCH.replace("right", "worse"),
    empty: null,
    conflict: FIX_PATCH.replace("wrong", "other"),
    hanging: FIX_PATCH,
    unknown: FIX_PATCH,
  };
  const { code, stderr, summary } = await runGrade(
    dataset,
    ...writePredictions(dataset, patches),
    "--test-timeout",
    "5",
  );
  expect(code).toBe(0);
  expect(stderr).toContain("1 prediction with an unknown instance_id, such as unknown");
  expect(summary).toMatchObject({
    total_instances: 7,
    submitted_instances: 6,
    resolved_ids: ["drifted", "good"],
    unresolved_ids: ["bad"],
    empty_patch_ids: ["empty"],
    error_ids: ["conflict", "hanging"],
    incomplete_ids: ["absent"],
    infra_failure_ids: [],
    failure_reasons: { conflict: "patch_did_not_apply", hanging: "tests_timed_out" },
  });
  expect(dataset.read("us__m.tsugi.json")).toEqual(summary);
});

test("passing results with a nonzero test exit code do not resolve the instance", async () => {
  const script = "echo '>>>>> Start Test Output'\necho PASSED test_answer; false\necho '>>>>> End Test Output'\n";
  const dataset = makeDataset({ a: { eval_script: script } });
  expect((await runGrade(dataset, "--predictions", "gold")).summary.unresolved_ids).toEqual(["a"]);
});

test("an unknown log_parser is graded as an error and does not affect other instances", async () => {
  const dataset = makeDataset({ a: {}, odd: { log_parser: "parse_log_odd" } });
  expect(await runGrade(dataset, "--predictions", "gold")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Unknown log_parser parse_log_odd"),
    summary: { resolved_ids: ["a"], unresolved_ids: [], error_ids: ["odd"] },
  });
});

test("grades existing logs without running tests", async () => {
  const dataset = makeDataset({ a: { eval_script: "exit 1" }, b: {}, c: {} });
  const log = (line) => `>>>>> Start Test Output\r\n${line} test_answer\r\n>>>>> End Test Output\r\n`;
  writeFiles(dataset.root, { "old/a/test_output.txt": log("PASSED"), "old/b/test_output.txt": log("FAILED") });
  const { summary } = await runGrade(dataset, "--logs", join(dataset.root, "old"));
  expect(summary).toMatchObject({ resolved_ids: ["a"], unresolved_ids: ["b"], incomplete_ids: ["c"] });
  expect((await runGrade(dataset, "--logs", dataset.root)).stderr).toContain("has no ID/test_output.txt");
  expect((await runGrade(dataset)).stderr).toContain("Pass either --predictions or --logs");
});

describe("a HumanEvalFix task", () => {
  function makeTask() {
    const dataset = makeDataset({});
    const task = {
      task_id: "JavaScript/0",
      entry_point: "double",
      prompt: "/* Doubles n. */\nconst double = (n) => {\n",
      buggy_solution: "  return n + 2\n}\n",
      canonical_solution: "  return 2 * n\n}\n",
      test: "console.assert(double(5) === 10)\n",
    };
    writeFileSync(dataset.path, JSON.stringify(task));
    return dataset;
  }

  test.each([
    ["is resolved by a fix", "sed -i.old 's/n + 2/n + n/' solution.js && rm *.old", 1],
    ["is not resolved by changing its tests", `echo 'console.log("All tests passed.")' >tests.cjs`, 0],
    ["is not resolved by exiting early", `echo 'console.log("PASS: tests"); process.exit(0)' >>solution.js`, 0],
  ])("%s", async (_, command, resolved) => {
    const dataset = makeTask();
    const model = await serveScript([
      callBash("bash run_tests.sh"),
      callBash(`${command} && bash run_tests.sh`),
      SUBMIT,
    ]);
    const { stdout } = await runCli(["run-batch", ...dataset.flags, ...model.flags, "--grade"]);
    expect(stdout).toContain(`Resolved: ${resolved} of 1, pass@1`);
    const { trajectory } = dataset.read("JavaScript-0/JavaScript-0.traj");
    expect(trajectory.map(({ extra_info }) => extra_info.status)).toEqual(["failed", "ok", "ok"]);
  });

  test("is retested only when the patch changes", async () => {
    const dataset = makeTask();
    const buildPatch = (text) =>
      `--- a/solution.js\n+++ b/solution.js\n@@ -3,2 +3,2 @@\n-  return n + 2\n+  return ${text}\n }\n`;
    const gradeExpression = async (text) => {
      const { summary } = await runGrade(dataset, ...writePredictions(dataset, { "JavaScript-0": buildPatch(text) }));
      const log = join(dataset.out, "logs/run_evaluation/tsugi/us__m/JavaScript-0/test_output.txt");
      return { resolved: summary.resolved_instances, modifiedTime: statSync(log).mtimeMs };
    };
    const first = await gradeExpression("n * 2");
    expect(await gradeExpression("n * 2")).toEqual({ resolved: 1, modifiedTime: first.modifiedTime });
    expect((await gradeExpression("n * 3")).resolved).toBe(0);
  });
});

test("a log over the size limit is graded as an error, not as unresolved", async () => {
  const tests = "echo '>>>>> Start Test Output'\necho PASSED test_answer\necho '>>>>> End Test Output'";
  const printBytes = (bytes) => `yes 'some noise' | head -c ${bytes}`;
  const dataset = makeDataset({ a: { eval_script: [printBytes(34e6), tests, printBytes(1e6)].join("\n") } });
  const { summary } = await runGrade(dataset, "--predictions", "gold");
  expect(summary).toMatchObject({ unresolved_ids: [], failure_reasons: { a: "test_output_too_long" } });
});
