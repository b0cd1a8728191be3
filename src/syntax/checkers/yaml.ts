import { type Document, isScalar, parseAllDocuments, type Scalar, visit } from "yaml";
import { createPositionLookup, toSyntaxDiagnostics } from "../text.ts";
import type { Diagnostic } from "../types.ts";

/** Unquoted Helm, Jinja or ERB syntax, which is YAML only after rendering. GitHub's `${{ }}` is a plain scalar. */
const TEMPLATE = /^[^"'#\n]*?(?:(?<!\$)\{\{|\{%|<%)/m;

export function check(text: string): Diagnostic[] {
  if (TEMPLATE.test(text)) return [];
  // Tags are application-defined, hence `failsafe`. The library's `uniqueKeys` check takes quadratic time.
  const documents = parseAllDocuments(text, { schema: "failsafe", prettyErrors: false, uniqueKeys: false });
  // Later errors cascade from the first.
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) return toSyntaxDiagnostics(text, [{ offset: error.pos[0], message: error.message }]);
  const getPosition = createPositionLookup(text);
  return documents.flatMap(findDuplicateKeys).map(({ range, value }) => ({
    ...getPosition(range?.[0] ?? 0),
    code: "repeated-key",
    message: `The key \`${value}\` is repeated`,
    severity: "warning",
  }));
}

function findDuplicateKeys(document: Document): Scalar[] {
  const duplicates: Scalar[] = [];
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key) || key.value === "<<") continue;
        if (seen.has(key.value)) duplicates.push(key);
        seen.add(key.value);
      }
    },
  });
  return duplicates;
}
