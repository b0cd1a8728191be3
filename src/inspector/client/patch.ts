import { type DiffLine, type FileDiff, splitDiff } from "../diff.ts";
import { type Child, h, renderDiffStat } from "./dom.ts";

/** Files beyond this total line count start collapsed, and are rendered when expanded. */
const MAX_EXPANDED_LINES = 2000;
const REDUNDANT_HEADER = /^(diff --git |index |--- |\+\+\+ )/;

export function renderPatch(patch: string): HTMLElement[] {
  let remainingLines = MAX_EXPANDED_LINES;
  return splitDiff(patch).map((file) => {
    const open = file.lines.length <= remainingLines;
    if (open) remainingLines -= file.lines.length;
    const title = h("summary", {}, h("span.path", {}, file.path || "Not a diff"), renderDiffStat(file));
    const element = h("details.card.file", { open }, title, open && renderLines(file));
    if (!open) element.addEventListener("toggle", () => element.append(renderLines(file)), { once: true });
    return element;
  });
}

function renderLines(file: FileDiff): HTMLElement {
  const lines = file.lines.filter((line) => line.kind !== "meta" || !REDUNDANT_HEADER.test(line.text));
  const rows = lines.map(({ kind, before, after, text }, index) => {
    const code = h("code", {}, highlightChange(text, findPairedLine(lines, index)));
    return h("div.line", { "data-kind": kind, "data-before": before, "data-after": after }, code);
  });
  return h("div.lines", {}, rows);
}

/** Returns the other version of `lines[index]`, if exactly one added line replaces exactly one removed line. */
function findPairedLine(lines: DiffLine[], index: number): string | undefined {
  const first = lines[index]?.kind === "added" ? index - 1 : index;
  const [above, removed, added, below] = [-1, 0, 1, 2].map((offset) => lines[first + offset]);
  const isPair = removed?.kind === "removed" && added?.kind === "added";
  if (!isPair || above?.kind === "removed" || below?.kind === "added") return undefined;
  return (first === index ? added : removed).text;
}

/** Highlights the tokens between the common prefix and the common suffix of `text` and `other`. */
function highlightChange(text: string, other: string | undefined): Child[] {
  if (other === undefined) return [text];
  const tokenize = (line: string): string[] => line.slice(1).match(/\w+|./gsu) ?? [];
  const [tokens, otherTokens] = [tokenize(text), tokenize(other)];
  const maxCommon = Math.min(tokens.length, otherTokens.length);
  let [prefix, suffix] = [0, 0];
  while (prefix < maxCommon && tokens[prefix] === otherTokens[prefix]) prefix++;
  while (prefix + suffix < maxCommon && tokens.at(-1 - suffix) === otherTokens.at(-1 - suffix)) suffix++;
  const joinTokens = (from: number, to?: number) => tokens.slice(from, to).join("");
  const end = tokens.length - suffix;
  return [text.charAt(0) + joinTokens(0, prefix), h("mark", {}, joinTokens(prefix, end)), joinTokens(end)];
}
