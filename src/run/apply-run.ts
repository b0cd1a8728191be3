import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import {
  type CheckResult,
  createUnverifiedResults,
  getBlockingReason,
  resolveCheckResults,
} from "../checks/verdict.ts";
import type { Config } from "../config/schema.ts";
import { findHostRepository } from "../config/task.ts";
import type { LoggedEvent } from "../events/events.ts";
import { filterEvents } from "../events/log.ts";
import { readLog } from "../events/log-file.ts";
import { UsageError } from "../util/errors.ts";
import { applyToCheckout } from "../workspace/apply/apply.ts";
import { findCheckout, readBranch } from "../workspace/checkout.ts";
import { findLog } from "./resume.ts";

export interface ApplyOptions {
  /** Defaults to the current repository. The path in the log is ignored, since the log is untrusted. */
  repo?: string;
  allowFailingChecks?: boolean;
}

/**
 * Applies the patch of the stored run at `path`. `applied` is true, or the reason why no file was changed.
 * `runBranch` is set if the run started on a different branch than the checkout's current one.
 */
export function applyRun(path: string, { repo, allowFailingChecks }: ApplyOptions) {
  const log = findLog(resolve(path));
  const events = readLog(log);
  const readSibling = (extension: string) => {
    const file = log.replace(/jsonl$/, extension);
    return existsSync(file) ? readFileSync(file) : undefined;
  };
  const patch = readSibling("patch");
  if (!patch?.length) throw new UsageError(`The run in ${path} has no patch.`);

  const checkout = findHostRepository(repo);
  const blockingReason = allowFailingChecks ? undefined : getBlockingReason(getFinalCheckResults(events));
  const applied = blockingReason ?? applyToCheckout(checkout, { patch, basePatch: readSibling("base") }) ?? true;
  const runBranch = filterEvents(events, "sandbox_ready").at(-1)?.facts.branch;
  return { checkout, applied, ...(runBranch !== readBranch(findCheckout(checkout)) && { runBranch }) };
}

/** Returns the check results for the final patch of a logged run. A configured check with none is `unverified`. */
export function getFinalCheckResults(events: readonly LoggedEvent[]): CheckResult[] | undefined {
  const config = filterEvents(events, "run_started")[0]?.config as Partial<Config> | undefined;
  const lastEvent = events.at(-1);
  if (lastEvent?.type === "run_ended" && lastEvent.attempt === undefined)
    return resolveCheckResults(lastEvent, config?.checks ?? {});
  // The run was killed or is in progress, so its patch may be newer than any result.
  return createUnverifiedResults(config?.checks ?? {});
}
