import { sum } from "./run.ts";

export interface DiffLine {
  kind: "added" | "removed" | "context" | "hunk" | "meta";
  /** The raw line, including its `+`, `-` or space prefix. */
  text: string;
  before?: number;
  after?: number;
}

export type DiffStat = Record<"added" | "removed", number>;

export interface FileDiff extends DiffStat {
  path: string;
  lines: DiffLine[];
}

const HUNK_HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

/** Splits `patch` by file for display. A submission may be malformed, so no line is rejected or dropped. */
export function splitDiff(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  const before = { line: 0, remaining: 0 };
  const after = { line: 0, remaining: 0 };
  const consumeLine = (side: typeof before) => {
    side.remaining--;
    return side.line++;
  };
  let hasHunk = false;

  for (const text of patch.trim() ? patch.replace(/^[\r\n]+|\r?\n$/g, "").split(/\r?\n/) : []) {
    let file = files.at(-1);
    if (!file || text.startsWith("diff ") || (hasHunk && before.remaining === 0 && text.startsWith("--- "))) {
      file = { path: parsePath(/^diff --git .* ("?b\/.*)/.exec(text)?.[1] ?? ""), added: 0, removed: 0, lines: [] };
      files.push(file);
      before.remaining = after.remaining = 0;
      hasHunk = false;
    }
    const hunk = HUNK_HEADER.exec(text);
    if (hunk) {
      Object.assign(before, { line: Number(hunk[1]), remaining: Number(hunk[2] ?? 1) });
      Object.assign(after, { line: Number(hunk[3]), remaining: Number(hunk[4] ?? 1) });
      hasHunk = true;
      file.lines.push({ kind: "hunk", text });
    } else if (text.startsWith("+") && after.remaining > 0) {
      file.added++;
      file.lines.push({ kind: "added", text, after: consumeLine(after) });
    } else if (text.startsWith("-") && before.remaining > 0) {
      file.removed++;
      file.lines.push({ kind: "removed", text, before: consumeLine(before) });
    } else if (/^( |$)/.test(text) && before.remaining > 0 && after.remaining > 0) {
      file.lines.push({ kind: "context", text, before: consumeLine(before), after: consumeLine(after) });
    } else {
      if (/^(---|\+\+\+) (?!\/dev\/null)/.test(text)) file.path = parsePath(text.slice(4));
      file.lines.push({ kind: "meta", text });
    }
  }
  return files;
}

export function sumDiffStats(files: FileDiff[]): DiffStat {
  return { added: sum(files.map((file) => file.added)), removed: sum(files.map((file) => file.removed)) };
}

/** Git quotes a path that has non-ASCII bytes, and escapes those bytes in octal. */
function parsePath(header: string): string {
  const name = header.replace(/\t.*/, "").replace(/^"(.*)"$/, "$1");
  return name.replace(/^[ab]\//, "").replace(/(?:\\[0-7]{3})+/g, (escapes) => {
    const bytes = escapes.slice(1).split("\\");
    return new TextDecoder().decode(Uint8Array.from(bytes, (octal) => Number.parseInt(octal, 8)));
  });
}
