import type { Definition } from "../types.ts";

/** Heading names are not qualified by their parents, which would make them too long to use. */
export function findMarkdownHeadings(text: string): Definition[] {
  const lines = text.trimEnd().split("\n");
  const headings: Definition[] = [];
  const stack: { level: number; heading: Definition }[] = [];
  let fence: string | undefined;
  for (const [index, line] of lines.entries()) {
    const fenceMarker = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
    if (fenceMarker && (!fence || fenceMarker.startsWith(fence))) fence = fence ? undefined : fenceMarker;
    const [, hashes, title] = /^(#{1,6})[ \t]+(\S.*)/.exec(line) ?? [];
    if (fence || !hashes || !title) continue;
    for (let last = stack.at(-1); last && last.level >= hashes.length; last = stack.at(-1)) {
      last.heading.endLine = index;
      stack.pop();
    }
    const name = title.trim();
    const heading = { name, kind: "heading", line: index + 1, endLine: lines.length, depth: stack.length };
    headings.push(heading);
    stack.push({ level: hashes.length, heading });
  }
  return headings;
}
