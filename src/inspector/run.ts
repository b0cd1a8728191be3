// The format-independent view model of a run, rendered by both the browser client and the terminal.
import type { CheckEvent } from "../checks/check.ts";
import type { ActionStatus, SelectionEvent } from "../events/events.ts";
import type { Usage } from "../model/types.ts";

/** The status of a run with no recorded end: it is still running, or it was killed. */
export const UNFINISHED = "unfinished";
export const UNREADABLE = "unreadable";

export interface Action {
  command: string;
  status: ActionStatus;
  output: string;
  /** The observation sent to the model, if it omits part of `output`. */
  shown?: string;
  ms?: number;
}

/** One model reply and the actions that it requested. */
export interface Step {
  kind: "step";
  number: number;
  /** In a multi-attempt run, true for a step outside every attempt, such as the selection call. */
  shared?: boolean;
  thought: string;
  reasoning?: string;
  actions: Action[];
  usage?: Usage;
  cost?: number | null;
  ms?: number;
}

export type Entry = (
  | Step
  | { kind: "collapsed"; title: string; text: string }
  | { kind: "note"; text: string }
  | ({ kind: "tests" } & Omit<CheckEvent, "type">)
  | ({ kind: "selection" } & Omit<SelectionEvent, "type">)
) & { attempt?: number };

export interface Outcome {
  status: string;
  reason?: string;
  patch: string;
  /** US dollars, or null when unknown. */
  cost: number | null;
}

export interface AttemptOutcome extends Outcome {
  number: number;
}

export interface Run extends Outcome {
  id: string;
  agent: "Tsugi" | "SWE-agent" | "mini-swe-agent";
  model?: string;
  problem: string;
  facts: Record<string, string>;
  entries: Entry[];
  /** Empty unless the run made several attempts. */
  attempts: AttemptOutcome[];
  winner?: number;
  leftOut?: string[];
  grade?: Grade;
  usage?: Usage;
  ms?: number;
}

export type Verdict = "resolved" | "unresolved" | "empty patch" | "grading error";

export interface Grade {
  verdict: Verdict;
  failedTests: string[];
}

export interface RunRow {
  /** The run's file, relative to the inspected directory. */
  file: string;
  id: string;
  /** The first line of the problem statement, if the format stores it separately from the prompt. */
  title?: string;
  /** The file's mtime, in milliseconds. */
  time: number;
  model?: string;
  status: string;
  verdict?: Verdict;
  cost: number | null;
  steps: number;
  refused: number;
  added: number;
  removed: number;
}

export interface Batch {
  name: string;
  rows: RunRow[];
  /** The number of files found but not yet in `rows`. */
  unread: number;
}

export function getSteps(entries: Entry[]): Step[] {
  return entries.filter((entry) => entry.kind === "step");
}

export function countRefused(steps: Step[]): number {
  return steps.flatMap((step) => step.actions).filter((action) => action.status === "refused").length;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function sumUsage(steps: Pick<Step, "usage">[]): Usage | undefined {
  const usages = steps.flatMap((step) => step.usage ?? []);
  if (usages.length === 0) return undefined;
  const keys = ["input", "cacheRead", "cacheWrite", "output"] as const;
  const totals = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  for (const usage of usages) for (const key of keys) totals[key] += usage[key];
  return totals;
}
