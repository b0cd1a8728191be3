import { detectLanguage } from "./languages.ts";
import { scanPython } from "./parsers/python.ts";
import { findMostFrequent, getIndent, normalizeText, UNCHECKED_CODE } from "./text.ts";
import type { Linter, Review } from "./types.ts";

interface IndentationRepair {
  replacement: string;
  /** In spaces, or in tabs if the file uses tabs. A negative value dedents. */
  shift: number;
}

/**
 * Returns `replacement` reindented, if exactly one of the valid depths for its first line adds no errors. Lines inside
 * string literals are not shifted. `buildFile` returns the file's text with a given replacement.
 */
export async function repairIndentation(
  linter: Linter,
  path: string,
  before: string,
  buildFile: (replacement: string) => string,
  replacement: string,
): Promise<IndentationRepair | undefined> {
  const language = detectLanguage(path);
  if (language !== "python" && language !== "yaml") return undefined;
  const scan = language === "python" ? scanPython : scanYaml;
  const review = (text: string) => linter.review(path, before, buildFile(text));
  const { errors } = await review(replacement);
  if (errors.length === 0) return undefined;

  const after = normalizeText(buildFile(replacement));
  const fileLines = after.split("\n");
  const markedLines = normalizeText(buildFile(`\0${replacement}`)).split("\n");
  const startIndex = fileLines.findIndex((line, index) => line !== markedLines[index]);
  const { stringLines, statements } = scan(after);
  const lines = replacement.split("\n");
  const first = statements.find(({ line }) => line > startIndex && line <= startIndex + lines.length);
  if (!first) return undefined;
  // An unchanged depth is intentional, even if the undefined name (F821) exists in another scope.
  const replaced = scan(normalizeText(before)).statements.find(({ line }) => line > startIndex);
  if (replaced?.indent === first.indent && errors.every(({ code }) => code === "F821")) return undefined;

  const unit = detectIndentUnit(before, language === "python" ? "    " : "  ");
  const precedingIndents = statements.filter(({ line }) => line <= startIndex).map(({ indent }) => indent);
  const depths = [...getOpenIndents(precedingIndents), (precedingIndents.at(-1) ?? 0) + unit.length];
  const repairs: IndentationRepair[] = [];
  for (const shift of depths.map((depth) => depth - first.indent).filter(Boolean)) {
    const shiftedLines = lines.map((line, index) =>
      stringLines.has(startIndex + index + 1) ? line : shiftLine(line, shift, unit),
    );
    if (shiftedLines.includes(undefined) || !isClean(await review(shiftedLines.join("\n")))) continue;
    if (repairs.push({ replacement: shiftedLines.join("\n"), shift }) > 1) return undefined;
  }
  return repairs[0];
}

function isClean({ errors, warnings }: Review): boolean {
  return errors.length === 0 && !warnings.some(({ code }) => code === UNCHECKED_CODE);
}

/** Block scalars can be shifted like other lines: their content is relative to their own indentation. */
function scanYaml(yaml: string) {
  const statements = yaml
    .split("\n")
    .flatMap((text, index) => (/^\s*(#|$)/.test(text) ? [] : { line: index + 1, indent: getIndent(text).length }));
  return { statements, stringLines: new Set<number>() };
}

/** Returns the most frequent indentation step in `text`. */
function detectIndentUnit(text: string, defaultUnit: string): string {
  const blockStarts = normalizeText(text).matchAll(/^([ \t]*)[^\s#].*:\n\1([ \t]+)\S/gm);
  const steps = Array.from(blockStarts, (match) => match[2] ?? defaultUnit);
  return findMostFrequent(steps, defaultUnit);
}

/** Returns the depths of the blocks still open after lines with the given `indents`. */
function getOpenIndents(indents: number[]): number[] {
  return indents.reduce((open, indent) => [...open.filter((outer) => outer < indent), indent], [0]);
}

/** Returns undefined if `line` has less indentation than a negative `shift` removes. */
function shiftLine(line: string, shift: number, unit: string): string | undefined {
  if (line.trim() === "") return line;
  if (shift > 0) return unit.charAt(0).repeat(shift) + line;
  return getIndent(line).length >= -shift ? line.slice(-shift) : undefined;
}
