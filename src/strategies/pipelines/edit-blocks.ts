interface EditBlock {
  path: string;
  /** Empty for a new file. */
  oldText: string;
  newText: string;
}

const [SEARCH_MARKER, DIVIDER, REPLACE_MARKER] = ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"];

/** Returns the well-formed blocks in `reply`. `isComplete` is false if any other block was opened. */
export function parseEditBlocks(reply: string): { blocks: EditBlock[]; isComplete: boolean } {
  const blocks: EditBlock[] = [];
  let openedCount = 0;
  let path = "";
  let lines: string[] | undefined;
  for (const line of reply.split("\n")) {
    const marker = line.trimEnd();
    if (marker === SEARCH_MARKER) {
      openedCount++;
      lines = [];
    } else if (!lines) {
      // A block preceded only by a code fence or blank lines reuses the previous `path`.
      if (!/^(```.*)?$/.test(marker)) path = parsePath(marker);
    } else if (marker === REPLACE_MARKER) {
      const index = findDivider(lines);
      if (index !== undefined && path)
        blocks.push({ path, oldText: lines.slice(0, index).join(""), newText: lines.slice(index + 1).join("") });
      lines = undefined;
    } else lines.push(`${line}\n`);
  }
  return { blocks, isComplete: blocks.length === openedCount };
}

/** A heading underline can equal `DIVIDER`. An unchanged one occurs in both halves, so take the middle match. */
function findDivider(lines: string[]): number | undefined {
  const indexes = lines.flatMap((line, index) => (line.trimEnd() === DIVIDER ? [index] : []));
  return indexes[0] === 0 ? 0 : indexes[(indexes.length - 1) >> 1];
}

/** Strips the Markdown heading, code or bold markup, or the `<file>` tag, around a path. */
function parsePath(line: string): string {
  return /path="(.+)"/.exec(line)?.[1] ?? line.replace(/^[\s#*`]+|[*`:]{1,5}$/g, "");
}
