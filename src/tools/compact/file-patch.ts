import { createLineChange, type TextChange } from "../edit/change.ts";
import { formatClosestMatch } from "../edit/closest-match.ts";
import type { TextFile } from "../text-file.ts";
import { Mistake } from "../tool.ts";

// The `apply_patch` format of GPT models. Hunks have no line numbers, and are found by their context, in order.

export interface Hunk {
  /** The text after each `@@`: lines that precede the hunk, such as its class and function. */
  anchors: string[];
  /** Each starts with " ", "-" or "+". */
  lines: string[];
  isAtEnd: boolean;
}

export type FileOperation =
  | { kind: "Add"; path: string; content: string }
  | { kind: "Delete"; path: string }
  | { kind: "Update"; path: string; moveTo?: string; hunks: Hunk[] };

const FILE_HEADER = /^\*\*\* (Add|Delete|Update) File: (.+)$/;

export function parseFilePatch(input: string): FileOperation[] {
  const lines = input.replaceAll("\r\n", "\n").split("\n");
  const begin = lines.findIndex((line) => line.trim() === "*** Begin Patch");
  const end = lines.findLastIndex((line) => line.trim() === "*** End Patch");
  if (begin < 0 || end < begin)
    throw new Mistake("Nothing was changed: a patch runs from *** Begin Patch to *** End Patch.");

  const sections: { kind: string; path: string; body: string[] }[] = [];
  for (const line of lines.slice(begin + 1, end)) {
    const [, kind, path] = FILE_HEADER.exec(line) ?? [];
    if (kind && path) sections.push({ kind, path: path.trim(), body: [] });
    else if (!sections.at(-1)?.body.push(line) && line.trim())
      throw createLineError(line, "a file header such as *** Update File: PATH");
  }
  if (sections.length === 0) throw new Mistake("Nothing was changed: the patch names no file.");
  return sections.map(({ kind, path, body }) => {
    while (body.at(-1) === "") body.pop();
    if (kind === "Update") return { kind, path, ...parseUpdate(body) };
    if (kind === "Delete") {
      const strayLine = body.find((line) => !/^(-|@@|\s*$)/.test(line));
      if (strayLine) throw createLineError(strayLine, "a file header such as *** Update File: PATH");
      return { kind, path };
    }
    const invalidLine = body.find((line) => line && !line.startsWith("+"));
    if (invalidLine) throw createLineError(invalidLine, 'a line that starts with "+"');
    return { kind: "Add", path, content: body.map((line) => `${line.slice(1)}\n`).join("") };
  });
}

function parseUpdate(body: string[]): { moveTo?: string; hunks: Hunk[] } {
  const [, moveTo] = /^\*\*\* Move to: (.+)$/.exec(body[0] ?? "") ?? [];
  let hunk: Hunk = { anchors: [], lines: [], isAtEnd: false };
  const hunks = [hunk];
  for (const line of body.slice(moveTo ? 1 : 0)) {
    if (line.startsWith("@@")) {
      if (hunk.lines.length > 0) {
        hunk = { anchors: [], lines: [], isAtEnd: false };
        hunks.push(hunk);
      }
      const anchor = line.replace(/^@@( -[\d,]+ \+[\d,]+ @@.*| )?/, "").trimEnd();
      if (anchor) hunk.anchors.push(anchor);
    } else if (line === "*** End of File") hunk.isAtEnd = true;
    else if (/^([ +-]|$)/.test(line)) hunk.lines.push(line || " ");
    else throw createLineError(line, 'a line that starts with " ", "-", "+" or "@@"');
  }
  const hasLineNumbers = body.some((line) => line.startsWith("@@ -"));
  if (hasLineNumbers && hunks.some(({ lines }) => lines.length > 0 && lines.every((line) => line.startsWith("+"))))
    throw new Mistake("Nothing was changed: line numbers are not used, so an insertion needs context lines.");
  return { moveTo: moveTo?.trim(), hunks: hunks.filter(({ lines }) => lines.length > 0) };
}

function createLineError(line: string, expected: string): Mistake {
  return new Mistake(`Nothing was changed: expected ${expected}, but found "${line.slice(0, 200)}".`);
}

/** Returns the changes of `hunks`, in ascending order. Context lines keep their bytes. */
export function locateHunks(file: TextFile, hunks: Hunk[]): TextChange[] {
  const fileLines = file.listLineNumbers().map((number) => file.getLine(number));
  const changes: TextChange[] = [];
  let index = 0;
  for (const { anchors, lines, isAtEnd } of hunks) {
    const locate = (expected: string[], from: number) =>
      findLines(fileLines, expected, from) ?? throwNotFound(file, expected);
    const oldLines = lines.filter((line) => !line.startsWith("+")).map((line) => line.slice(1));
    // The context may repeat the last anchor, so the search includes that line.
    for (const anchor of anchors) index = locate([anchor], index);
    if (oldLines.length > 0)
      index = locate(oldLines, isAtEnd ? Math.max(index, fileLines.length - oldLines.length) : index);
    else index = anchors.length > 0 && !isAtEnd ? index + 1 : fileLines.length;

    for (const [run] of lines
      .map((line) => `${line}\n`)
      .join("")
      .matchAll(/ [^\n]*\n|([+-][^\n]*\n)+/g)) {
      const runLines = run.split(/(?<=\n)/);
      const oldCount = runLines.filter((line) => !line.startsWith("+")).length;
      const text = runLines
        .filter((line) => line.startsWith("+"))
        .map((line) => line.slice(1))
        .join("");
      if (!run.startsWith(" ")) changes.push(createLineChange(file, index + 1, index + oldCount, text));
      index += oldCount;
    }
  }
  return changes;
}

/** Returns the first index from `from` at which `expected` occurs: exactly, or else without surrounding whitespace. */
function findLines(lines: string[], expected: string[], from: number): number | undefined {
  for (const normalize of [(line: string) => line, (line: string) => line.trimEnd(), (line: string) => line.trim()]) {
    const keys = expected.map(normalize);
    for (let index = from; index + keys.length <= lines.length; index++) {
      if (keys.every((key, offset) => normalize(lines[index + offset] as string) === key)) return index;
    }
  }
  return undefined;
}

function throwNotFound(file: TextFile, expected: string[]): never {
  const message = `Nothing was changed: a hunk's context is not in ${file.path}, after the hunks before it. The nearest lines are:`;
  throw new Mistake([message, ...formatClosestMatch(file, expected.join("\n"))].join("\n"));
}
