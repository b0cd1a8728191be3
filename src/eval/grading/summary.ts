import { join } from "node:path";
import { createPrivateDirectory, writePrivateFile } from "../../util/files.ts";
import type { Grade } from "./test-report.ts";

export const RESULTS_FILE = "results.json";
const RUN_ID = "tsugi";

/** The directory where SWE-bench's harness, started in `outputDirectory`, expects the reports of `model`. */
export function getReportDirectory(outputDirectory: string, model: string): string {
  return join(outputDirectory, "logs", "run_evaluation", RUN_ID, toFileName(model));
}

export type Summary = ReturnType<typeof summarizeGrades>;

/** Builds SWE-bench's summary, plus `resolve_rate`. An instance with no entry in `grades` was not submitted. */
export function summarizeGrades(instances: { id: string }[], grades: ReadonlyMap<string, Grade>) {
  const allIds = instances.map(({ id }) => id);
  const graded = [...grades].sort(([a], [b]) => (a < b ? -1 : 1));
  const filterIds = (matches: (grade: Grade) => boolean) => graded.flatMap(([id, grade]) => (matches(grade) ? id : []));
  const lists = {
    submitted: graded.map(([id]) => id),
    completed: filterIds(({ outcome }) => outcome === "resolved" || outcome === "unresolved"),
    resolved: filterIds(({ outcome }) => outcome === "resolved"),
    unresolved: filterIds(({ outcome }) => outcome === "unresolved"),
    infra_failure: filterIds(({ cause }) => cause?.blame === "infrastructure"),
    ambiguous_failure: filterIds(({ cause }) => cause?.blame === "unclear"),
    empty_patch: filterIds(({ outcome }) => outcome === "empty_patch"),
    error: filterIds(({ outcome }) => outcome === "error"),
  };
  const mapLists = <Suffix extends string, T>(suffix: Suffix, mapIds: (ids: string[]) => T) => {
    const entries = Object.entries(lists).map(([name, ids]) => [name + suffix, mapIds(ids)]);
    return Object.fromEntries(entries) as Record<`${keyof typeof lists}${Suffix}`, T>;
  };
  return {
    total_instances: allIds.length,
    ...mapLists("_instances", (ids) => ids.length),
    /** The fraction of all instances, submitted or not. With one attempt per instance, this is pass@1. */
    resolve_rate: lists.resolved.length / (allIds.length || 1),
    attempts: summarizeAttempts(allIds.length, [...grades.values()]),
    ...mapLists("_ids", (ids) => ids),
    incomplete_ids: allIds.filter((id) => !grades.has(id)).sort(),
    failure_reasons: Object.fromEntries(graded.flatMap(([id, { cause }]) => (cause ? [[id, cause.reason]] : []))),
    schema_version: 2,
  };
}

/** Returns undefined unless a run made several attempts. Rates are fractions of `total`, like `resolve_rate`. */
function summarizeAttempts(total: number, grades: Grade[]) {
  if (!grades.some(({ attempts }) => attempts)) return undefined;
  const runs = grades.map((grade) => grade.attempts ?? [grade]);
  const passRates = runs.map((run) => run.filter(({ outcome }) => outcome === "resolved").length / run.length);
  return {
    /** The maximum attempt count of any instance. */
    n: runs.reduce((max, run) => Math.max(max, run.length), 0),
    /** The expected resolve rate of a randomly selected attempt. */
    pass_at_1: passRates.reduce((sum, rate) => sum + rate, 0) / total,
    /** The resolve rate with perfect selection. */
    pass_at_n: passRates.filter((rate) => rate > 0).length / total,
    selected: grades.filter(({ outcome }) => outcome === "resolved").length / total,
    /** Attempts with an infrastructure failure, which count as unresolved. */
    not_graded: runs.flat().filter(({ cause }) => cause?.blame === "infrastructure").length,
  };
}

/** Writes `summary` under both SWE-bench's and SWE-agent's file names. */
export function writeSummary(outputDirectory: string, model: string, summary: Summary): void {
  createPrivateDirectory(outputDirectory);
  for (const name of [`${toFileName(model)}.${RUN_ID}.json`, RESULTS_FILE]) {
    writePrivateFile(join(outputDirectory, name), `${JSON.stringify(summary, null, 4)}\n`);
  }
}

function toFileName(model: string): string {
  return model.replace(/[/\\\0]|^\.+$|^$/g, "__");
}
