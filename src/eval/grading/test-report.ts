import { END_MARKER, START_MARKER, type TestSpec } from "../instance.ts";
import { getLogParser, type TestResults } from "./parsers.ts";
import type { TestStatus } from "./runners.ts";

export const EXIT_MARKER = ">>>>> Test Exit Code";

type TestPartition = Record<"success" | "failure", string[]>;

/** An instance's entry in SWE-bench's `report.json`. */
interface TestReport {
  patch_is_None: boolean;
  patch_exists: boolean;
  /** SWE-bench's name for "the log shows a valid test run". */
  patch_successfully_applied: boolean;
  resolved: boolean;
  infra_failure: boolean;
  infra_failure_reason?: string;
  tests_status?: Record<"FAIL_TO_PASS" | "PASS_TO_PASS" | "FAIL_TO_FAIL" | "PASS_TO_FAIL", TestPartition>;
}

interface FailureCause {
  reason: string;
  blame: "infrastructure" | "patch" | "unclear";
}

/** The outcome `error` means that no test result is available. `cause` gives the reason. */
export interface Grade {
  outcome: "resolved" | "unresolved" | "empty_patch" | "error";
  cause?: FailureCause;
  /** Human-readable details. */
  message?: string;
  /** The grade of each attempt, if the patch was selected among several. */
  attempts?: Grade[];
}

const FAILURE_PATTERNS: [pattern: RegExp, reason: string, blame: FailureCause["blame"]][] = [
  [/Temporary failure in name resolution|Could not resolve host/, "network_unreachable", "infrastructure"],
  [/No space left on device/, "disk_full", "infrastructure"],
  [/^Killed$|Cannot allocate memory|OutOfMemoryError/m, "out_of_memory", "unclear"],
  [/ModuleNotFoundError|Cannot find module/, "missing_module", "unclear"],
  [/collected 0 items|no tests ran/, "no_tests_collected", "unclear"],
];

export function detectFailureCause(log: string): FailureCause | undefined {
  const match = FAILURE_PATTERNS.find(([pattern]) => pattern.test(log));
  return match && { reason: match[1], blame: match[2] };
}

/** Evaluates `log`, the output of `testSpec.script`, by SWE-bench's rules. */
export function buildTestReport(testSpec: TestSpec, log: string): TestReport {
  const results = parseTestResults(testSpec, log);
  const report = {
    patch_is_None: false,
    patch_exists: true,
    patch_successfully_applied: results !== undefined,
    resolved: false,
    infra_failure: false,
  };
  if (!results) {
    const cause = detectFailureCause(log);
    return { ...report, infra_failure: cause?.blame === "infrastructure", infra_failure_reason: cause?.reason };
  }
  const partitionTests = (ids: string[], accepted: TestStatus[]): TestPartition => {
    const isSuccess = (id: string) =>
      testSpec.failOnly ? results.get(id) !== "failed" : accepted.includes(findTestStatus(results, id) ?? "failed");
    return { success: ids.filter(isSuccess), failure: ids.filter((id) => !isSuccess(id)) };
  };
  const tests = {
    FAIL_TO_PASS: partitionTests(testSpec.failToPass, ["passed"]),
    PASS_TO_PASS: partitionTests(testSpec.passToPass, ["passed", "skipped"]),
    FAIL_TO_FAIL: partitionTests([], []),
    PASS_TO_FAIL: partitionTests([], []),
  };
  return {
    ...report,
    resolved: Object.values(tests).every(({ failure }) => failure.length === 0),
    tests_status: tests,
  };
}

/** Returns undefined unless `log` has both markers and its results are consistent with the tests' exit code. */
function parseTestResults(testSpec: TestSpec, log: string): TestResults | undefined {
  const parse = getLogParser(testSpec.parser);
  const start = log.indexOf(START_MARKER);
  const end = log.indexOf(END_MARKER, start);
  if (start < 0 || end < 0) return undefined;
  const markedResults = parse(log.slice(start, end));
  // A harness that captures stdout and stderr separately can put the results outside the markers.
  const results = markedResults.size > 0 ? markedResults : parse(log);
  const exitCode = Number(new RegExp(`${EXIT_MARKER}: (\\d+)`).exec(log.slice(end))?.[1] ?? 0);
  const isInconsistent = exitCode !== 0 && ![...results.values()].includes("failed");
  return results.size === 0 || isInconsistent ? undefined : results;
}

/** An `id` truncated inside its `[parameters]` matches all results with that prefix, provided that they agree. */
function findTestStatus(results: TestResults, id: string): TestStatus | undefined {
  if (results.has(id) || id.split("[").length <= id.split("]").length) return results.get(id);
  const statuses = [...results].flatMap(([name, status]) => (name.startsWith(id) ? [status] : []));
  return new Set(statuses.map((status) => status === "passed")).size === 1 ? statuses[0] : undefined;
}
