import { getErrorMessage } from "../util/errors.ts";
import { findNewDiagnostics } from "./compare.ts";
import { detectLanguage, LANGUAGES, type Language, MAX_CHARACTERS } from "./languages.ts";
import { normalizeText, SYNTAX_CODE, UNCHECKED_CODE } from "./text.ts";
import type { Checker, Diagnostic, Linter } from "./types.ts";

/** Size of the LRU cache: one file, the indentation shifts tried on an edit of it, and a few other files. */
const MAX_CACHE_ENTRIES = 12;

const loadJavaScriptChecker = () => import("./checkers/javascript.ts");
const loadGrammarChecker = () => import("./checkers/grammar.ts");

const CHECKERS: Record<Language, () => Promise<Checker>> = {
  python: () => import("./checkers/python.ts"),
  javascript: loadJavaScriptChecker,
  typescript: loadJavaScriptChecker,
  go: loadGrammarChecker,
  rust: loadGrammarChecker,
  java: loadGrammarChecker,
  ruby: loadGrammarChecker,
  php: loadGrammarChecker,
  c: loadGrammarChecker,
  cpp: loadGrammarChecker,
  json: () => import("./checkers/json.ts"),
  yaml: () => import("./checkers/yaml.ts"),
  toml: () => import("./checkers/toml.ts"),
};

export function createLinter({ languages = LANGUAGES }: { languages?: readonly string[] } = {}): Linter {
  let cache: { path: string; text: string; diagnostics: Diagnostic[] }[] = [];

  function loadChecker(path: string): Promise<Checker> | undefined {
    const language = detectLanguage(path);
    return language && languages.includes(language) ? CHECKERS[language]() : undefined;
  }

  async function checkWithCache(checker: Checker, path: string, text: string): Promise<Diagnostic[]> {
    const cached = cache.find((entry) => entry.path === path && entry.text === text);
    const entry = cached ?? { path, text, diagnostics: await checker.check(text, path) };
    cache = [entry, ...cache.filter((other) => other !== entry)].slice(0, MAX_CACHE_ENTRIES);
    return entry.diagnostics;
  }

  async function findAddedDiagnostics(path: string, before: string, after: string): Promise<Diagnostic[]> {
    if (Math.max(before.length, after.length) > MAX_CHARACTERS) return [];
    const checker = await loadChecker(path);
    if (!checker) return [];
    const diagnostics = await checkWithCache(checker, path, after);
    if (diagnostics.length === 0) return [];
    const baseline = before.trim() === "" ? [] : await checkWithCache(checker, path, before);
    const isExempt = checker.createExemptionFilter?.(before, after, baseline);
    const candidates = findNewDiagnostics(before, after, baseline, diagnostics);
    const added = candidates.filter((diagnostic) => !isExempt?.(diagnostic));
    return baseline.some(({ code }) => code === SYNTAX_CODE) ? downgradeToWarnings(added, before, after) : added;
  }

  return {
    async review(path, before, after) {
      const added = await findAddedDiagnostics(path, normalizeText(before), normalizeText(after)).catch(toUnchecked);
      return {
        errors: added.filter(({ severity }) => severity === "error"),
        warnings: added.filter(({ severity }) => severity === "warning"),
      };
    },
    warm(path) {
      loadChecker(path)
        ?.then((checker) => checker.warm?.(path))
        .catch(() => {});
    },
  };
}

/** A parser failure neither refuses the edit nor shows that it is valid. */
function toUnchecked(error: unknown): Diagnostic[] {
  const message = `The file was not checked: ${getErrorMessage(error)}`;
  return [{ line: 1, column: 1, code: UNCHECKED_CODE, message, severity: "warning" }];
}

/**
 * For a `before` that does not parse: it hides other errors, or uses an unsupported dialect such as Python 2. Errors
 * would block every edit, so they become warnings. Non-syntax diagnostics on unchanged lines are dropped.
 */
function downgradeToWarnings(diagnostics: Diagnostic[], before: string, after: string): Diagnostic[] {
  const oldLines = new Set(before.split("\n"));
  const lines = after.split("\n");
  return diagnostics
    .filter(({ code, line }) => code === SYNTAX_CODE || !oldLines.has(lines[line - 1] ?? ""))
    .map((diagnostic) => ({ ...diagnostic, severity: "warning" }));
}
