import { expect, test } from "vitest";
import { inferClassicTests } from "../../src/eval/datasets/classic.ts";
import { loadDataset } from "../../src/eval/datasets/load.ts";
import { getLogParser } from "../../src/eval/grading/parsers.ts";
import { readRecords } from "../../src/eval/records.ts";
import { getDataPath } from "./data.js";

const ROW_COUNTS = { "lite-test": 300, "lite-dev": 23, "verified-test": 500, "multilingual-test": 300 };
const getParquetPath = (name) => getDataPath("swe-bench", `${name}.parquet`);

const splitId = (id) => [id.slice(0, id.indexOf(" > ")), id.slice(id.indexOf(" > ") + 3)];
const indentParts = (parts) => parts.map((part, depth) => `${"  ".repeat(depth + 1)}${part}`).join("\n");
const escapeXml = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** How each runner reports that the test with this id passed. The rest use pytest. */
const PASS_FORMATTERS = {
  django: (id) => `${id} ... ok`,
  sympy: (id) => `${id} ok`,
  gotest: (id) => `    --- PASS: ${id} (0.01s)`,
  cargo: (id) => `test ${id} ... ok`,
  googletest: (id) => `7: [       OK ] ${id} (0 ms)`,
  doctest: (id) =>
    `<TestCase name="${escapeXml(splitId(id)[0])}">\n<SubCase name="${escapeXml(splitId(id)[1])}">\n</SubCase>`,
  jq: (id) => `PASS: ${id}`,
  redis: (id) => `[ok]: ${id} (3 ms)`,
  micropython_test: (id) => `pass  ${id}`,
  maven: (id) => `+ mvnd test -B -Dtest=${id}\n[INFO] BUILD SUCCESS`,
  ant: (id) => `    [junit] [PASS] ${id}`,
  gradle_custom: (id) => `${id} PASSED`,
  jest: (id) => `    ✓ ${id} (3 ms)`,
  immutable_js: (id) => (id.includes(" > ") ? `[PASSED] ${id}` : `    ✓ ${id}`),
  vitest: (id) => ` ✓ ${id} 3ms`,
  karma: (id) => `Starting browser\n${indentParts(id.replace(/^(.*) > /, "$1 > ✔ ").split(" > "))}`,
  tap: (id) => `ok 1 ${id}`,
  phpunit: (id) => `${splitId(id)[0]} (Tests\\Class)\n ✔ ${splitId(id)[1]}`,
  rspec_transformed_json: (id) => `${id} - passed`,
  ruby_unit: (id) => `  ${id.startsWith("test_") ? "" : "test: "}${id}:\t\t.: (0.001)`,
  jekyll: (id) => (id.includes(".feature:") ? `${id} ......` : `${id}.  = 0.00 s = .`),
};

test.each(Object.entries(ROW_COUNTS))(
  "every row of %s loads, and its parser reproduces each of its test ids",
  async (name, rowCount) => {
    const { instances, badRows } = await loadDataset(getParquetPath(name));
    expect([instances.length, badRows]).toEqual([rowCount, []]);
    const unparsedIds = instances.flatMap(({ testSpec }) => {
      const parse = getLogParser(testSpec.parser);
      const formatPass = PASS_FORMATTERS[testSpec.parser.replace("parse_log_", "")] ?? ((id) => `PASSED ${id}`);
      const ids = [...testSpec.failToPass, ...testSpec.passToPass];
      return ids.filter((id) => parse(formatPass(id)).get(id) !== "passed").map((id) => `${testSpec.parser}: ${id}`);
    });
    expect(unparsedIds).toEqual([]);
  },
);

test.each(["lite-test", "lite-dev", "verified-test"])(
  "the parser and commands inferred from classic columns match those in %s",
  async (name) => {
    const getTestCommand = (script) => /Start Test Output'\n(.*)/.exec(script)[1].replace(/\$?'/g, "");
    const getInstallCommand = (script) => /^python (-m pip|setup\.py) install.*/m.exec(script)[0];
    for (const record of await readRecords(getParquetPath(name), "dataset")) {
      const row = record.read();
      const { parser, script } = inferClassicTests(row);
      expect
        .soft([`parse_log_${parser}`, getInstallCommand(script), getTestCommand(script)], row.instance_id)
        .toEqual([row.log_parser, getInstallCommand(row.eval_script), getTestCommand(row.eval_script)]);
    }
  },
);

test("rows with only the classic columns can be graded", async () => {
  const { instances } = await loadDataset(getDataPath("swe-bench", "classic-columns.json"));
  expect(instances.filter(({ testSpec }) => testSpec.script && testSpec.failToPass.length > 0)).toHaveLength(5);
});
