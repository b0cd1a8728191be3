import type { AgentDependencies } from "../agent/session.ts";
import type { CheckResult } from "../checks/verdict.ts";
import type { Config } from "../config/schema.ts";
import type { ExitStatus, RunEndedEvent, Termination, Totals } from "../events/events.ts";
import { findCredentialPaths, removeFileDiffs } from "../events/patch-credentials.ts";
import { redactStrings } from "../events/redaction.ts";
import type { ModelSettings } from "../model/settings.ts";
import type { Model } from "../model/types.ts";
import type { RepositorySource, WorkspaceRequest } from "../workspace/workspace.ts";

export interface Task {
  /** The base name of the output files. */
  id: string;
  problem: string;
  repository: RepositorySource;
  /** Additional template variables. */
  fields?: Record<string, unknown>;
  prepareRepository?: WorkspaceRequest["prepareRepository"];
}

/** Persists the events and the patch of a run or of one attempt. */
export interface RunStore extends Pick<AgentDependencies, "log" | "savePatch"> {
  getLastPatch(): Buffer;
  /** The last checkpoint's patch, if the run is being resumed. */
  resumeFrom?: Buffer;
}

export interface StrategyContext extends AgentDependencies, RunStore {
  config: Config;
  /** The one-based attempt number, if the run has several attempts. */
  attempt?: number;
  getAttemptStore(attempt: number): RunStore;
  /** Creates the model that an attempt or a judge configures. */
  getModel(settings: ModelSettings): Model;
}

export type CheckedTermination = Termination & Pick<Outcome, "checks">;

export interface Outcome extends Termination {
  patch: Buffer;
  /** `patch` for text-only formats. */
  textPatch: string;
  /** Creates the original version of each patched file, for a merge with the user's later edits. */
  basePatch?: Buffer;
  leftOut: string[];
  /** The members of `leftOut` whose changes add a credential. */
  credentialPaths?: string[];
  /** The results of the configured checks, if they ran on `patch`. */
  checks?: CheckResult[];
}

/** Rejects only if startup fails. Any later termination resolves to an `Outcome` with the current patch. */
export type Strategy = (task: Task, context: StrategyContext) => Promise<Outcome>;

/** Wraps `strategy` to run once per configured attempt and return the best outcome. */
export type StrategyWrapper = (strategy: Strategy) => Strategy;

export function getExitStatus({ ending, patch, credentialPaths }: Outcome): ExitStatus {
  const isVoluntary = ending === "submitted" || ending === "exit_command";
  return isVoluntary || patch.length === 0 || credentialPaths ? ending : `submitted (${ending})`;
}

/** Removes the files that add one of `secrets` from the patch. What remains is not a submission, and was not checked. */
export function withholdCredentials(outcome: Outcome, secrets: string[]): Outcome {
  const paths = findCredentialPaths(outcome.patch, secrets);
  if (paths.length === 0) return outcome;
  const credentialPaths = redactStrings(paths, secrets);
  const reason = `The patch added a credential to ${credentialPaths.join(", ")}, whose changes are left out.`;
  return {
    limit: outcome.limit,
    ending: outcome.ending === "submitted" ? "exit_credential" : outcome.ending,
    reason: outcome.reason ? `${outcome.reason} ${reason}` : reason,
    patch: removeFileDiffs(outcome.patch, paths),
    textPatch: removeFileDiffs(Buffer.from(outcome.textPatch), paths).toString(),
    leftOut: [...credentialPaths, ...outcome.leftOut],
    credentialPaths,
  };
}

export function createRunEndedEvent(outcome: Outcome, totals: Totals): RunEndedEvent {
  const { reason, limit, summary, evidence, textPatch, leftOut, checks } = outcome;
  return {
    type: "run_ended",
    status: getExitStatus(outcome),
    reason,
    limit,
    summary,
    evidence,
    patch: textPatch,
    leftOut,
    checks,
    totals,
  };
}
