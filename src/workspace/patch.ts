import { parsePatch } from "diff/lib/patch/parse.js";

/** One file's part of a patch. */
export interface FileDiff {
  path: string;
  /** Differs from `path` only for a rename or a copy. */
  oldPath: string;
  isNew: boolean;
  diff: string;
  /** The text hunks, or the lines from `GIT binary patch` on. */
  body: string;
}

export interface FileChange {
  path: string;
  isNew: boolean;
  added: number;
  removed: number;
}

/** Splits `patch` without losing a character. A custom strategy's patch may lack git headers, or be malformed. */
export function parseFileDiffs(patch: string): FileDiff[] {
  const isGitPatch = /(^|\n)diff --git /.test(patch);
  const diffs = patch.split(isGitPatch ? /(?<=\n)(?=diff --git )/ : /(?<=\n)(?=--- [^\n]*\n\+\+\+ [^\n]*\n@@ )/);
  return diffs.filter(Boolean).map((diff) => {
    const bodyIndex = diff.search(/\n(@@ |GIT binary patch\n)/) + 1 || diff.length;
    return { ...parseHeader(diff.slice(0, bodyIndex)), diff, body: diff.slice(bodyIndex) };
  });
}

/** `parsePatch` throws on a malformed hunk and trims the names in `---` and `+++` lines, so it gets as little as possible. */
function parseHeader(header: string): Pick<FileDiff, "path" | "oldPath" | "isNew"> {
  const [lines = ""] = /^diff --git [^\n]*(\n(?!--- |\+\+\+ )[^\n]*)*|(?<=^|\n)--- .*\r?\n\+\+\+ .*/.exec(header) ?? [];
  const [{ oldFileName, newFileName, isCreate = false } = {}] = parsePatch(lines);
  const [oldPath, path] = [oldFileName, newFileName].map((name) =>
    name === "/dev/null" ? undefined : name?.replace(/^[ab]\//, ""),
  );
  return {
    path: path ?? oldPath ?? "",
    oldPath: oldPath ?? path ?? "",
    isNew: isCreate || oldFileName === "/dev/null",
  };
}

export function summarizePatch(patch: string): FileChange[] {
  return parseFileDiffs(patch)
    .filter(({ path }) => path)
    .map(({ path, isNew, body }) => {
      const countLines = (sign: string) => body.split(`\n${sign}`).length - 1;
      return { path, isNew, added: countLines("+"), removed: countLines("-") };
    });
}

/** Returns the first and last line number of each hunk in the new file. */
export function listHunkRanges({ body }: FileDiff): [first: number, last: number][] {
  const headers = body.matchAll(/(?<=^|\n)@@ -\S+ \+(\d+)(?:,(\d+))? @@/g);
  return Array.from(headers, ([, start, lineCount = 1]) => [Number(start), Number(start) + Number(lineCount) - 1]);
}

/** Returns the paths whose content differs between two patches against the same baseline. */
export function listDifferingPaths(firstPatch: string, secondPatch: string): string[] {
  const files = [firstPatch, secondPatch].map(parseFileDiffs);
  const diffSets = files.map((list) => new Set(list.map(({ diff }) => diff)));
  const differing = files.flat().filter(({ diff }) => !diffSets.every((diffs) => diffs.has(diff)));
  return [...new Set(differing.map(({ path }) => path))];
}
