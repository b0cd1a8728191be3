import { setImmediate } from "node:timers/promises";
import { scanPython } from "../parsers/python.ts";
import { createRuffProcess, type RuffDiagnostic } from "../parsers/ruff.ts";
import { findMostFrequent, SYNTAX_CODE } from "../text.ts";
import type { Checker, Diagnostic } from "../types.ts";

/** Undefined names, and `break`, `continue`, `yield`, `return` or `except:` where Python's compiler rejects them. */
const ERROR_CODES = ["F821", "F822", "F701", "F702", "F704", "F706", "F707"];
/** Repeated key, assert on a tuple, `is` with a literal, redefinition, use before assignment, unused variable. */
const WARNING_CODES = ["F601", "F631", "F632", "F811", "F823", "F841"];

const PYTHON_2_NAME = /^Undefined name `(basestring|cmp|execfile|long|raw_input|unichr|unicode|xrange)`/;
/** Python 3.14 reads `except Error, e:` as two exception classes. */
const PYTHON_2_EXCEPT = /^\s*except\b[^#:]*, *[a-z]\w*:/;

const ruff = createRuffProcess({ "target-version": "py314", lint: { select: [...ERROR_CODES, ...WARNING_CODES] } });

export const warm = ruff.start;

export async function check(text: string, path: string): Promise<Diagnostic[]> {
  // The indentation scan runs while Ruff works in its child process.
  const pendingIndentErrors = setImmediate(text).then(checkIndentation);
  const [ruffDiagnostics, indentErrors] = await Promise.all([ruff.request({ text }), pendingIndentErrors]);
  const lines = ruffDiagnostics.length > 0 ? text.split("\n") : [];
  const diagnostics = ruffDiagnostics.map((diagnostic): Diagnostic => {
    const { code, message, row, column } = diagnostic;
    const severity = WARNING_CODES.includes(code ?? "") ? "warning" : "error";
    return { line: row, column, code: getDiagnosticCode(diagnostic, lines[row - 1]), message, severity };
  });
  const isParsable = !diagnostics.some(({ code }) => code === SYNTAX_CODE);
  return diagnostics
    .concat(isParsable ? indentErrors : [])
    .filter((diagnostic) => isApplicable(path, diagnostic))
    .sort((a, b) => a.line - b.line || a.column - b.column);
}

/** Exempts a file's existing indentation step, and Python 2 built-ins if it already uses one. */
export const createExemptionFilter: Checker["createExemptionFilter"] = (before, after, baseline) => {
  const isPython2 = baseline.some(({ message }) => PYTHON_2_NAME.test(message));
  let conformingLines: Set<number> | undefined;
  return ({ code, line, message }) => {
    if (code !== "E111") return isPython2 && PYTHON_2_NAME.test(message);
    conformingLines ??= findConformingBlocks(before, after);
    return conformingLines.has(line);
  };
};

/** Returns the first lines of the blocks in `after` that use the file's most frequent indentation step. */
function findConformingBlocks(before: string, after: string): Set<number> {
  const [oldBlocks, newBlocks] = [findBlocks(before), findBlocks(after)];
  const steps = (oldBlocks.length > 0 ? oldBlocks : newBlocks).map(({ step }) => step);
  const fileStep = findMostFrequent(steps, 4);
  return new Set(newBlocks.filter(({ step }) => step % fileStep === 0).map(({ line }) => line));
}

/** Ruff reports F831, E112 and E113 as syntax errors. Of these only the first leaves the rest of the file checked. */
function getDiagnosticCode({ code, message }: RuffDiagnostic, sourceLine = ""): string {
  if (code === "F821" && PYTHON_2_EXCEPT.test(sourceLine)) return SYNTAX_CODE;
  if (code && code !== "invalid-syntax") return code;
  return message.startsWith("Duplicate parameter") ? "F831" : SYNTAX_CODE;
}

/** Ruff does not receive `path`, so it treats stubs and `__init__.py` as ordinary modules. */
function isApplicable(path: string, { code, message }: Diagnostic): boolean {
  if (path.endsWith(".pyi")) return code === SYNTAX_CODE || code === "F831";
  return !/(^|\/)__init__\.py$/.test(path) || !(code === "F822" || message === "Undefined name `__path__`");
}

/** Reports E111 per block, not per line, so that a line added to a misindented block adds no error. */
function checkIndentation(text: string): Diagnostic[] {
  return findBlocks(text)
    .filter(({ step }) => step % 4 !== 0)
    .map(({ line, column, step }) => {
      const message = `Indentation is not a multiple of 4: this block is indented by ${step}`;
      return { line, column, code: "E111", message, severity: "error" };
    });
}

/** Returns the first statement of each space-indented block. `step` is its indentation relative to the header. */
function findBlocks(text: string): { line: number; column: number; step: number }[] {
  return scanPython(text).statements.flatMap(({ line, start, indent }, index, statements) => {
    const step = indent - (statements[index - 1]?.indent ?? 0);
    return step > 0 && !text.slice(start - indent, start).includes("\t") ? { line, column: indent + 1, step } : [];
  });
}
