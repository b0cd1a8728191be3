import { stripVTControlCharacters } from "node:util";
import type { Diagnostic } from "./types.ts";

/** `path:3:7: message`, `path:3: message` and `path(3,7): message`, but not `at 12:30:45`. */
const WITH_PATH = /^(?:\w+: )?[^:(]*[^\d\s:(](?::(\d+)(?::(\d+))?|\((\d+),\s?(\d+)\))(?::|\s+-|(?=\s))\s*(\S.*)/;
/** `3:7  message`, under a heading that names the file. */
const WITHOUT_PATH = /^\s*(\d+):(\d+)()():?\s+(\S.*)/;
/** `--> path:3:7`, below the message. */
const ARROW_POSITION = /^\s*-->\s.*:(\d+):(\d+)\s*$/;

/**
 * Parses the `output` of a failed lint command. If no line has a position, each line becomes a diagnostic at line 1
 * with its numbers masked, so that runs which differ only in positions, counts and timings compare equal.
 */
export function parseLintOutput(output: string): Diagnostic[] {
  const lines = stripVTControlCharacters(output)
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "");
  const located = lines.flatMap((text, index) => {
    const arrowMatch = ARROW_POSITION.exec(text);
    if (arrowMatch) return createDiagnostic(lines[index - 1] ?? "", arrowMatch[1], arrowMatch[2]);
    const match = WITHOUT_PATH.exec(text) ?? WITH_PATH.exec(text);
    return match ? createDiagnostic(match[5] ?? "", match[1] ?? match[3], match[2] ?? match[4]) : [];
  });
  return located.length > 0 ? located : lines.map((text) => createDiagnostic(text.replace(/\b\d+(\.\d+)?/g, "N")));
}

function createDiagnostic(text: string, line = "1", column = "1"): Diagnostic {
  // Collapses table padding, which depends on the other diagnostics.
  const message = text.trim().replace(/\s+/g, " ");
  return { line: Number(line), column: Number(column), code: "lint", message, severity: "error" };
}
