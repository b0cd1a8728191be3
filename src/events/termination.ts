import type { Ending, ExitStatus, RunEndedEvent, Termination } from "./events.ts";

/** Returns the ending in `status`, without the `submitted (...)` that marks a patch. */
export function parseExitStatus(status: ExitStatus): Ending {
  return (/^submitted \((\w+)\)$/.exec(status)?.[1] ?? status) as Ending;
}

export function getTermination({ status, reason, limit }: RunEndedEvent): Termination {
  // The first release did not store `limit`.
  const storedLimit = limit ?? (reason?.startsWith("The total cost limit") ? "batch_cost" : undefined);
  return { ending: parseExitStatus(status), reason, limit: storedLimit };
}

/** Whether the sandbox, the provider or Tsugi failed, so that the result does not measure the model. */
export function isInfrastructureFailure(ending: Ending): boolean {
  return isTransientFailure(ending) || ending === "exit_error";
}

/** Whether a retry of the run may succeed. */
export function isTransientFailure(ending: Ending): boolean {
  return ending === "exit_environment_error" || ending === "exit_api";
}
