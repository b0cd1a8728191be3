import { closeSync, fchmodSync, fstatSync, ftruncateSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { PRIVATE_FILE_MODE, readUserFile } from "../util/files.ts";
import { LOG_FORMAT, type LoggedEvent, type RunEvent } from "./events.ts";
import { redactEvent } from "./redaction.ts";

export const MAX_LOG_MEGABYTES = 500;

export interface LogFile {
  /** Returns the stored event: timestamped and redacted. */
  write(event: RunEvent & { attempt?: number }): LoggedEvent;
  close(): void;
}

/** Opens `path` for appending. Truncates a partial last line left by a killed process or a full disk. */
export function openLogFile(path: string, secrets: string[]): LogFile {
  const descriptor = openSync(path, "a+", PRIVATE_FILE_MODE);
  let size = readFileSync(descriptor).lastIndexOf("\n") + 1;
  // A resumed log may have been created with a wider mode.
  const { mode, uid } = fstatSync(descriptor);
  if (size > 0 && mode & 0o077 && uid === process.getuid?.()) fchmodSync(descriptor, PRIVATE_FILE_MODE);
  ftruncateSync(descriptor, size);
  return {
    write(event) {
      const storedEvent = { ...redactEvent(event, secrets), time: new Date().toISOString() };
      const line = Buffer.from(`${JSON.stringify(storedEvent)}\n`);
      try {
        writeFileSync(descriptor, line);
      } catch (error) {
        ftruncateSync(descriptor, size);
        throw error;
      }
      size += line.length;
      return storedEvent;
    },
    close: () => closeSync(descriptor),
  };
}

/** Ignores a partial last line, because the log may still be being written. */
export function readLog(path: string): LoggedEvent[] {
  // Decodes leniently: a killed process may have left a partial UTF-8 sequence.
  const lines = new TextDecoder().decode(readUserFile(path, "log", MAX_LOG_MEGABYTES)).split("\n");
  const events = lines.flatMap((line, index): LoggedEvent[] => {
    try {
      return line.trim() ? [JSON.parse(line)] : [];
    } catch (error) {
      if (index === lines.length - 1) return [];
      throw new UsageError(`Line ${index + 1} of ${path} is not JSON: ${getErrorMessage(error)}`);
    }
  });
  const [first] = events;
  if (first?.type !== "run_started") throw new UsageError(`${path} is not the log of a Tsugi run.`);
  if (first.format > LOG_FORMAT) throw new UsageError(`${path} has format ${first.format}, which needs a newer Tsugi.`);
  return events;
}
