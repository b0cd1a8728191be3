import { expect, test } from "vitest";
import { getLogParser } from "../../src/eval/grading/parsers.ts";

const PYTEST = `=========================== short test summary info ============================
PASSED test_a.py::test_ok
PASSED test_a.py::test_p[a b]
PASSED test_a.py::test_p[/tmp/x/y.py]
SKIPPED [1] test_a.py:8: unconditional skip
XFAIL test_a.py::test_x - later
FAILED test_a.py::test_bad - assert (1 - 1) == 2
============== 1 failed, 3 passed, 1 skipped, 1 xfailed in 0.02s ===============`;

const buildPytestResults = (...parameterized) => ({
  passed: ["test_a.py::test_ok", ...parameterized, "test_a.py::test_x"],
  failed: ["test_a.py::test_bad"],
});

/** Each log is what the runner printed for a small suite written for this table. */
const CAPTURED_LOGS = [
  ["pytest", PYTEST, buildPytestResults("test_a.py::test_p[a", "test_a.py::test_p[/tmp/x/y.py]")],
  ["sphinx", PYTEST, buildPytestResults("test_a.py::test_p[a b]", "test_a.py::test_p[/tmp/x/y.py]")],
  ["requests", PYTEST, buildPytestResults("test_a.py::test_p[a", "test_a.py::test_p[/y.py]")],
  [
    "django",
    `test_a (u.T.test_a) ... ok
test_b (u.T.test_b)
Adds up. ... ok
test_c (u.T.test_c) ... noise
ok
test_d (u.T.test_d) ... FAIL
test_e (u.T.test_e) ... skipped 'no db'
test_f (u.T.test_f) ... 
  test_f (u.T.test_f) (i=1) ... FAIL

======================================================================
FAIL: test_f (u.T.test_f) (i=1)
FAILED (failures=2, skipped=1)`,
    {
      passed: ["test_a (u.T.test_a)", "Adds up.", "test_c (u.T.test_c)"],
      failed: ["test_d (u.T.test_d)", "test_f (u.T.test_f) (i=1)", "test_f (u.T.test_f)"],
      skipped: ["test_e (u.T.test_e)"],
    },
  ],
  [
    "gotest",
    "=== RUN   TestA\n--- PASS: TestA (0.00s)\n    --- PASS: TestA/sub_case (0.00s)\n--- FAIL: TestB (0.00s)\n--- SKIP: TestC (0.00s)\nFAIL",
    { passed: ["TestA", "TestA/sub_case"], failed: ["TestB"], skipped: ["TestC"] },
  ],
  [
    "cargo",
    "running 3 tests\ntest m::a ... ok\ntest m::c ... ignored\ntest m::b ... FAILED",
    { passed: ["m::a"], failed: ["m::b"] },
  ],
  [
    "googletest",
    "1: [ RUN      ] Cart.Adds\n1: [       OK ] Cart.Adds (0 ms)\n1: [  FAILED  ] Cart.Breaks (0 ms)\n1: [  PASSED  ] 1 test.\n1: [  FAILED  ] 1 test, listed below:",
    { passed: ["Cart.Adds"], failed: ["Cart.Breaks"] },
  ],
  [
    "doctest",
    `    <TestCase name="cart" filename="d.cc" line="3">
      <SubCase name="get&lt;int>" filename="d.cc" line="3">
        <Expression success="true" type="CHECK" filename="d.cc" line="3">
        </Expression>
      </SubCase>
      <SubCase name="outer" filename="d.cc" line="3">
        <SubCase name="breaks" filename="d.cc" line="3">
          <Expression success="false" type="CHECK" filename="d.cc" line="3">
          </Expression>
        </SubCase>
      </SubCase>
      <SubCase name="empty" filename="d.cc" line="3">
      </SubCase>
      <SubCase name="throws" filename="d.cc" line="3">
        <Exception crash="false">
        </Exception>
      </SubCase>
      <Exception crash="false">`,
    { passed: ["cart > get<int>", "cart > empty"], failed: ["cart > outer", "cart > breaks", "cart > throws"] },
  ],
  [
    "jest",
    "FAIL ./a.test.js\n  cart\n    ✓ adds (two) (23 ms)\n    ✕ breaks\n    ○ skipped later\n    tax\n      ✓ rounds (1 ms)",
    { passed: ["adds (two)", "rounds"], failed: ["breaks"], skipped: ["skipped later"] },
  ],
  [
    "vitest",
    " ✓ a.test.js > cart > adds (two) 22ms\n × a.test.js > cart > breaks 3ms\n   → x\n ↓ a.test.js > cart > later",
    {
      passed: ["a.test.js > cart > adds (two)"],
      failed: ["a.test.js > cart > breaks"],
      skipped: ["a.test.js > cart > later"],
    },
  ],
  [
    "karma",
    `02 01 2027 14:01:57.333:INFO [launcher]: Starting browser jsdom
  cart
    ✔ adds (two)
    ✖ breaks
    tax
      ✔ rounds

SUMMARY:
✔ 2 tests completed`,
    { passed: ["cart > adds (two)", "cart > tax > rounds"], failed: ["cart > breaks"] },
  ],
  ["tap", "ok 1 Maths > adds\nnot ok 2 Maths > breaks\n1..2", { passed: ["Maths > adds"], failed: ["Maths > breaks"] }],
  [
    "phpunit",
    "Cart (Shop\\Tests\\Cart)\n ✔ Adds up\n ✘ Breaks\n   │\n   │ Failed asserting that false is true.\n\n ↩ Later",
    { passed: ["Cart > Adds up"], failed: ["Cart > Breaks"], skipped: ["Cart > Later"] },
  ],
  [
    "jekyll",
    "TestCart#test_: a cart should add up.  = 0.00 s = .\nTestCart#test_breaks = 0.00 s = F",
    { passed: ["TestCart#test_: a cart should add up"], failed: ["TestCart#test_breaks"] },
  ],
  [
    "ruby_unit",
    "TestCart: \n  test: adds: up:\t\t.: (0.000673)\n  test_breaks:\t\tF\nFailure: test_breaks(TestCart): Flunked.\n: (0.003347)\n  test_later:\t\tO",
    { passed: ["adds: up"], failed: ["test_breaks"], skipped: ["test_later"] },
  ],
  [
    "rspec_transformed_json",
    "adds - up - passed\nbreaks - failed\nlater - pending",
    { passed: ["adds - up"], failed: ["breaks"] },
  ],
  [
    "maven",
    "+ mvn -o validate -B -Dtest=A#a\n+ cat\n[INFO] BUILD SUCCESS\n\x1b[0m+ mvn -o nope -B -Dtest=B#b\n[INFO] BUILD FAILURE",
    { passed: ["A#a"], failed: ["B#b"] },
  ],
  [
    "ant",
    `    [junit] [FAIL] breaks(CartTest)
    [junit] x
    [junit] [PASS] adds(CartTest)
    [junit] [ERR] throwsUp(CartTest)
    [junit]   class java.lang.RuntimeException: y`,
    { passed: ["adds(CartTest)"], failed: ["breaks(CartTest)", "throwsUp(CartTest)"] },
  ],
  [
    "gradle_custom",
    `> Task :test FAILED

CartTest > breaks FAILED
    java.lang.AssertionError at CartTest.java:2

CartTest > later SKIPPED

CartTest > noisy STANDARD_ERROR
    WARNING: slow

CartTest > noisy PASSED`,
    { passed: ["CartTest > noisy"], failed: ["CartTest > breaks"] },
  ],
];

/** These logs follow the runners' formats, but no runner printed them. */
const SYNTHETIC_LOGS = [
  ["sympy", "test_a ok\ntest_b F\ntest_c E\ntest_d f", { passed: ["test_a"], failed: ["test_b", "test_c"] }],
  ["astropy", "a.py::test_a PASSED\na.py::test_b FAILED", { passed: ["a.py::test_a"], failed: ["a.py::test_b"] }],
  ["matplotlib", "PASSED a.py::test[MouseButton.LEFT-MouseButton.RIGHT]", { passed: ["a.py::test[1-3]"] }],
  ["jq", "PASS: tests/a\nFAIL: tests/b\n# PASS:  1", { passed: ["tests/a"], failed: ["tests/b"] }],
  [
    "redis",
    "[ok]: SET works (2 ms)\n[err]: GET in a script in tests/unit/a.tcl\n[skip]: DEL",
    { passed: ["SET works"], failed: ["GET in a script"], skipped: ["DEL"] },
  ],
  [
    "micropython_test",
    "pass  a.py \nFAIL  b.py\nskip  c.py",
    { passed: ["a.py"], failed: ["b.py"], skipped: ["c.py"] },
  ],
  [
    "maven",
    "+ mvn test -Dtest=A#a\n+ mvn test '-Dtest=B#b'\n+ mvn test -Dtest=C\n[INFO] BUILD SUCCESS\n[INFO] BUILD FAILURE",
    { passed: ["A#a"], failed: ["B#b"] },
  ],
  [
    "gradle_custom",
    "> Task :test FAILED\nT > a PASSED\nT > b\nWARNING: slow\n PASSED\nT > c FAILED",
    { passed: ["T > a", "T > b"], failed: ["T > c"] },
  ],
  ["immutable_js", "[PASSED] Set > adds\n[FAILED] Set > breaks", { passed: ["Set > adds"], failed: ["Set > breaks"] }],
  [
    "jekyll",
    "a.feature:6  Scenario: Fine ....\na.feature:9  Scenario: Broken ..F-",
    { passed: ["a.feature:6  Scenario: Fine"], failed: ["a.feature:9  Scenario: Broken"] },
  ],
];

function groupByStatus(results) {
  const grouped = {};
  for (const [name, status] of results) grouped[status] = [...(grouped[status] ?? []), name];
  return grouped;
}

test.each([...CAPTURED_LOGS, ...SYNTHETIC_LOGS])(
  "%s parses its runner's output, also with ANSI colours and CRLF",
  (name, log, expected) => {
    const parse = getLogParser(`parse_log_${name}`);
    expect(groupByStatus(parse(log))).toEqual(expected);
    expect(groupByStatus(parse(log.replace(/.+/g, "\x1b[32m$&\x1b[0m\r")))).toEqual(expected);
  },
);

test("a teardown error overrides the preceding pass", () => {
  expect(getLogParser("pytest")("PASSED a::b\nERROR a::b - OSError").get("a::b")).toBe("failed");
});

test("the error for an unknown parser suggests the closest name", () => {
  expect(() => getLogParser("parse_log_pytset")).toThrow("Unknown log_parser parse_log_pytset. Did you mean pytest?");
  expect(() => getLogParser("TAP")).toThrow("Did you mean tap?");
});
