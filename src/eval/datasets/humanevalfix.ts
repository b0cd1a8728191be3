import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import * as z from "zod";
import { quoteShell } from "../../sandbox/quote.ts";
import { isFile } from "../../util/files.ts";
import { getPackagePath } from "../../util/package.ts";
import { END_MARKER, formatHeredoc, type Instance, START_MARKER } from "../instance.ts";
import { LANGUAGES, type Language, SUCCESS_MARKER } from "./languages.ts";

const CPU_SECONDS = 10;
const MEMORY_KILOBYTES = 2 * 1024 * 1024;
const TEST_ID = "tests";

type Files = Record<string, string>;

const taskSchema = z.object({
  task_id: z.string().regex(/^\w+\/\d+$/, "must look like Python/0"),
  entry_point: z.string(),
  prompt: z.string(),
  buggy_solution: z.string(),
  canonical_solution: z.string(),
  test: z.string(),
});

/** Builds an instance whose repository has the buggy function with its description, the tests and `run_tests.sh`. */
export function parseHumanEvalFixRow(columns: Record<string, unknown>): Instance {
  const task = taskSchema.parse(columns);
  const entry = Object.entries<Language>(LANGUAGES).find(([, { idPrefix }]) => task.task_id.startsWith(`${idPrefix}/`));
  if (!entry) throw new Error(`task_id: ${task.task_id} does not start with a HumanEvalFix language`);
  const [name, language] = entry;
  const { solutionFile: file, toSourceFile = (code) => code } = language;
  const buildSource = (body: string) => toSourceFile(task.prompt + body).replace(/\n?$/, "\n");
  const [buggySource, fixedSource] = [buildSource(task.buggy_solution), buildSource(task.canonical_solution)];
  const harness = {
    ...readSupportFiles(name),
    [language.testFile]: language.toTestFile(task.test),
    "run_tests.sh": buildRunScript(language, buggySource),
  };
  return {
    id: task.task_id.replace("/", "-"),
    problem:
      `The function \`${task.entry_point}\` in ${file} has a bug. Fix it.\n\n` +
      `\`bash run_tests.sh\` runs the tests in ${language.testFile}. Only changes to ${file} count.\n`,
    extraFields: {},
    code: { kind: "files", files: { ...harness, [file]: buggySource }, image: language.image },
    programs: [language.program],
    testSpec: {
      script: buildEvalScript(language, harness),
      parser: "automake",
      failToPass: [TEST_ID],
      passToPass: [],
      failOnly: false,
      network: false,
    },
    reference: createTwoFilesPatch(`a/${file}`, `b/${file}`, buggySource, fixedSource, undefined, undefined, {
      headerOptions: FILE_HEADERS_ONLY,
    }),
  };
}

/** Reads the stubs of the libraries that the tasks import, so that a bare toolchain runs them offline. */
function readSupportFiles(language: string): Files {
  const root = getPackagePath("harnesses", language);
  if (!existsSync(root)) return {};
  const paths = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) => isFile(join(root, path)));
  return Object.fromEntries(paths.sort().map((path) => [path, readFileSync(join(root, path), "utf8")]));
}

function buildRunScript({ getBuildCommand, runCommand }: Language, code: string): string {
  const buildLines = getBuildCommand
    ? ["build=$(mktemp -d)", `trap 'rm -rf "$build"' EXIT`, getBuildCommand(code)]
    : [];
  const limitLines = [
    "# Some of the bugs loop or allocate without end.",
    `ulimit -c 0 -t ${CPU_SECONDS}`,
    `ulimit -d ${MEMORY_KILOBYTES} 2>/dev/null || true`,
  ];
  return ["#!/bin/bash", "set -e", 'cd "$(dirname "$0")"', ...buildLines, ...limitLines, runCommand, ""].join("\n");
}

/** The script copies only `solutionFile` from the patched repository, and rewrites the `harness` files. */
function buildEvalScript({ solutionFile, successMarker = SUCCESS_MARKER }: Language, harness: Files): string {
  return [
    "set -o pipefail",
    "exam=$(mktemp -d)",
    `trap 'rm -rf "$exam"' EXIT`,
    `cp ${solutionFile} "$exam"`,
    'cd "$exam" || exit',
    ...Object.entries(harness).map(
      ([path, text]) => `mkdir -p ${posix.dirname(path)} && cat >${path} ${formatHeredoc(text)}`,
    ),
    `echo '${START_MARKER}'`,
    "verdict=FAIL",
    `bash run_tests.sh 2>&1 | tail -c 20000 >output && grep -aqF ${quoteShell(successMarker)} output && verdict=PASS`,
    // The prefix prevents the solution's output from being parsed as a test result.
    "{ tr -d '\\r' <output; echo; } | sed 's/^/| /'",
    `echo "$verdict: ${TEST_ID}"`,
    `echo '${END_MARKER}'`,
    "",
  ].join("\n");
}
