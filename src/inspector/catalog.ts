import { accessSync, constants, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../util/errors.ts";
import { describeFileError } from "../util/files.ts";
import { sanitizeTerminalText } from "../util/terminal.ts";
import { splitDiff, sumDiffStats } from "./diff.ts";
import { hashPatch, indexGrades, type ReportedGrade, readGrades } from "./grades.ts";
import { getRunId, isEventLog, readRun } from "./read.ts";
import { type Batch, countRefused, getSteps, type Run, type RunRow, UNFINISHED, UNREADABLE } from "./run.ts";
import { scanDirectory } from "./scan.ts";

const MAX_TITLE_LENGTH = 120;

/** The runs under a directory, or a single run file. A file is read again only if its size or mtime changed. */
export interface Catalog {
  /** Rescans. Files that are not read within `budgetMs` are deferred to the next call. */
  list(budgetMs?: number): Batch;
  /** Changes whenever the result of `open(file)` does. Undefined if `list` did not return `file`. */
  getVersion(file: string): string | undefined;
  open(file: string): Run;
}

/** Empty if the file is not a run. */
type RunSummary = { row?: RunRow; patchHash?: string };

export function openCatalog(path: string): Catalog {
  const target = resolve(path);
  const isDirectory = isReadableDirectory(path);
  const root = isDirectory ? target : dirname(target);
  let rows = new Map<string, RunSummary & Pick<Run, "grade"> & { revision: string }>();
  let reports = new Map<string, { revision: string; time: number; grades: ReportedGrade[] }>();

  const statFile = (file: string) => {
    const { size = 0, mtimeMs: time = 0 } = statSync(join(root, file), { throwIfNoEntry: false }) ?? {};
    return { revision: `${size}-${time}`, time };
  };

  function refreshRows(files: string[], budgetMs: number): number {
    const deadline = performance.now() + budgetMs;
    const cached = rows;
    rows = new Map();
    let readCount = 0;
    for (const file of files) {
      const { revision, time } = statFile(file);
      let entry = cached.get(file);
      if (entry?.revision !== revision && (readCount++ === 0 || performance.now() < deadline)) {
        entry = { revision, ...summarizeRun(join(root, file), { file, time }, isDirectory) };
      }
      if (entry) rows.set(file, entry);
    }
    return files.length - rows.size;
  }

  function refreshGrades(files: string[], runs: string[]): void {
    const refreshed = files.map((file) => {
      const { revision, time } = statFile(file);
      const cached = reports.get(file);
      const grades = cached?.revision === revision ? cached.grades : readGrades(join(root, file));
      return [file, { revision, time, grades }] as const;
    });
    reports = new Map(refreshed.sort(([, a], [, b]) => a.time - b.time));
    const findGrade = indexGrades(reports, runs);
    for (const [file, entry] of rows) {
      const { row, patchHash = "" } = entry;
      if (row && row.status !== UNFINISHED) entry.grade = findGrade(file, row.id, patchHash);
    }
  }

  return {
    list(budgetMs = Number.POSITIVE_INFINITY) {
      const found = isDirectory ? scanDirectory(root) : { runs: [basename(target)], reports: [] };
      const unread = refreshRows(found.runs, budgetMs);
      const runs = found.runs.filter((file) => !rows.has(file) || rows.get(file)?.row);
      refreshGrades(found.reports, runs);
      const graded = [...rows.values()].flatMap(({ row, grade }) => (row ? { ...row, verdict: grade?.verdict } : []));
      return { name: basename(target), rows: graded, unread };
    },
    getVersion: (file) => rows.get(file)?.row && JSON.stringify([statFile(file).revision, rows.get(file)?.grade]),
    open: (file) => sanitizeStrings({ ...readRun(join(root, file)), grade: rows.get(file)?.grade }),
  };
}

/** Opens and lists `path` for one-off output. Throws if it contains no run. */
export function loadCatalog(path: string): { catalog: Catalog; batch: Batch } {
  const catalog = openCatalog(path);
  const batch = catalog.list();
  if (batch.rows.length === 0) throw new UsageError(`There is no run (.jsonl, .traj or .traj.json) in ${path}.`);
  return { catalog, batch };
}

function isReadableDirectory(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return statSync(path).isDirectory();
  } catch (error) {
    throw new UsageError(`Cannot open ${path}: ${describeFileError(error)}`);
  }
}

/** A corrupt run gets an `UNREADABLE` row, so that the batch's run count stays correct. */
function summarizeRun(path: string, { file, time }: Pick<RunRow, "file" | "time">, skipNonLogs: boolean): RunSummary {
  try {
    const isJsonl = file.endsWith(".jsonl");
    if (isJsonl && skipNonLogs && !isEventLog(path)) return {};
    const { id, model, problem, status, cost, entries, patch } = readRun(path);
    const steps = getSteps(entries);
    const title = isJsonl ? problem.slice(0, MAX_TITLE_LENGTH).split("\n", 1)[0] : undefined;
    const stats = { cost, steps: steps.length, refused: countRefused(steps), ...sumDiffStats(splitDiff(patch)) };
    const row = { file, time, ...sanitizeStrings({ id, title, model, status, ...stats }) };
    return { row, patchHash: hashPatch(patch) };
  } catch {
    const stats = { cost: null, steps: 0, refused: 0, added: 0, removed: 0 };
    return { row: { file, time, id: sanitizeTerminalText(getRunId(file)), status: UNREADABLE, ...stats } };
  }
}

/** Strips control sequences from every string in `data`, because a terminal would execute them. */
function sanitizeStrings<Data>(data: Data): Data {
  const sanitize = (_: string, value: unknown) => (typeof value === "string" ? sanitizeTerminalText(value) : value);
  return JSON.parse(JSON.stringify(data, sanitize));
}
