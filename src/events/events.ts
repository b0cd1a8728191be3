import type { CheckEvent } from "../checks/check.ts";
import type { CheckResult } from "../checks/verdict.ts";
import type { Image, Reply, ToolCall, Usage } from "../model/types.ts";

export const LOG_FORMAT = 1;

/** Why a run ended, using SWE-agent's exit status names. */
export type Ending =
  | "submitted"
  | "exit_command"
  | "exit_forfeit"
  | "exit_cost"
  | "exit_context"
  | "exit_format"
  | "exit_command_timeout"
  | "exit_total_execution_time"
  | "exit_environment_error"
  | "exit_api"
  | "exit_interrupted"
  | "exit_credential"
  | "exit_error";

/** A run that ended early with a non-empty patch reports `submitted (exit_cost)` and so on. */
export type ExitStatus = Ending | `submitted (${Ending})`;

/** The results of the agent's own test command, with the patch and with only the patch's test files. */
export interface Evidence {
  command: string;
  result: "fails-before" | "passes-either-way" | "not-run-before";
  outputBefore: string;
  outputAfter: string;
}

/** What the agent reported with its patch. */
export interface Submission {
  summary?: string;
  evidence?: Evidence;
}

/** Why work on a task stopped. */
export interface Termination extends Submission {
  ending: Ending;
  /** For display only. */
  reason?: string;
  /** The limit that an `exit_cost` reached. */
  limit?: "steps" | "run_cost" | "batch_cost";
}

export type BilledCall = Pick<Reply, "usage" | "cost">;

export interface Totals {
  calls: number;
  usage: Usage;
  /** US dollars, or null when any call had no known price. */
  cost: number | null;
}

/** `refused`: a guard rejected the action. `invalid`: it failed parsing or validation, so nothing ran. */
export type ActionStatus = "ok" | "failed" | "refused" | "timeout" | "invalid";

export interface RunStartedEvent {
  type: "run_started";
  format: number;
  version: string;
  id: string;
  problem: string;
  model: string;
  /** The resolved configuration, without secrets. */
  config: unknown;
  /** The signature of `config`, which lets the user who started the run resume with it. */
  seal?: string;
  /** Set if `config` has redacted values: the signature before redaction, which verifies the restored values. */
  unredactedSeal?: string;
}

export interface SandboxReadyEvent {
  type: "sandbox_ready";
  backend: string;
  root: string;
  /** Metadata for reproducing the run: image digest, interpreter, base commit. */
  facts: Record<string, string>;
  ms: number;
}

/** Prompt text that no action produced. */
export interface MessageEvent {
  type: "message";
  kind: "system" | "demonstration" | "task" | "notice" | "user";
  role: "system" | "user" | "assistant";
  text: string;
  images?: Image[];
  /** The function calls in a demonstration. The messages after it are their results. */
  calls?: ToolCall[];
}

export interface ReplyEvent extends Reply {
  type: "reply";
  thought: string;
  ms: number;
}

/** A valid action is about to run. Its observation follows, unless the run is killed first. */
type ActionStartedEvent = { type: "action_started" } & Pick<ObservationEvent, "callId" | "tool" | "action">;

/** One per action of the preceding reply, or one for a reply with no valid action. */
export interface ObservationEvent {
  type: "observation";
  /** Set when the action was a function call. */
  callId?: string;
  tool: string;
  /** The action as a text command. */
  action: string;
  status: ActionStatus;
  output: string;
  /** The text sent to the model, if a template made it differ from `output`. */
  shown?: string;
  images?: Image[];
  /** `working_dir`, `open_file` and the fields from `Session.stateReaders`. */
  state: Record<string, string>;
  ms: number;
}

/** Shortens later requests. Its counts are from the start of the log, so it supersedes any earlier compaction. */
export interface CompactionEvent {
  type: "compaction";
  /** The number of oldest observations that are replaced with placeholders. */
  observations: number;
  /** The number of oldest replies that are dropped with their observations. */
  replies?: number;
  /** Only version 0.1.0 wrote `cost`. */
  reason: "cost" | "context";
  /** Replaces the dropped replies. */
  summary?: { source: "model" | "log"; text: string };
  /** The model call that requested a summary, even if its reply was unusable. */
  call?: BilledCall;
}

/** A test that the model wrote, which should fail before a fix and pass after it. */
export interface ReproductionEvent {
  type: "reproduction";
  path: string;
  content: string;
  command: string;
}

/** A program that the agent wrote for its own use. `usage` names its arguments, as in `path [limit]`. */
export interface ToolMadeEvent {
  type: "tool_made";
  name: string;
  description: string;
  usage?: string;
  script: string;
}

/** The attempt whose patch was selected, and why. Attempt numbers start at 1. */
export interface SelectionEvent {
  type: "selection";
  winner: number;
  candidates: { attempt: number; status: ExitStatus; evidence: string[] }[];
  reason: string;
}

/** A message for the user that is not sent to the model. */
export interface NoteEvent {
  type: "note";
  text: string;
  /** Files whose changes were not stored, because they add a credential. */
  withheldPaths?: string[];
}

export interface RunEndedEvent extends Submission {
  type: "run_ended";
  status: ExitStatus;
  reason?: string;
  limit?: Termination["limit"];
  /** As UTF-8 text; the `.patch` file has the exact bytes. */
  patch: string;
  /** New files excluded from the patch, such as caches. */
  leftOut: string[];
  /** The results of the configured checks for `patch`. */
  checks?: CheckResult[];
  totals: Totals;
}

export type RunEvent =
  | RunStartedEvent
  | SandboxReadyEvent
  | MessageEvent
  | ReplyEvent
  | ActionStartedEvent
  | ObservationEvent
  | CompactionEvent
  | CheckEvent
  | ReproductionEvent
  | ToolMadeEvent
  | SelectionEvent
  | NoteEvent
  | RunEndedEvent;

/** A line of `ID.jsonl`. `attempt` is set on the events of one attempt among several, even its `run_ended`. */
export type LoggedEvent = RunEvent & { time: string; attempt?: number };
