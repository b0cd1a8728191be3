// Runs the edit guard over real source files, which are assumed to be valid. For each language it counts the files that
// are refused when created whole, the valid edits that are refused, and the dropped closing brackets that are caught.
//   node bench/false-refusals.js [--files 300] [--verbose] DIR...
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import "./load-source.js";

const { values, positionals: directories } = parseArgs({
  allowPositionals: true,
  options: { files: { type: "string", default: "300" }, verbose: { type: "boolean" } },
});
if (directories.length === 0) {
  console.error("Usage: node bench/false-refusals.js [--files 300] [--verbose] DIR...");
  process.exit(2);
}
const { createLinter, findDefinitions } = await import("../src/syntax/index.ts");
const { detectLanguage, MAX_CHARACTERS } = await import("../src/syntax/languages.ts");
const linter = createLinter();

/** These directories typically contain intentionally invalid files. */
const FIXTURE_DIRECTORY = /^(\.git|testdata|fixtures?|invalid)$/i;
const hashText = (text) => createHash("sha1").update(text).digest("hex");

function* walkFiles(directory) {
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (entry.isDirectory() && !FIXTURE_DIRECTORY.test(entry.name)) yield* walkFiles(join(directory, entry.name));
    else if (entry.isFile()) yield join(directory, entry.name);
  }
}

/** Returns a deterministic sample of distinct files, as a map from text to path. */
function sampleFiles(paths) {
  const texts = new Map();
  const shuffled = paths.map((path) => [hashText(path), path]).sort();
  for (const [, path] of shuffled) {
    if (texts.size >= Number(values.files)) break;
    const text = readFileSync(path, "utf8");
    if (text.trim() !== "" && text.length <= MAX_CHARACTERS) texts.set(text, path);
  }
  return texts;
}

const getMiddle = (items) => items[items.length >> 1];

/** Returns [before, after] for a valid edit: restoring the middle function, or else inserting a blank line. */
async function makeValidEdit(path, text) {
  const lines = text.split("\n");
  const definition = getMiddle(
    (await findDefinitions(path, text)).filter(({ kind }) => kind === "function" || kind === "method"),
  );
  if (definition)
    return [lines.toSpliced(definition.line - 1, definition.endLine - definition.line + 1).join("\n"), text];
  return [text, `${text.replace(/\n(?=\n|$)/, "\n\n")}\n`];
}

/** Removes the middle line-ending closing bracket. If it is in a string or a comment, the result is still valid. */
function removeClosingBracket(text) {
  const brackets = [...text.matchAll(/^(?![ \t]*(?:#|\/\/|\/?\*|>>>)).*?([)\]}]|(?<=^[ \t]*)end)[;,:]?\r?$/dgm)];
  const [start, end] = getMiddle(brackets)?.indices[1] ?? [];
  return end && text.slice(0, start) + text.slice(end);
}

async function measureLanguage(paths) {
  const row = { files: 0, "refused as new": 0, "refused edits": 0, "syntax warned": 0, mutated: 0, caught: 0 };
  const countDiagnostic = (column, path, [first]) => {
    if (!first) return;
    row[column]++;
    if (values.verbose) console.log(`${column}: ${path}:${first.line}:${first.column} ${first.code} ${first.message}`);
  };
  const isSyntaxDiagnostic = ({ code }) => code === "syntax" || code === "unchecked";
  for (const [text, path] of sampleFiles(paths)) {
    row.files++;
    const created = await linter.review(path, "", text);
    countDiagnostic("refused as new", path, created.errors);
    countDiagnostic("syntax warned", path, created.warnings.filter(isSyntaxDiagnostic));
    countDiagnostic("refused edits", path, (await linter.review(path, ...(await makeValidEdit(path, text)))).errors);
    const broken = removeClosingBracket(text);
    if (!broken) continue;
    row.mutated++;
    if ((await linter.review(path, text, broken)).errors.length > 0) row.caught++;
  }
  return row;
}

const byLanguage = new Map();
for (const path of directories.flatMap((directory) => [...walkFiles(directory)])) {
  const language = detectLanguage(path);
  if (language && !byLanguage.get(language)?.push(path)) byLanguage.set(language, [path]);
}
const table = {};
for (const language of [...byLanguage.keys()].sort()) table[language] = await measureLanguage(byLanguage.get(language));
console.table(table);
