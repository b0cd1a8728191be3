import { spawnSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { parseFailures } from "../../src/checks/failures.ts";
import { detectNotRun } from "../../src/checks/not-run.ts";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const NOISE = "ERROR: request 4711";
const JS_TESTS = `describe("s", () => { it("good", () => {}); it("bad", () => { console.log("${NOISE}"); throw new Error("x"); }); });`;
const JS = { "package.json": "{}", "a.test.js": JS_TESTS };
const NODE = { "a.test.js": `const { describe, it } = require("node:test"); ${JS_TESTS}` };
const JS_UNLOADABLE = { ...JS, "a.test.js": 'require("absent")' };
const PYTHON = {
  "test_a.py": `import unittest\nclass T(unittest.TestCase):\n  def test_good(s): pass\n  def test_bad(s): print("${NOISE}"); s.fail()`,
};
const PYTHON_UNLOADABLE = { "test_b.py": "import absent" };
const GO = {
  "go.mod": "module a",
  "a_test.go": 'package a\nimport "testing"\nfunc TestGood(t *testing.T) {}\nfunc TestBad(t *testing.T) { t.Fail() }',
};
const GO_MIXED = { ...GO, "b/b_test.go": "package b\nvar x int = nil", "c/c.go": "package c" };
const RUST = {
  "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"',
  "src/lib.rs": "#[test] fn good() {}\n#[test] fn bad() { panic!() }",
};
const MAVEN = {
  "pom.xml":
    "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>",
};
const NONE_FOUND = "none was found";

/** Skips the test if the first word of `command` is not installed. */
function runCommand(command, files, skip) {
  if (spawnSync(command.split(" ")[0], ["--help"]).error) skip();
  const cwd = writeFiles(createTemporaryDirectory(), files);
  const env = { ...process.env, CI: "true", NODE_OPTIONS: undefined };
  const { stdout, status } = spawnSync("bash", ["-c", `{ ${command}; } 2>&1`], { cwd, encoding: "utf8", env });
  const output = stripVTControlCharacters(stdout);
  return { failures: parseFailures(output, "tests"), notRun: detectNotRun(output, status, "tests") };
}

test.for([
  ["node --test --test-reporter=tap", NODE, ["bad", "s"]],
  ["node --test --test-reporter=spec", NODE, ["bad", "s"]],
  ["node --test --test-name-pattern=good", NODE, []],
  ["python3 -m unittest", PYTHON, [expect.stringMatching(/^test_bad \(test_a\.T/)]],
  ["python3 -m unittest -k good", PYTHON, []],
  ["pytest", PYTHON, ["test_a.py::T::test_bad"]],
  ["pytest -qq -k good", PYTHON, []],
  ["pytest --continue-on-collection-errors -k good", { ...PYTHON, ...PYTHON_UNLOADABLE }, ["test_b.py"]],
  ["go test", GO, ["TestBad", "a"]],
  ["go test -run Good ./...", GO_MIXED, ["a/b [build failed]"]],
  ["go test -run Good . ./c", GO_MIXED, []],
  ["cargo test", RUST, ["bad"]],
  ["cargo test good", RUST, []],
  ["vitest run --globals", JS, ["a.test.js > s > bad"]],
  ["vitest run --globals -t good", JS, []],
  ["jest", JS, ["./a.test.js", "s › bad"]],
  ["jest -t good", JS, []],
  ["mocha a.test.js", JS, ["s bad"]],
])("%s runs tests, and its failures are parsed", ([command, files, failures], { skip }) => {
  expect(runCommand(command, files, skip)).toEqual({ failures, notRun: undefined });
});

test.for([
  ["node --test", { "a.txt": "" }, NONE_FOUND],
  ["node --test --test-name-pattern=absent", NODE, NONE_FOUND],
  ["node --test --test-reporter=tap", JS_UNLOADABLE, "load error"],
  ["node --test --test-reporter=spec", JS_UNLOADABLE, "load error"],
  ["npm test", JS, "the runner or script is missing"],
  ["npm t", { "package.json": '{"scripts":{"test":"absent"}}' }, "the runner or script is missing"],
  ["python3 -S -m pytest", PYTHON, "the runner or script is missing"],
  ["python3 -m unittest", PYTHON_UNLOADABLE, "collection error"],
  ["python3 -m unittest -k absent", PYTHON, NONE_FOUND],
  ["pytest -q", { ...PYTHON, ...PYTHON_UNLOADABLE }, "collection error"],
  ["pytest", { ...PYTHON, "conftest.py": "import absent" }, "collection error"],
  ["pytest -x", { "test_a.py": "def test_a(absent): pass" }, "set-up error"],
  ["pytest -k absent", PYTHON, NONE_FOUND],
  ["pytest --absent", PYTHON, "usage error"],
  ["go test ./b ./c", GO_MIXED, "build error"],
  ["go test ./c", GO_MIXED, NONE_FOUND],
  ["go test -v -run Absent", GO, NONE_FOUND],
  ["cargo test", { ...RUST, "src/lib.rs": "fn x(" }, "build error"],
  ["cargo test absent", RUST, NONE_FOUND],
  ["vitest run", JS_UNLOADABLE, "collection error"],
  ["vitest run absent", JS, NONE_FOUND],
  ["vitest run --globals -t absent", JS, NONE_FOUND],
  ["jest", JS_UNLOADABLE, "collection error"],
  ["jest -t absent", JS, NONE_FOUND],
  ["jest --passWithNoTests absent", JS, NONE_FOUND],
  ["mocha a.test.js", JS_UNLOADABLE, "collection error"],
  ["mocha a.test.js -g absent", JS, NONE_FOUND],
  ["mvn test", MAVEN, NONE_FOUND],
  ["mvn -q test", { ...MAVEN, "src/main/java/A.java": "class A {" }, "build error"],
])("%s runs no test", ([command, files, cause], { skip }) => {
  expect(runCommand(command, files, skip).notRun).toContain(`ran no test (${cause}`);
});
