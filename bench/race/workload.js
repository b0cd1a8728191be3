import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const STEPS_PER_KIND = 8;
export const STEP_KINDS = ["shell", "view", "search", "large edit", "small edit"];

/** Derives `STEPS_PER_KIND` steps of each kind from a Python repository. A step's result must contain `expect`. */
export function createWorkload(repo) {
  const paths = execFileSync("git", ["ls-files", "-z"], { cwd: repo, maxBuffer: 1e9 })
    .toString()
    .split("\0")
    .slice(0, -1);
  const files = paths
    .filter((path) => /^[\w/]+\.py$/.test(path))
    .map((path) => ({ path, lines: readFileSync(join(repo, path), "utf8").split("\n") }));
  const findFileBySize = (size) =>
    files
      .toSorted((a, b) => Math.abs(a.lines.length - size) - Math.abs(b.lines.length - size))
      .find((file) => findEditableLines(file).length >= STEPS_PER_KIND);
  const [large, small] = [findFileBySize(4236), findFileBySize(261)];
  const names = [...new Set(large.lines.flatMap((line) => /^ *def ([a-z]\w{7,})\(/.exec(line)?.[1] ?? []))];

  const steps = Array.from({ length: STEPS_PER_KIND }, (_, round) => {
    const pickItem = (list) => list[Math.floor((round * list.length) / STEPS_PER_KIND)];
    const makeEdit = (kind, file) => {
      const { text, line } = pickItem(findEditableLines(file));
      return { kind, path: file.path, line, from: text, to: text.replace(/return (.*)/, "return ($1)") };
    };
    const viewed = pickItem(findEditableLines(large));
    return [
      { kind: "shell", command: `echo step ${round} && ls`, expect: `step ${round}` },
      { kind: "view", path: large.path, line: viewed.line, expect: "return" },
      { kind: "search", term: pickItem(names), expect: pickItem(names) },
      makeEdit("large edit", large),
      makeEdit("small edit", small),
    ];
  }).flat();
  const description = `${paths.length} files; edits to files of ${large.lines.length} and ${small.lines.length} lines`;
  return { steps, description };
}

/** Returns the single-line `return` statements that are unique in the file and need no sed quoting. */
function findEditableLines({ lines }) {
  const text = lines.join("\n");
  const isPlain = (line) =>
    /^ +return [\w. ,+()-]*[\w)]$/.test(line) && line.split("(").length === line.split(")").length;
  return lines.flatMap((line, index) =>
    isPlain(line) && text.split(line.trim()).length === 2 ? { text: line, line: index + 1 } : [],
  );
}
