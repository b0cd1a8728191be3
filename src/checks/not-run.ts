import type { CheckKind } from "./check.ts";
import { normalizeOutput, parseFailures } from "./failures.ts";

export const COMMAND_NOT_FOUND = 127;
const COMMAND_NOT_EXECUTABLE = 126;

/** Each match shows that at least one test executed. */
const EXECUTED_PATTERNS = [
  /^[= ]*(?:\d+ \w+, )*[1-9]\d* (?:passed|failed|xpassed|xfailed)\b/m, // pytest, Playwright
  /^FAILED \S+::|^[sxXE]*[.F][.FsxXE]* +\[ *\d+%\]$/m, // pytest -qq
  /^[ \t]*--- (?:PASS|FAIL): |^(?<!no tests to run\nPASS\n(?:coverage.*\n)?)(?:ok {2}|FAIL)\t\S+\t(?!.*\[no tests to run\])|"Action":"(?:pass|fail)".*"Test":/m, // go test
  /^test result: \w+\. (?:[1-9]|0 passed; [1-9])|^test .+ \.\.\. (?:ok|FAILED)$|^ +Summary \[.*\] +[1-9]\S* tests? run/m, // Cargo, nextest
  /^ *Tests:? .*\b[1-9]\d* (?:passed|failed)/m, // Jest, Vitest
  // TAP and node --test, which reports a file that fails to load as a test named after the file
  /^[ \t]*ok \d+\b(?!.*# SKIP)(?!.*\n.*\n.*\n +type: 'suite')|^[ \t]*not ok \d+\b(?!.*\.[cm]?[jt]s$)/m,
  /^[#ℹ] pass +[1-9]|^ *✖ .+(?<!\.[cm]?[jt]s) \([\d.]+ms\)$/m,
  /^ {2}[1-9]\d* (?:passing|failing)/m, // Mocha
  /^[1-9]\d* (?:examples?|runs|specs?), /m, // RSpec, Minitest, Jasmine
  /^OK \([1-9]|^Tests: [1-9]\d*, Assertions/m, // PHPUnit
  /Tests run: ([1-9]\d*), Failures: \d+, Errors: \d+, Skipped: (?!\1\b)/, // Maven
  /^[1-9]\d* tests? completed|^> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$/m, // Gradle
  /^\[={10}\] [1-9]\d* tests? from .* ran|tests failed out of [1-9]|^# TOTAL: +[1-9]/m, // GoogleTest, CTest, Automake
  /^(?:Passed|Failed)! +- |^Total tests: [1-9]/m, // dotnet test
];

type NotRunCause = [description: string, patterns: RegExp[]];

const MISSING_RUNNER: NotRunCause = [
  "the runner or script is missing",
  [
    /^\S*python[\d.]*: (?:No module named |can't open file )/m,
    /^\S*sh: 0: (?:cannot|Can't) open /m, // dash
    /^npm (?:error|ERR!) (?:Missing script|code ENOENT|could not determine executable|npx canceled)/im,
    /^npm (?:error|ERR!) (?:code (?:ENOTCACHED|EAI_AGAIN|ENOTFOUND))/m,
    /^error Command ".+" not found|ERR_PNPM_NO_SCRIPT|Couldn't find a script named|^Error: no test specified/m,
    /^error: (?:no such command|Failed to spawn|could not find `Cargo\.toml`)|there is no POM in this directory/m,
    /^g?make\S*: \*\*\* (?:No rule to make target|.* Error 127$)/m,
  ],
];

/** Reported by the runner itself, so valid for any exit code. */
const RUNNER_CAUSES: NotRunCause[] = [
  [
    "collection error",
    [
      /^!+ Interrupted: \d+ errors? during collection|^_+ ERROR collecting |^ImportError while loading conftest/m,
      /^ERROR: \S+ \(unittest\.loader\._FailedTest/m,
      /^ {2}● Test suite failed to run|^⎯+ Failed Suites \d|^ Exception during run:|errors? occurred outside of examples/m,
    ],
  ],
  ["set-up error", [/^_+ ERROR at setup of |^ERROR: setUp(?:Class|Module) \(/m]],
  [
    "build error",
    [
      /^FAIL\t\S+ \[\w+ failed\]$|^error: could not compile /m,
      /^\[ERROR\] (?:COMPILATION ERROR|Failed to execute goal .*(?:Compilation failure|Could not resolve))/m,
      /^> Task \S*:compile\w+ FAILED$|^Build FAILED\.$/m,
    ],
  ],
  [
    "none was found, or all were filtered out or skipped",
    [
      /^[= ]*(?:no tests ran|\d+ (?:deselected|skipped)\b.*) in [\d.]+s|^Ran \d+ tests? in /m, // pytest, unittest
      /\[no test files\]$|\[no tests to run\]$|^testing: warning: no tests to run$|^no packages to test$|^\t\S+\t+coverage: 0\.0%/m, // go test
      /^test result: ok\. 0 passed; 0 failed/m, // Cargo
      /^(?:Error: )?No test(?:s| files) found|^ *Tests:? +(?:no tests|0 total|\d+ (?:skipped|todo))/m, // Jest, Vitest
      /^[#ℹ] pass 0\n[#ℹ] fail 0\n[#ℹ] cancelled 0$|^1\.\.0\b|^ {2}0 passing/m, // node --test, TAP, Mocha
      /^\[INFO\] (?:No tests to run|Tests are skipped)|No tests (?:were executed|matching pattern)|Tests run: .*, Skipped: /m, // Maven
      /^> Task \S*:test NO-SOURCE$|No tests found for given includes/m, // Gradle
      /^0 (?:examples|runs), |^No tests (?:executed|were found)!|^No test (?:is available|matches)|^\[={10}\] 0 tests/m,
    ],
  ],
];

/** Messages that a passing suite may also log, so valid only for a non-zero exit code. */
const STARTUP_CAUSES: NotRunCause[] = [
  MISSING_RUNNER,
  [
    "build error",
    [
      /^\S+:\d+(?::\d+)?: (?:fatal )?error: |\berror (?:TS|CS|MSB|NU)\d+: |^collect2: error: |^CMake Error/m,
      /^(?:error:| +×) Failed to (?:build|download|fetch|resolve)\b/m, // uv
      /^go: (?!downloading )|^\S+\.go:\d+:\d+: |^error: (?:failed to |no matching package)|^error\[E\d+\]: /m,
    ],
  ],
  [
    "load error",
    [
      /^(?:# )?(?:ModuleNotFoundError|ImportError|SyntaxError|IndentationError): /m,
      /^(?:# )?Error(?: \[\w+\])?: Cannot find (?:module|package) |^Could not find '|^⎯+ Startup Error|\(LoadError\)$/m,
    ],
  ],
  ["usage error", [/^\S+: error: unrecognized arguments: |^ERROR: (?:usage: |file or directory not found: )/m]],
];

/**
 * Returns `CheckEvent.notRun` if `output` or `exitCode` shows that the command checked nothing. Output in an unknown
 * format gives undefined, since any script may be a check.
 */
export function detectNotRun(output: string, exitCode: number | undefined, kind: CheckKind): string | undefined {
  const text = normalizeOutput(output);
  if (kind === "tests" ? hasExecutedTests(text) : parseFailures(text, kind).length > 0) return undefined;
  const [runnerCauses, startupCauses] = kind === "tests" ? [RUNNER_CAUSES, STARTUP_CAUSES] : [[], [MISSING_RUNNER]];
  const causes = exitCode === 0 ? runnerCauses : [...runnerCauses, ...startupCauses];
  const cause =
    exitCode === COMMAND_NOT_FOUND || exitCode === COMMAND_NOT_EXECUTABLE
      ? MISSING_RUNNER
      : causes.find(([, patterns]) => patterns.some((pattern) => pattern.test(text)));
  return cause && `${kind === "tests" ? "ran no test" : "checked no file"} (${cause[0]})`;
}

function hasExecutedTests(text: string): boolean {
  return EXECUTED_PATTERNS.some((pattern) => pattern.test(text)) || countUnittestTests(text) > 0;
}

/** unittest's total includes skipped tests, and one placeholder for each module that fails to import. */
function countUnittestTests(text: string): number {
  const sumMatches = (pattern: RegExp) =>
    [...text.matchAll(pattern)].reduce((sum, [, value = 1]) => sum + Number(value), 0);
  const placeholderCount = sumMatches(/^ERROR: \S+ \(unittest\.loader\._FailedTest/gm);
  // A skipped setUpClass adds to `skipped` and not to the total, so only equal counts mean that none executed.
  const skippedCount = sumMatches(/^(?:OK|FAILED|NO TESTS RAN) \(.*skipped=(\d+)/gm);
  const totalCount = sumMatches(/^Ran (\d+) tests? in /gm) - placeholderCount;
  return totalCount === skippedCount && !/^[sEFx]*\.[.sEFx]*$| \.\.\. ok$/m.test(text) ? 0 : totalCount;
}
