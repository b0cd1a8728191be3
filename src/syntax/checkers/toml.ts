import { parse, TomlError } from "smol-toml";
import { SYNTAX_CODE } from "../text.ts";
import type { Diagnostic } from "../types.ts";

export function check(text: string): Diagnostic[] {
  try {
    parse(text, { integersAsBigInt: "asNeeded" });
    return [];
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [message = ""] = error.message.split("\n");
    return [{ line: error.line, column: error.column, code: SYNTAX_CODE, message, severity: "error" }];
  }
}
