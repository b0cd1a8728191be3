import { expect, test } from "vitest";
import { buildTestReport } from "../../src/eval/grading/test-report.ts";

const makeTestSpec = (overrides) => ({ parser: "pytest_v2", failToPass: ["new"], passToPass: ["old"], ...overrides });
const formatLog = (output, exitCode = 0) =>
  `+ : '>>>>> Start Test Output'\n${output}\n+ : '>>>>> End Test Output'\n>>>>> Test Exit Code: ${exitCode}\n`;

test.each([
  ["all pass", formatLog("PASSED new\nPASSED old"), true],
  ["an unlisted test fails", formatLog("PASSED new\nPASSED old\nFAILED other", 1), true],
  ["a test fails as expected", formatLog("XFAIL new\nPASSED old"), true],
  ["a test that passed before is skipped", formatLog("PASSED new\nSKIPPED old"), true],
  ["the test of the fix is skipped", formatLog("SKIPPED new\nPASSED old"), false],
  ["a test that passed before fails", formatLog("PASSED new\nFAILED old", 1), false],
  ["a test is missing", formatLog("PASSED new"), false],
  ["the runner fails although it reports only passes", formatLog("PASSED new\nPASSED old", 1), false],
  ["the run never ends", "+ : '>>>>> Start Test Output'\nPASSED new\nPASSED old", false],
  ["passes come from before the run", `PASSED new\n${formatLog("PASSED old")}`, false],
  ["all output follows the markers", `${formatLog("")}PASSED new\nPASSED old`, true],
])("computes resolved when %s", (_, text, resolved) => {
  expect(buildTestReport(makeTestSpec(), text).resolved).toBe(resolved);
});

test("lists successful and failed tests", () => {
  expect(buildTestReport(makeTestSpec(), formatLog("FAILED new\nPASSED old", 1)).tests_status).toMatchObject({
    FAIL_TO_PASS: { success: [], failure: ["new"] },
    PASS_TO_PASS: { success: ["old"], failure: [] },
  });
});

test("an id truncated inside its parameters passes only if all matching tests pass", () => {
  const truncatedSpec = makeTestSpec({ failToPass: ["t[a"], passToPass: [] });
  expect(buildTestReport(truncatedSpec, formatLog("PASSED t[a b]\nPASSED t[a c]")).resolved).toBe(true);
  expect(buildTestReport(truncatedSpec, formatLog("PASSED t[a b]\nFAILED t[a c]", 1)).resolved).toBe(false);
  expect(buildTestReport(makeTestSpec({ passToPass: [] }), formatLog("PASSED newer")).resolved).toBe(false);
});

test("with failOnly, an unreported test passes unless the suite did not run", () => {
  expect(buildTestReport(makeTestSpec({ failOnly: true }), formatLog("PASSED other")).resolved).toBe(true);
  expect(buildTestReport(makeTestSpec({ failOnly: true }), formatLog("FAILED new", 1)).resolved).toBe(false);
  expect(buildTestReport(makeTestSpec({ failOnly: true }), formatLog("no browser")).resolved).toBe(false);
});

test("a network error that prevents the test run is an infrastructure failure", () => {
  expect(buildTestReport(makeTestSpec(), formatLog("fatal: Could not resolve host: example.org", 1))).toMatchObject({
    resolved: false,
    infra_failure: true,
    infra_failure_reason: "network_unreachable",
  });
});
