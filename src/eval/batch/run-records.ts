import { closeSync, existsSync, fstatSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Budget } from "../../agent/budget.ts";
import type { ExitStatus, RunEvent, RunStartedEvent, Totals } from "../../events/events.ts";
import { filterEvents, listBilledCalls } from "../../events/log.ts";
import { readLog } from "../../events/log-file.ts";
import { getTermination, isInfrastructureFailure } from "../../events/termination.ts";
import { ARCHIVE_DIRECTORY, getRunFiles } from "../../run/files.ts";
import { UsageError } from "../../util/errors.ts";

/** What a batch keeps in memory per run. Excludes the patch and the events. */
export interface RunRecord {
  status: ExitStatus;
  /** Only a `finished` run counts as the model's result. The others are repeated when the batch resumes. */
  standing: "finished" | "failed" | "cut short";
  reason?: string;
  totals: Totals;
  /** The image's digest, or its id if it was not pulled from a registry. */
  image?: string;
}

/** Returns undefined unless the last of `events` is `run_ended`. */
export function toRunRecord(events: readonly RunEvent[]): RunRecord | undefined {
  const ended = events.at(-1);
  if (ended?.type !== "run_ended") return undefined;
  const { status, reason, totals } = ended;
  const facts = filterEvents(events, "sandbox_ready")[0]?.facts;
  const { ending, limit } = getTermination(ended);
  const wasCutShort = ending === "exit_interrupted" || limit === "batch_cost";
  const standing = wasCutShort ? "cut short" : isInfrastructureFailure(ending) ? "failed" : "finished";
  return { status, standing, reason, totals, image: facts?.image_digest ?? facts?.image_id };
}

/** Reads an instance's stored run, and charges `budget` for it and for its archived unfinished runs. */
export function readPreviousRun(outputDirectory: string, id: string, budget: Budget) {
  const files = getRunFiles(outputDirectory, id);
  const events = readEvents(files.log);
  const archiveRoot = join(files.directory, ARCHIVE_DIRECTORY);
  const unfinishedRuns = (existsSync(archiveRoot) ? readdirSync(archiveRoot) : [])
    .map((name) => readEvents(join(archiveRoot, name, basename(files.log))))
    .filter((archivedEvents) => toRunRecord(archivedEvents)?.standing !== "finished");
  for (const call of listBilledCalls([events, ...unfinishedRuns].flat())) budget.charge(call);
  // The trajectory is the last file that a run writes.
  const record = existsSync(files.trajectory) ? toRunRecord(events) : undefined;
  return { started: events[0] as RunStartedEvent | undefined, record };
}

/** Returns no events for a log that a crash left empty or corrupt, so the run is archived and repeated. */
function readEvents(path: string): RunEvent[] {
  try {
    return statSync(path, { throwIfNoEntry: false }) ? readLog(path) : [];
  } catch (error) {
    if (error instanceof UsageError) return [];
    throw error;
  }
}

/** Reads only the log's last event. Returns undefined if the run did not end or that event is corrupt. */
export function readRunRecord(outputDirectory: string, id: string): RunRecord | undefined {
  const { log, trajectory } = getRunFiles(outputDirectory, id);
  if (!existsSync(trajectory) || !existsSync(log)) return undefined;
  const line = readLastLine(log);
  try {
    return toRunRecord([JSON.parse(line)]);
  } catch {
    return undefined;
  }
}

function readLastLine(path: string): string {
  const descriptor = openSync(path, "r");
  try {
    const { size } = fstatSync(descriptor);
    for (let length = 8192; ; length *= 4) {
      const tail = Buffer.alloc(Math.min(length, size));
      readSync(descriptor, tail, { position: size - tail.length });
      const text = tail.toString().trimEnd();
      if (text.includes("\n") || tail.length === size) return text.slice(text.lastIndexOf("\n") + 1);
    }
  } finally {
    closeSync(descriptor);
  }
}
