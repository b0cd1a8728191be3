import type { CheckKind } from "./check.ts";

/** Longer lines are data, not a runner's report. Removing them also bounds regex backtracking. */
const MAX_LINE_LENGTH = 1000;

interface FailureRule {
  /** The capture groups, joined, are the test's name. */
  pattern: RegExp;
  /** For a `pattern` that a log line could match: a line of the runner's summary that must be in the output. */
  summary?: RegExp;
  /** Restricts `pattern` to the matches of this expression. */
  section?: RegExp;
}

const JEST_SUMMARY = /^Test Suites: /m;

/** The default output formats of test runners. */
const FAILURE_RULES: FailureRule[] = [
  // pytest: a node id anywhere, and a bare path only in the short summary
  { pattern: /^(?:FAILED|ERROR) (\S+\.py::.+?)(?: - |$)/gm },
  {
    pattern: /^(?:FAILED|ERROR) (\S+?(?:::.+?)?)(?: - |$)/gm,
    section: /^=+ short test summary info =+$[\s\S]*?(?:^[= ]*\d+ \w+.* in [\d.]+s|(?![\s\S]))/gm,
  },
  // unittest
  { pattern: /^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S.*)/gm },
  // Automake
  { pattern: /^(?:FAIL|ERROR): (\S+(?: \d+\b.*)?)$/gm, summary: /^# XFAIL: +\d+$/m },
  // go test. A package that stops building is a different failure from one whose tests fail.
  { pattern: /^[ \t]*--- FAIL: (\S+) \([\d.]+s\)/gm },
  { pattern: /^FAIL\t(\S+)(?:\t[\d.]+s| (\[\w+ failed\]))$/gm },
  // Cargo
  { pattern: /^test (.+?)(?: \(line \d+\))? \.\.\. FAILED$/gm },
  // Vitest
  { pattern: /^ FAIL {2}(.+? (?:> .+|\[ .+ \]))$/gm, summary: /^ Test Files {2}/m },
  // Jest
  {
    pattern: /^ ?FAIL {1,2}(.+\.[cm]?[jt]sx?)(?: \([\d.]+ m?s.*\))?$(?:\n {2}● (Test suite failed to run))?/gm,
    summary: JEST_SUMMARY,
  },
  { pattern: /^ {2}● (?!Console$|Test suite failed to run$)(.+)/gm, summary: JEST_SUMMARY },
  // TAP
  { pattern: /^[ \t]*not ok \d+ (?:- )?(?!.*# TODO)(.+)/gm },
  // node --test
  { pattern: /^ *✖ (.+) \([\d.]+ms\)$/gm, summary: /^ℹ fail \d+$/m },
  // Mocha
  { pattern: /^ {2}\d+\) ((?:.+\n {7,}(?! )){0,20}?.+):$/gm, section: /^ {2}\d+ failing$[\s\S]*/gm },
  // RSpec
  { pattern: /^rspec ([^\s:[]+)[:[][\d:\]]+'? # (.+)/gm },
  // Minitest
  { pattern: /(?:Failure|Error):\n(?=\S+#test_)(.+?)(?: \[[^[\n]*\])?:$/gm },
  // PHPUnit
  { pattern: /^\d+\) ([\w\\]+::.+)/gm, section: /^There (?:was|were) \d+ (?:failure|error)s?:$[\s\S]*/gm },
  // Maven
  { pattern: /^\[ERROR\] (?!Tests run)(\S+?)(?: --)? +Time elapsed.*<<< (?:FAILURE|ERROR)/gm },
  // Gradle
  { pattern: /^(?=\S.* > .+ )(.+) FAILED$/gm, summary: /^\d+ tests? completed, /m },
  // GoogleTest
  { pattern: /^\[ {2}FAILED {2}\] (\S+\.\S+)/gm, summary: /^\[={10}\] /m },
  // CTest
  { pattern: /^[ \t]+\d+ - (.+) \((?:Failed|Timeout|SEGFAULT|Not Run|Subprocess aborted)\)/gm },
  // dotnet test
  { pattern: /^ {2}Failed (?=.* \[[<\d][\d mhs]*\]$)(\S+)/gm, summary: /^(?:Failed! +- |Test Run Failed)/m },
];

/** Lint findings, without line numbers, which an edit above the finding changes. */
const FINDING_PATTERNS = [
  /^(?![[\dT/-]+:\d\d:)([^\s:]+):\d+(?::\d+)?:? (.+)/, // most linters and compilers; excludes timestamps
  /^([^\s(]+)\(\d+,\d+\): (.+)/, // tsc
  /^\s+\d+:\d+ +error +(.+)/, // ESLint
  /^(error(?:\[\w+\])?: (?!could not compile|aborting).+)/, // rustc, Clippy
  /^([A-Z]+\d{3,4} .+)/, // Ruff
];

/** Converts line endings to LF and removes lines over `MAX_LINE_LENGTH`. */
export function normalizeOutput(output: string): string {
  return output
    .split(/\r*\n|\r/)
    .filter((line) => line.length <= MAX_LINE_LENGTH)
    .join("\n");
}

/** Returns the failures that `output` reports in a known format. Test names are unique; findings may repeat. */
export function parseFailures(output: string, kind: CheckKind): string[] {
  const text = normalizeOutput(output);
  if (kind === "tests") return [...new Set(FAILURE_RULES.flatMap((rule) => matchRule(rule, text)).map(formatName))];
  return text.split("\n").flatMap((line) => {
    const match = FINDING_PATTERNS.find((pattern) => pattern.test(line))?.exec(line);
    return match ? [formatName(match)] : [];
  });
}

function matchRule({ pattern, summary, section }: FailureRule, text: string): RegExpMatchArray[] {
  if (summary && !summary.test(text)) return [];
  const sections = section ? (text.match(section) ?? []) : [text];
  return sections.flatMap((sectionText) => [...sectionText.matchAll(pattern)]);
}

function formatName(match: RegExpMatchArray): string {
  return match.slice(1).join(" ").replace(/\s+/g, " ").trim();
}
