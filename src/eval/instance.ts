/** One benchmark task. The agent receives `problem` and `code`, never `testSpec` or `reference`. */
export interface Instance {
  id: string;
  problem: string;
  extraFields: Record<string, unknown>;
  code: InstanceCode;
  /** Executables that the sandbox must have, both for the agent and for grading. */
  programs: string[];
  testSpec?: TestSpec;
  /** The benchmark's reference patch. */
  reference?: string;
}

export type InstanceCode =
  | { kind: "image"; image: string; root: string; baseCommit?: string }
  | { kind: "directory"; path: string; image?: string; baseCommit?: string }
  /** `image` provides the toolchain when the sandbox is a container. */
  | { kind: "files"; files: Record<string, string>; image: string };

/** The tests that determine whether a patch resolves an instance. */
export interface TestSpec {
  /** Runs the tests between SWE-bench's start and end markers. Without it, only existing logs can be graded. */
  script?: string;
  parser: string;
  failToPass: string[];
  passToPass: string[];
  /** True if the test runner reports only failures, so an unreported test counts as passed. */
  failOnly: boolean;
  /** True if `script` expects network access to package registries and test servers. */
  network: boolean;
}

export const START_MARKER = ">>>>> Start Test Output";
export const END_MARKER = ">>>>> End Test Output";

/** Returns a here-document for a test script that supplies `text`, newline-terminated, as a command's stdin. */
export function formatHeredoc(text: string): string {
  let delimiter = "END_OF_TEXT";
  while (text.includes(delimiter)) delimiter += "_";
  return `<<'${delimiter}'\n${text.replace(/\n$/, "")}\n${delimiter}`;
}
