export type CheckKind = "tests" | "lint";

export interface Check {
  kind: CheckKind;
  command: string;
}

export interface CheckCommands {
  lint_command?: string | null;
  test_command?: string | null;
}

/** One execution of a check, as stored in the event log. */
export interface CheckEvent {
  type: "tests";
  phase: "before" | "after";
  command: string;
  /** True if the exit code is 0 and `notRun` is unset. */
  passed: boolean;
  /** The tail of the output. */
  output: string;
  /** This and the following fields are set only if `passed` is false. */
  exitCode?: number;
  timedOut?: boolean;
  /** The test names or lint findings in the output. */
  failures?: string[];
  /** Set if nothing was checked. A predicate for `command`, such as "ran no test (build error)". */
  notRun?: string;
}

export function getConfiguredChecks({ lint_command, test_command }: CheckCommands): Check[] {
  return [
    ...(lint_command ? [{ kind: "lint" as const, command: lint_command }] : []),
    ...(test_command ? [{ kind: "tests" as const, command: test_command }] : []),
  ];
}
