import type { Diagnostic } from "./types.ts";

/** Matches a position inside a message, such as "from line 12" or "a.py:12:3", which changes when code moves. */
const POSITION = /\b(lines?|row|col|column|offset|position) \d+|:\d+\b|\(\d+,\s?\d+\)/gi;

const getIdentity = ({ severity, code, message }: Diagnostic) => `${severity} ${code} ${message.replace(POSITION, "")}`;

/**
 * Returns the diagnostics of `after` that have no counterpart in `before`, at any line. Those with the most matching
 * context are paired first, so that of two duplicates the inserted one is reported.
 */
export function findNewDiagnostics(
  beforeText: string,
  afterText: string,
  before: readonly Diagnostic[],
  after: readonly Diagnostic[],
): Diagnostic[] {
  if (before.length === 0 || after.length === 0) return [...after];
  const [beforeLines, afterLines] = assignLineIds(beforeText, afterText);
  let [baseline, added] = [[...before], [...after]];
  for (const contextOffsets of [[-1, 0, 1], [0], []]) {
    const getMatchKey = (diagnostic: Diagnostic, lines?: number[]) =>
      `${contextOffsets.map((offset) => lines?.[diagnostic.line - 1 + offset])} ${getIdentity(diagnostic)}`;
    const unpaired = new Map<string, Diagnostic[]>();
    for (const diagnostic of baseline) {
      const key = getMatchKey(diagnostic, beforeLines);
      if (!unpaired.get(key)?.push(diagnostic)) unpaired.set(key, [diagnostic]);
    }
    added = added.filter((diagnostic) => !unpaired.get(getMatchKey(diagnostic, afterLines))?.pop());
    baseline = [...unpaired.values()].flat();
  }
  return added;
}

/** Interns lines as integers, so that match keys do not each copy a very long line. */
function assignLineIds(...texts: string[]): number[][] {
  const ids = new Map<string, number>();
  const getId = (line: string) => ids.get(line) ?? ids.set(line, ids.size).size - 1;
  return texts.map((text) => text.split("\n").map((line) => getId(line.trim())));
}
