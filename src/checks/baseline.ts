import type { Check, CheckEvent } from "./check.ts";
import type { CheckRunner } from "./runner.ts";
import { type CheckResult, compareCheckResults } from "./verdict.ts";

/** The result of each check on the unchanged repository. */
export type Baselines = Map<Check, CheckEvent>;

/** The part of an event log that checks use. */
export interface CheckLog {
  readonly events: readonly { type: string }[];
  append(event: CheckEvent): void;
}

/** Wraps `runner` to append each event to `log`. It returns the stored event, in which secrets are redacted. */
export function withLogging(runner: CheckRunner, log: CheckLog): CheckRunner {
  return async (check, phase) => {
    log.append(await runner(check, phase));
    return log.events.at(-1) as CheckEvent;
  };
}

/** Takes each baseline from `loggedEvents`, or else from `runner`, which must run on the unchanged repository. */
export async function collectBaselines(
  checks: Check[],
  runner: CheckRunner,
  loggedEvents: readonly CheckEvent[] = [],
): Promise<Baselines> {
  const baselines: Baselines = new Map();
  for (const check of checks) {
    const logged = loggedEvents.find(({ phase, command }) => phase === "before" && command === check.command);
    baselines.set(check, logged ?? (await runner(check, "before")));
  }
  return baselines;
}

/** Runs each check on the current files and compares it with its baseline. */
export async function compareWithBaselines(baselines: Baselines, runner: CheckRunner): Promise<CheckResult[]> {
  const results = [];
  for (const [check, before] of baselines) results.push(compareCheckResults(before, await runner(check, "after")));
  return results;
}
