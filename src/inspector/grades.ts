// Reads verdicts from the SWE-bench harness's report files.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import * as z from "zod";
import { readUserText } from "../util/files.ts";
import { getRunId } from "./read.ts";
import type { Grade, Verdict } from "./run.ts";

/** One instance's `report.json`, a summary called `MODEL.RUN.json`, or sb-cli's `results.json`. */
export const REPORT_NAME = /^(report|results|.+\..+)\.json$/;

export interface ReportedGrade extends Grade {
  id: string;
  /** `hashPatch` of the graded patch, if known. */
  patchHash?: string;
}

const stringList = z.array(z.string()).default([]);
const testGroup = z.object({ failure: stringList }).optional();
const instanceReport = z.record(
  z.string(),
  z.object({
    resolved: z.boolean(),
    patch_exists: z.boolean().optional(),
    infra_failure: z.boolean().optional(),
    tests_status: z.object({ FAIL_TO_PASS: testGroup, PASS_TO_PASS: testGroup }).optional(),
  }),
);
const summaryReport = z.object({
  resolved_ids: z.array(z.string()),
  unresolved_ids: stringList,
  empty_patch_ids: stringList,
  error_ids: stringList,
  infra_failure_ids: stringList,
});

/** Returns no grades if the file is not a report or is partially written. */
export function readGrades(path: string): ReportedGrade[] {
  try {
    const data = JSON.parse(readUserText(path, "report"));
    if ("resolved_ids" in data) return parseSummaryReport(summaryReport.parse(data));
    const patchPath = join(dirname(path), "patch.diff");
    const patchHash = existsSync(patchPath) ? hashPatch(readFileSync(patchPath, "utf8")) : undefined;
    return parseInstanceReport(instanceReport.parse(data), patchHash);
  } catch {
    return [];
  }
}

function parseSummaryReport(report: z.infer<typeof summaryReport>): ReportedGrade[] {
  const lists: [Verdict, string[]][] = [
    ["unresolved", report.unresolved_ids],
    ["grading error", [...report.error_ids, ...report.infra_failure_ids]],
    ["empty patch", report.empty_patch_ids],
    ["resolved", report.resolved_ids],
  ];
  return lists.flatMap(([verdict, ids]) => {
    const patchHash = verdict === "empty patch" ? hashPatch("") : undefined;
    return ids.map((id) => ({ id, verdict, failedTests: [], patchHash }));
  });
}

function parseInstanceReport(report: z.infer<typeof instanceReport>, patchHash?: string): ReportedGrade[] {
  return Object.entries(report).map(([id, { resolved, patch_exists, infra_failure, tests_status = {} }]) => {
    const failure = patch_exists === false ? "empty patch" : infra_failure ? "grading error" : "unresolved";
    const failedTests = Object.values(tests_status).flatMap((group) => group?.failure ?? []);
    return { id, verdict: resolved ? "resolved" : failure, failedTests, patchHash };
  });
}

/** Indexes `reports` (by path, oldest first) by batch and instance id, and returns a lookup function. */
export function indexGrades(reports: Map<string, { grades: ReportedGrade[] }>, runFiles: string[]) {
  const batches = [...new Set(runFiles.map(getBatchDirectory))];
  const gradesByRun = new Map<string, ReportedGrade[]>();
  for (const [file, { grades }] of reports) {
    const batch = grades.length > 0 ? findReportBatch(file, batches) : undefined;
    for (const grade of batch ? grades : []) {
      const key = `${batch}/${grade.id}`;
      gradesByRun.set(key, [...(gradesByRun.get(key) ?? []), grade]);
    }
  }
  return (file: string, id: string, patchHash: string) =>
    selectGrade(patchHash, gradesByRun.get(`${getBatchDirectory(file)}/${id}`) ?? []);
}

/** Returns `BATCH` for `BATCH/ID/ID.jsonl` or `BATCH/ID.traj`. */
function getBatchDirectory(file: string): string {
  const directory = posix.dirname(file);
  return posix.basename(directory) === getRunId(file) ? posix.dirname(directory) : directory;
}

/**
 * Batches share instance ids, so `report` applies to one of `batches`: the innermost that contains it, else the one
 * it is named after (predictions carry their directory's name), else the nearest. Returns undefined on a tie.
 */
function findReportBatch(report: string, batches: string[]): string | undefined {
  const reportParts = report.split("/");
  const ranked = batches.map((batch) => {
    const batchParts = batch.split("/");
    const name = posix.basename(batch);
    const mismatchIndex = batchParts.findIndex((directory, index) => directory !== reportParts[index]);
    const isNamed = reportParts.includes(name) || posix.basename(report).startsWith(`${name}.`);
    return { batch, rank: mismatchIndex < 0 ? 2000 + batchParts.length : (isNamed ? 1000 : 0) + mismatchIndex };
  });
  const [best, next] = ranked.sort((a, b) => b.rank - a.rank);
  return best?.rank === next?.rank ? undefined : best?.batch;
}

export function hashPatch(patchText: string): string {
  return createHash("sha256").update(patchText.trim()).digest("base64");
}

/**
 * Returns the latest of an instance's `grades` (oldest first). If any grade records a patch hash, only those that
 * match `patchHash` count, so a rerun does not inherit a verdict.
 */
function selectGrade(patchHash: string, grades: ReportedGrade[]): Grade | undefined {
  const withHash = grades.filter((grade) => grade.patchHash);
  const matching = withHash.length > 0 ? withHash.filter((grade) => grade.patchHash === patchHash) : grades;
  const verdict = matching.at(-1)?.verdict;
  const detailed = matching.findLast((grade) => grade.verdict === verdict && grade.failedTests.length > 0);
  return verdict && { verdict, failedTests: detailed?.failedTests ?? [] };
}
