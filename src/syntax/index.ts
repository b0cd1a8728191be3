export { findNewDiagnostics } from "./compare.ts";
export { repairIndentation } from "./indentation.ts";
export { createLinter } from "./linter.ts";
export { createDefinitionMatcher } from "./outline/heuristic.ts";
export { findDefinitions } from "./outline/index.ts";
export { parseLintOutput } from "./output.ts";
export type { Definition, Diagnostic } from "./types.ts";
