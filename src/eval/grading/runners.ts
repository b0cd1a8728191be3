/** Parsers for test runner output. Each yields test ids in the form that the datasets use. */

export type TestStatus = "passed" | "failed" | "skipped";
type ParsedResults = Iterable<[name: string, status: TestStatus]>;
type LineParser = (lines: string[]) => ParsedResults;

const PASSED = new Set(["PASSED", "PASS", "passed", "pass", "OK", "ok", "XFAIL", "SUCCESS", ".", "✓", "✔"]);
const SKIPPED = new Set(["SKIPPED", "SKIP", "skipped", "skip", "ignore", "O", "○", "↓", "↩"]);

function toTestStatus(token: string): TestStatus {
  return PASSED.has(token) ? "passed" : SKIPPED.has(token) ? "skipped" : "failed";
}

/**
 * Parses each line with the first of `rules` that matches. A rule captures `name`, `status` or both. A lone `status`
 * applies to the pending name, for tests that print output before their result.
 */
function matchLines(...rules: RegExp[]): LineParser {
  return function* (lines) {
    let pendingName: string | undefined;
    for (const line of lines) {
      const rule = rules.find((candidate) => candidate.test(line));
      const { name = pendingName, status } = rule?.exec(line)?.groups ?? {};
      pendingName = status ? undefined : name;
      if (name && status) yield [name.trim(), toTestStatus(status)];
    }
  };
}

function mapNames(parser: LineParser, rename: (name: string) => string): LineParser {
  return (lines) => Array.from(parser(lines), ([name, status]) => [rename(name), status]);
}

/** For a repository whose instances use either of two runners. */
function combineParsers(first: LineParser, second: LineParser): LineParser {
  return (lines) => [...first(lines), ...second(lines)];
}

/** `pytest -rA`. Most datasets truncate an id at its first space. `SKIPPED [2] file:line` is a count, not an id. */
const parsePytest = matchLines(/^(?<status>PASSED|FAILED|ERROR|XFAIL|SKIPPED(?! +\[\d+\])) +(?<name>\S+)/);
const parseJest = matchLines(/^\s*(?<status>[✓✕○]) (?<name>.*?\S)(?: \([\d.]+ ?m?s\))?\s*$/);
/** Jest's JSON, as the instance's script prints it. */
const parseJestJson = matchLines(/^\[(?<status>PASSED|FAILED)\] (?<name>.+)/);
const parseMinitest = matchLines(/^\s*(?<name>[^\s#]+#.+?)\.?(?<! ) +(?:= )?\d+\.\d+(?: s)? = (?<status>[.FE])/);
/** Jekyll's formatter names a scenario, and the progress formatter adds a character for each step. */
const parseCucumber = matchLines(
  /^\s*(?<name>\S+\.feature:\d+ (?:(?! \.).)*) \.[^F✘]*(?<status>[F✘])/,
  /^\s*(?<name>\S+\.feature:\d+ .*?) (?<status>\.)\./,
);

/** Keyed by the `log_parser` value without its `parse_log_` prefix. */
export const LINE_PARSERS: Record<string, LineParser> = {
  pytest: parsePytest,
  /** Keeps spaces in ids, and also parses `pytest -v` for versions that lack `-rA`. */
  pytest_v2: matchLines(
    /^(?<status>PASSED) (?<name>.+)/,
    /^(?<status>FAILED|ERROR|XFAIL|SKIPPED(?! +\[\d+\])) (?<name>.+?)(?: - |$)/,
    /^(?<name>\S.*) (?<status>PASSED|FAILED|ERROR|XFAIL|SKIPPED)$/,
  ),
  /** A parameter that is an absolute path differs between machines, so the datasets keep only its last part. */
  pytest_options: mapNames(parsePytest, (name) =>
    name.replace(/^([^[]*\[)(?!\/\/)(?=[^*]*\])(?:\/[^/]*(?=\/))+/, "$1"),
  ),
  /** Python 3.11 changed how these enums print. The datasets use the numeric values. */
  matplotlib: mapNames(parsePytest, (name) =>
    name.replaceAll("MouseButton.LEFT", "1").replaceAll("MouseButton.RIGHT", "3"),
  ),
  /** `unittest -v`. A test with a docstring is named by its first line. Migration output can lack a newline. */
  django: mapNames(
    matchLines(
      /^(?<status>FAIL|ERROR): (?<name>\S+(?: \([\w.]+\))?)/,
      /^(?<name>.*?) \.\.\. (?<status>skipped)\b/,
      /^(?<name>.*) \.\.\. +(?<status>ok|OK|FAIL|ERROR)\s*$/,
      /^(?<name>\S.*?) \.\.\.(?: |$)/,
      /^(?<status>ok|FAIL|ERROR)\s*$/,
    ),
    (name) => name.replace(/^Applying [\w.]+\.\.\.(?=test)/, ""),
  ),
  sympy: matchLines(/^\s*(?<name>test_\S+)(?: .*)? (?<status>ok|F|E)\s*$/),
  gotest: matchLines(/^\s*--- (?<status>PASS|FAIL|SKIP): (?<name>.+) \([\d.]+s\)$/),
  cargo: matchLines(/^test (?<name>\S+) \.\.\. (?:(?<status>ok|FAILED)$)?/, /^(?<status>ok|FAILED)$/),
  /** Under `ctest -V`, each line starts with the number of its test program. */
  googletest: matchLines(/^(?=.* \(\d+ ms\)$).*?\[ +(?<status>OK|FAILED) +\] (?<name>.+) \(\d+ ms\)$/),
  automake: matchLines(/^\s*(?<status>PASS|FAIL): (?<name>.+)/),
  redis: matchLines(
    /^\[(?<status>err)\]: (?<name>.+) in \S+$/,
    /^\[(?<status>ok|err|skip|ignore)\]: (?<name>.*?\S)(?: \(\d+ ?m?s\))?\s*$/,
  ),
  micropython_test: matchLines(/^(?<status>pass|FAIL|skip) +(?<name>.+)/),
  /** Lombok's custom formatter for Ant's JUnit task. */
  ant: matchLines(/^\s*\[junit\] +\[(?<status>PASS|FAIL|ERR)\] +(?<name>.+)/),
  gradle_custom: matchLines(
    /^\s*(?=[^>\s].* > .+ )(?<name>\S.*) (?<status>PASSED|FAILED)\s*$/,
    /^\s*(?<name>[^>\s]+ > \S+)\s*$/,
    /^\s*(?<status>PASSED|FAILED)\s*$/,
  ),
  jest: parseJest,
  jest_json: parseJestJson,
  /** The datasets treat any number at the end of a title as its duration. */
  vitest: matchLines(/^\s*(?<status>[✓×↓]) (?<name>.*?\S)(?: \d+ ?m?s?| \[skipped\])?\s*$/),
  tap: matchLines(/^\s*(?<status>ok|not ok) \d+ (?<name>.+)/),
  /** RSpec's JSON, as the instance's script prints it. */
  rspec_transformed_json: matchLines(/^(?<name>.+) - (?<status>passed|failed)\s*$/),
  minitest: parseMinitest,
  ruby_unit: matchLines(/^\s*(?:test: )?(?<name>\S.*):\s+(?<status>\.|[EFO]\b)/),
  cucumber: parseCucumber,
  immutable_js: combineParsers(parseJest, parseJestJson),
  jekyll: combineParsers(parseMinitest, parseCucumber),
  maven: parseMaven,
  phpunit: parsePhpunit,
  karma: parseKarma,
  doctest: parseDoctest,
};

/** One Maven invocation per test. Test names come from the shell trace, which can run ahead of Maven's output. */
function* parseMaven(lines: string[]): ParsedResults {
  const findMatches = (pattern: RegExp) => lines.flatMap((line) => pattern.exec(line)?.[1] ?? []);
  const names = findMatches(/^\++ .* '?-Dtest=([^\s']+)/);
  for (const [index, outcome] of findMatches(/\bBUILD (SUCCESS|FAILURE)\s*$/).entries()) {
    const name = names[index];
    if (name) yield [name, toTestStatus(outcome)];
  }
}

/** `phpunit --testdox`: a heading for each class, with its namespace in brackets. */
function* parsePhpunit(lines: string[]): ParsedResults {
  let heading = "";
  for (const line of lines) {
    heading = /^(?=.*\)$)(\w.*) \(.+\)$/.exec(line)?.[1] ?? heading;
    const [, symbol, title] = /^\s*([✔✘↩]) (.*)/.exec(line) ?? [];
    if (symbol) yield [`${heading} > ${title}`, toTestStatus(symbol)];
  }
}

/**
 * Karma's Mocha reporter. In the dataset's ids, a heading is pushed only if it is indented more than the previous one,
 * and a less indented heading only pops one level, so ids do not always reflect the real nesting.
 */
function* parseKarma(lines: string[]): ParsedResults {
  const path: string[] = [];
  let depth = 1;
  for (const line of lines.slice(lines.findIndex((line) => line.includes("Starting browser")) + 1)) {
    if (line.startsWith("SUMMARY:")) return;
    const [, indent = "", symbol, text = ""] = /^(\s*)(?:([✔✖]) )?(.*)/.exec(line) ?? [];
    if (symbol) yield [[...path, text].join(" > "), toTestStatus(symbol)];
    if (symbol || indent.length < 2) continue;
    if (indent.length > depth) path.push(text);
    if (indent.length < depth) path.pop();
    depth = indent.length;
  }
}

const XML_ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

/** doctest's XML reporter, which starts each element on a line of its own. A failure fails every enclosing subcase. */
function* parseDoctest(lines: string[]): ParsedResults {
  let testCase = "";
  let openIds: string[] = [];
  for (const line of lines) {
    const [, element, escaped = ""] = /^\s*<(TestCase|SubCase) name="([^"]*)"/.exec(line) ?? [];
    const name = escaped.replace(/&(\w+);/g, (entity, key) => XML_ENTITIES[key] ?? entity);
    if (element === "TestCase") [testCase, openIds] = [name, []];
    if (element === "SubCase") {
      openIds.push(`${testCase} > ${name}`);
      yield [`${testCase} > ${name}`, "passed"];
    }
    if (/^\s*<(Expression success="false"|Exception crash=)/.test(line)) for (const id of openIds) yield [id, "failed"];
    if (/^\s*(<\/SubCase>|<SubCase .*\/>$)/.test(line)) openIds.pop();
  }
}
