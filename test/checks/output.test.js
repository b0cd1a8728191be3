import { expect, test } from "vitest";
import { parseFailures } from "../../src/checks/failures.ts";
import { detectNotRun } from "../../src/checks/not-run.ts";

test.each([
  "ERROR: no cache for request 4711",
  "FAIL: connection 4711",
  "ERROR app.py:12 request 4711",
  "ERROR app.py - request 4711",
  "FAILED upload.py after 4711 ms",
  "FAIL request 4711",
  " FAIL  request 4711",
  "FAIL\trequest 4711",
  "--- FAIL: request 4711",
  "  ● worker 4711",
  "✖ request 4711 (12ms)",
  "    1) retry 4711",
  "1) Cache::get 4711",
  "primary > replica 4711 FAILED",
  "[  FAILED  ] mount 10.0.0.1",
  "  Failed request-4711 [retrying]",
])("the log line %j is not a test", (line) => {
  const output = `${line}\nFAILED t.py::test_old - x\n1 failed, 3 passed in 0.1s\n`;
  expect(parseFailures(output, "tests")).toEqual(["t.py::test_old"]);
});

test.each(["12:30:45 request 4711", "2026-01-07T12:30:45 request 4711"])("%j is not a lint finding", (line) => {
  expect(parseFailures(`${line}\na.py:3:1: unused\n`, "lint")).toEqual(["a.py unused"]);
});

test.each([
  ["Automake", "FAIL: a.test\n# TOTAL: 1\n# XFAIL: 0\n", ["a.test"]],
  ["Minitest", "  1) Failure:\nATest#test_a [a.rb:3]:\n", ["ATest#test_a"]],
  ["PHPUnit", "There was 1 failure:\n\n1) ATest::testA\n", ["ATest::testA"]],
  ["Gradle", "ATest > a() FAILED\n1 test completed, 1 failed\n", ["ATest > a()"]],
  ["GoogleTest", "[==========] 1 test from 1 test suite ran.\r\n[  FAILED  ] A.b\r\n", ["A.b"]],
  ["dotnet", "  Failed A.b [< 1 ms]\nFailed!  - Failed: 1\n", ["A.b"]],
])("parses the failures of %s", (_, output, expected) => {
  expect([parseFailures(output, "tests"), detectNotRun(output, 1, "tests")]).toEqual([expected, undefined]);
});

test.each([
  ["/usr/bin/python3: No module named pytest", 1, "the runner or script is missing"],
  ["a.c:3:1: error: expected ';'\nmake: *** [a.o] Error 1", 2, "build error"],
  ["a.ts(1,1): error TS2304: Cannot find name 'x'.", 2, "build error"],
  ["[ERROR] COMPILATION ERROR :", 1, "build error"],
  ["[INFO] No tests to run.\n[INFO] BUILD SUCCESS", 0, "none was found"],
  ["Tests run: 2, Failures: 0, Errors: 0, Skipped: 2", 0, "none was found"],
])("%j means that no test ran", (output, exitCode, cause) => {
  expect(detectNotRun(output, exitCode, "tests")).toContain(`ran no test (${cause}`);
});

test.each([
  ["", 0],
  ["", 1],
  ["ImportError: optional backend is absent", 0],
  ["Tests run: 3,  Failures: 1", 1],
  ["[INFO] No tests to run.\n[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0", 0],
  ["no tests ran in 0.01s\n3 passed in 0.20s", 0],
])("%j with exit code %i does not mean that no test ran", (output, exitCode) => {
  expect(detectNotRun(output, exitCode, "tests")).toBeUndefined();
});

test("detects a missing linter", () => {
  expect(detectNotRun("/bin/python: No module named ruff", 1, "lint")).toMatch(/^checked no file/);
});
