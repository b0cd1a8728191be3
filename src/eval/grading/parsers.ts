import { stripVTControlCharacters } from "node:util";
import { UsageError } from "../../util/errors.ts";
import { suggestClosest } from "../../util/suggest.ts";
import { LINE_PARSERS, type TestStatus } from "./runners.ts";

/** No result line is longer, and truncating lines bounds the cost of matching them. */
const MAX_LINE_LENGTH = 2000;

/** Further `log_parser` names for keys of `LINE_PARSERS`. */
const ALIASES: Record<string, string[]> = {
  pytest: ["astroid", "flask", "marshmallow", "pvlib", "pyvista", "seaborn", "sqlfluff", "xarray"],
  pytest_options: ["pydicom", "pylint", "requests"],
  pytest_v2: ["astropy", "scikit", "sphinx"],
  automake: ["jq"],
};

const PARSERS = new Map(
  Object.entries(LINE_PARSERS).flatMap(([key, parser]) => [key, ...(ALIASES[key] ?? [])].map((name) => [name, parser])),
);

export type TestResults = Map<string, TestStatus>;

/** `name` is a `log_parser` value. If a test is reported twice, the returned parser keeps the last status. */
export function getLogParser(name: string): (log: string) => TestResults {
  const key = name.replace(/^parse_log_/, "");
  const parseLines = PARSERS.get(key);
  if (!parseLines) throw new UsageError(`Unknown log_parser ${name}.${suggestClosest(key, [...PARSERS.keys()])}`);
  const normalizeLine = (line: string) => stripVTControlCharacters(line.slice(0, MAX_LINE_LENGTH));
  return (log) => new Map(parseLines(log.split(/\r\n?|\n/).map(normalizeLine)));
}
