export interface Diagnostic {
  /** 1-based, like `column`. */
  line: number;
  column: number;
  code: string;
  message: string;
  /** A new error refuses an edit; a warning is only reported. */
  severity: "error" | "warning";
}

/** A named declaration. `name` is qualified by its parents, as in `Cart.total`. */
export interface Definition {
  name: string;
  kind: string;
  line: number;
  endLine: number;
  depth: number;
}

/** The diagnostics that a change adds. Any error refuses the change. */
export interface Review {
  errors: Diagnostic[];
  warnings: Diagnostic[];
}

export interface Linter {
  /** `before` is empty for a new file. Never rejects: a parser crash becomes a warning. */
  review(path: string, before: string, after: string): Promise<Review>;
  /** Starts loading the parser for the language of `path`. */
  warm(path: string): void;
}

/** The exports of each module in `checkers/`. */
export interface Checker {
  check(text: string, path: string): Diagnostic[] | Promise<Diagnostic[]>;
  /** Preloads the parser, if importing the module does not. */
  warm?(path: string): unknown;
  /** Returns a predicate for new diagnostics that only reflect the file's existing conventions. */
  createExemptionFilter?(before: string, after: string, baseline: Diagnostic[]): (diagnostic: Diagnostic) => boolean;
}
