import type { Node } from "web-tree-sitter";
import { detectLanguage, type Language } from "../languages.ts";
import { getGrammar, withSyntaxTree } from "../parsers/tree-sitter.ts";
import { SYNTAX_CODE } from "../text.ts";
import type { Diagnostic } from "../types.ts";

/** Valid code that each grammar rejects. If the first error's line matches, all diagnostics are warnings. */
const UNSUPPORTED_SYNTAX: Partial<Record<Language, RegExp>> = {
  // Without a preprocessor, much valid C and C++ does not parse.
  c: /^/,
  cpp: /^/,
  // `new` of an expression.
  go: /\bnew\(/,
  // Safe externs, `try!`, `~` in a macro, attributes on a pattern's fields, inline `const`, an empty bound.
  rust: /\bsafe (fn|static)\b|\btry!|~|#\[cfg\b|\bconst ?\{|:\s*[,;]/,
  // Module imports, statements before `super()`, qualified record patterns, annotated varargs.
  java: /\bimport module\b|\b(super|this)\(.*\);|\b(case|instanceof) \w+\.[\w.]+\(|@\w+ ?\.\.\./,
  // Symbols such as :$'.
  ruby: /:\$\W/,
};

export const warm = getGrammar;

export function check(text: string, path: string): Promise<Diagnostic[]> {
  const language = detectLanguage(path);
  return withSyntaxTree(text, path, (root) => {
    const errorNodes = findErrorNodes(root);
    const firstLine = errorNodes[0] && text.split("\n")[errorNodes[0].startPosition.row];
    const severity = language && UNSUPPORTED_SYNTAX[language]?.test(firstLine ?? "") ? "warning" : "error";
    return errorNodes.map((node) => {
      const { row, column } = node.startPosition;
      return { line: row + 1, column: column + 1, code: SYNTAX_CODE, message: formatErrorMessage(node), severity };
    });
  });
}

/** Returns the innermost error nodes, because error recovery can wrap the whole file for one bad token. */
function findErrorNodes(root: Node): Node[] {
  const errorNodes: Node[] = [];
  const pending = root.hasError ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const invalidChildren = node.children.filter((child) => child.hasError);
    // An error node can start with complete statements. Its first anonymous token starts the incomplete one.
    if (invalidChildren.length === 0) errorNodes.push(node.children.find((child) => !child.isNamed) ?? node);
    for (const child of invalidChildren.reverse()) pending.push(child);
  }
  return errorNodes;
}

function formatErrorMessage(node: Node): string {
  if (node.isMissing) return `Expected ${node.isNamed ? node.type.replaceAll("_", " ") : `\`${node.type}\``}`;
  return `Invalid syntax at or after \`${node.text.slice(0, 40).split("\n")[0]}\``;
}
