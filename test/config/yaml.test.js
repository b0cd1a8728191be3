import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseYaml } from "../../src/util/yaml.ts";

const repeatLines = (count, formatLine) => Array.from({ length: count }, (_, index) => formatLine(index)).join("\n");

test.each([
  ["[y, n, yes, Off, 10_000, 1e-3, 1.5e3, .5, ~]", ["y", "n", true, false, 10000, 0.001, 1500, 0.5, null]],
  ["a: 1\rb: |\r  x\r", { a: 1, b: "x\n" }],
  ["# Empty\n", null],
])("parses %j", (text, expected) => {
  expect(parseYaml(text, "f")).toEqual(expected);
});

test("any number of rows may merge shared defaults", () => {
  const rows = parseYaml(`- &row {a: 1, b: 2}\n${repeatLines(20_000, (index) => `- {<<: *row, b: ${index}}`)}`, "f");
  expect(rows.at(-1)).toEqual({ a: 1, b: 19_999 });
});

test.each([
  ["nested aliases", `- &a0 []\n${repeatLines(40, (index) => `- &a${index + 1} [*a${index}, *a${index}]`)}`, "aliases"],
  ["aliases of a long string", `- &a ${"x".repeat(1e6)}\n${"- *a\n".repeat(100)}`, "aliases"],
  ["a circular alias", "&a [*a]", "aliases"],
  ["deep nesting", "[".repeat(1e5), "maxDepth"],
  ["two documents", "a: 1\n---\nb: 2\n", "2 YAML documents"],
  ["a duplicate key", "a: 1\na: 2\n", "duplicated mapping key"],
])("refuses %s", (_, text, message) => {
  expect(() => parseYaml(text, "f")).toThrow(message);
});

test("reads back the strings that saved configs and demonstrations hold", () => {
  const unit = fc.constantFrom(..."ay10e.-_:# \n\r\t\"'\\[{&*|>%\x1b\x7f\x85\xa0é\u2028\ufeff\ufffd😀");
  const text = fc.string({ unit, minLength: 1, maxLength: 12 }).map((value) => value.replace(/^\s+$/, "a"));
  const checkRoundTrip = (values) => {
    expect(parseYaml(stringify({ values }, { version: "1.1" }), "f")).toEqual({ values });
  };
  fc.assert(fc.property(fc.array(text), checkRoundTrip), { seed: 1, numRuns: 2000 });
});
