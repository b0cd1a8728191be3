import { printParseErrorCode, visit } from "jsonc-parser";
import { toSyntaxDiagnostics } from "../text.ts";
import type { Diagnostic } from "../types.ts";

/** Files whose consumers accept comments and trailing commas. */
const JSONC_PATH =
  /\.jsonc$|(^|\/)(\.vscode\/[^/]*|([tj]sconfig|\.?devcontainer|\.eslintrc|\.babelrc|tslint|typedoc|deno|turbo)\b[^/]*)$/;
/** Files that must be strict JSON. Any other file with a comment is treated as JSONC. */
const STRICT_JSON_PATH = /(^|\/)(package|package-lock|composer)\.json$/;

export function check(text: string, path: string): Diagnostic[] {
  const strictResult = parseJson(text, false);
  const isJsonc = JSONC_PATH.test(path) || (strictResult.hasComments && !STRICT_JSON_PATH.test(path));
  // Later errors cascade from the first.
  return toSyntaxDiagnostics(text, (isJsonc ? parseJson(text, true) : strictResult).errors.slice(0, 1));
}

function parseJson(text: string, isJsonc: boolean) {
  const errors: { offset: number; message: string }[] = [];
  const onError = (code: number, offset: number) => {
    errors.push({ offset, message: printParseErrorCode(code).replace(/\B[A-Z]/g, (c) => ` ${c.toLowerCase()}`) });
  };
  visit(text, { onError }, { disallowComments: !isJsonc, allowTrailingComma: isJsonc, allowEmptyContent: true });
  return { errors, hasComments: errors.some(({ message }) => message === "Invalid comment token") };
}
