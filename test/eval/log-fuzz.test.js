import fc from "fast-check";
import { expect, test } from "vitest";
import { parseFailures } from "../../src/checks/failures.ts";
import { detectNotRun } from "../../src/checks/not-run.ts";
import { LINE_PARSERS } from "../../src/eval/grading/runners.ts";

const TOKENS = `PASSED|FAILED|ERROR|FAIL|ok|not ok 1|test |test_a|a.py|a|1|0.1|ms| |  |\t|.| ...|:|::| - | > | = |#|/|(|)|[|]
[ok]: |[err]: |[ OK ] |[ERROR] |✓ |✖ |--- |a.feature:1 |#test_|rspec |  Failed |+ |-Dtest=|<SubCase name="|&amp;|"|\u2028|\x1b[`;
const tokenArbitrary = fc.constantFrom(...TOKENS.split(/[|\n]/));
const createLineArbitrary = (maxLength) =>
  fc.array(tokenArbitrary, { minLength: 1, maxLength }).map((tokens) => tokens.join(""));

test("parsers return names and statuses for any log and never throw", () => {
  const property = fc.property(fc.array(createLineArbitrary(8), { maxLength: 30 }), (lines) => {
    const results = Object.values(LINE_PARSERS).flatMap((parseLines) => [...parseLines(lines)]);
    const failures = ["tests", "lint"].flatMap((kind) => parseFailures(lines.join("\n"), kind));
    expect(results.filter(([, status]) => !["passed", "failed", "skipped"].includes(status))).toEqual([]);
    expect([...results.map(([name]) => name), ...failures].filter((name) => typeof name !== "string")).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

/** A prefix and a repeated substring. Each pair causes backtracking in a simpler form of one of the patterns. */
const BACKTRACKING_CASES = [
  ["[ok]: a", " "],
  ["✓ a", " "],
  ["a#b", " "],
  ["", "a#"],
  ["", "a > "],
  ["", "[ OK ] "],
  ["a", " ("],
  ["a.feature:1 ", " ."],
  ["FAILED a", ".py"],
  ["rspec a", ":1"],
  ["a", "#test_"],
  ["a#test_", " ["],
  ["  Failed ", "a"],
  ["  Failed a", " ["],
];

// At this length a rule that takes quadratic time does not finish.
test("every pattern terminates on a very long line", () => {
  const randomCases = fc.sample(fc.tuple(createLineArbitrary(2), createLineArbitrary(2)), { seed: 1, numRuns: 20 });
  for (const [prefix, repeated] of [...BACKTRACKING_CASES, ...randomCases]) {
    const line = `${prefix}${repeated.repeat(500_000 / repeated.length)}x\u2028x`;
    for (const parseLines of Object.values(LINE_PARSERS)) expect([...parseLines([line])].length).toBeLessThanOrEqual(1);
    for (const kind of ["tests", "lint"])
      expect([parseFailures(line, kind), detectNotRun(line, 1, kind)]).toEqual([[], undefined]);
  }
});
