import { getScriptErrors, oxc } from "../parsers/oxc.ts";
import { toSyntaxDiagnostics } from "../text.ts";
import type { Diagnostic } from "../types.ts";

export const warm = oxc.start;

export async function check(text: string, path: string): Promise<Diagnostic[]> {
  const errors = (await getScriptErrors(text, path))
    .filter(({ severity, message }) => severity === "Error" && message !== "Flow is not supported")
    // A second label points back at the opening bracket or the earlier declaration.
    .map(({ message, labels }) => ({ message, offset: Math.max(0, ...labels.map(({ start }) => start)) }));
  return toSyntaxDiagnostics(text, errors);
}
