import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { LoggedEvent, RunEndedEvent, RunEvent, RunStartedEvent, Termination, Totals } from "../events/events.ts";
import { createLog, getAttemptEvents } from "../events/log.ts";
import { openLogFile, readLog } from "../events/log-file.ts";
import { findCredentialPaths, removeFileDiffs } from "../events/patch-credentials.ts";
import { toTrajectory } from "../events/trajectory.ts";
import { createRunEndedEvent, type Outcome, type RunStore, withholdCredentials } from "../strategies/strategy.ts";
import { UsageError } from "../util/errors.ts";
import { createPrivateDirectory, writePrivateFile } from "../util/files.ts";
import { ATTEMPTS_DIRECTORY, archiveEarlierRun, createOutputDirectory, type RunFiles } from "./files.ts";
import { lockDirectory } from "./lock.ts";

/** Locks and prepares the run's directory, and opens its log. `previousEvents` is the log of a run to resume. */
function openLockedLog(files: RunFiles, secrets: string[], previousEvents?: LoggedEvent[]) {
  const { directory } = files;
  createOutputDirectory(directory);
  const advice = previousEvents ? "It can be resumed once it has ended." : "Wait for it, or pass another --output-dir.";
  const unlock = lockDirectory(directory, `A run is in progress in ${directory}. ${advice}`);
  try {
    if (previousEvents) assertLogUnchanged(files.log, previousEvents);
    else archiveEarlierRun(files);
    // A resumed run starts from the checkout's current state, so the stored base patch is stale.
    rmSync(files.base, { force: true });
    return { logFile: openLogFile(files.log, secrets), unlock };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** `expectedEvents` were read before the lock was taken. */
function assertLogUnchanged(path: string, expectedEvents: LoggedEvent[]): void {
  const events = readLog(path);
  if (events.length !== expectedEvents.length || events[0]?.time !== expectedEvents[0]?.time)
    throw new UsageError(`Another run wrote to ${path} while this one was starting. Resume it again.`);
}

type LogListener = (event: LoggedEvent) => void;

/** Writes a run's log, patches and exports. It holds the directory's lock until `close` is called. */
export function openRecorder(files: RunFiles, secrets: string[], previous?: LoggedEvent[], onEvent?: LogListener) {
  const { logFile, unlock } = openLockedLog(files, secrets, previous);
  const events = [...(previous ?? [])];

  function openStore(attempt?: number): RunStore {
    function writeEvent(event: RunEvent): LoggedEvent {
      const stored = logFile.write(attempt === undefined ? event : { ...event, attempt });
      events.push(stored);
      onEvent?.(stored);
      return stored;
    }
    const log = createLog(writeEvent, getAttemptEvents(events, attempt));
    const path = attempt === undefined ? files.patch : join(files.directory, ATTEMPTS_DIRECTORY, `${attempt}.patch`);
    const resumeFrom = previous && existsSync(path) ? readFileSync(path) : undefined;
    let savedPatch: Buffer = resumeFrom ?? Buffer.alloc(0);
    let withheldPaths: string[] = [];

    function savePatch(patch: Buffer): void {
      if (patch === savedPatch || patch.equals(savedPatch)) return;
      if (attempt !== undefined) createPrivateDirectory(dirname(path));
      const credentialPaths = findCredentialPaths(patch, secrets);
      writePrivateFile(path, removeFileDiffs(patch, credentialPaths));
      savedPatch = patch;
      const newPaths = credentialPaths.filter((filePath) => !withheldPaths.includes(filePath));
      withheldPaths = credentialPaths;
      if (newPaths.length === 0) return;
      const text = `The changes to ${newPaths.join(", ")} add a credential, and are not stored while they do.`;
      log.append({ type: "note", text, withheldPaths: newPaths });
    }
    return { log, savePatch, getLastPatch: () => savedPatch, resumeFrom };
  }
  const store = openStore();

  /** Returns the outcome as stored, without the files that add a credential. */
  function finish(uncheckedOutcome: Outcome, totals: Totals) {
    const outcome = withholdCredentials(uncheckedOutcome, secrets);
    writePrivateFile(files.patch, outcome.patch);
    const { basePatch } = outcome;
    if (basePatch && !secrets.some((secret) => basePatch.includes(secret))) writePrivateFile(files.base, basePatch);
    store.savePatch(outcome.patch);
    store.log.append(createRunEndedEvent(outcome, totals));

    const [started, ended] = [events[0] as RunStartedEvent, events.at(-1) as RunEndedEvent];
    const runName = basename(dirname(files.directory));
    const prediction = { model_name_or_path: runName, instance_id: started.id, model_patch: ended.patch || null };
    writePrivateFile(files.prediction, JSON.stringify(prediction));
    writePrivateFile(files.trajectory, JSON.stringify(toTrajectory(events, started, ended), null, 1));
    // The logged copies are redacted.
    const { status, reason, summary, evidence } = ended;
    return { ...outcome, status, reason, summary, evidence };
  }

  /** Finishes with the last saved patch, ignoring write errors. */
  function abort(termination: Termination, totals: Totals): void {
    const patch = store.getLastPatch();
    try {
      finish({ ...termination, patch, textPatch: patch.toString(), leftOut: [] }, totals);
    } catch {
      // The caller rethrows the original error.
    }
  }

  function close(): void {
    unlock();
    logFile.close();
  }

  return { store, openStore, finish, abort, close };
}
