import { filterEvents, getAttemptEvents } from "../../events/log.ts";
import { readLog } from "../../events/log-file.ts";
import type { RunRecord } from "../batch/run-records.ts";
import type { Instance } from "../instance.ts";
import { type GradingContext, gradePatch } from "./grade.ts";
import type { Grade } from "./test-report.ts";

/** A batch run's record and log path. */
export interface FinishedRun {
  record: RunRecord;
  log: string;
}

/** After an infrastructure failure, a patch that does not resolve the instance is graded as an infrastructure error. */
export async function gradeRun(
  instance: Instance,
  patch: string,
  context: GradingContext,
  run?: FinishedRun,
): Promise<Grade> {
  const grade: Grade = patch.trim() ? await gradePatch(instance, patch, context) : { outcome: "empty_patch" };
  if (!run) return grade;
  if (run.record.standing === "failed" && grade.outcome !== "resolved")
    return { outcome: "error", cause: { reason: run.record.status, blame: "infrastructure" } };
  return { ...grade, attempts: await gradeAttempts(instance, run.log, grade, context) };
}

/**
 * Grades each candidate attempt, if the run selected among several. `selected` is the final patch's grade. Every
 * other distinct patch is tested once, with its reports in a sibling model directory.
 */
async function gradeAttempts(instance: Instance, log: string, selected: Grade, context: GradingContext) {
  const events = readLog(log);
  const getPatch = (attempt?: number) =>
    filterEvents(getAttemptEvents(events, attempt), "run_ended").at(-1)?.patch ?? "";
  const selection = filterEvents(events, "selection").at(-1);
  if (!selection) return undefined;

  const gradesByPatch = new Map<string, Grade>([
    ["", { outcome: "empty_patch" }],
    [getPatch(), selected],
  ]);
  const grades: Grade[] = [];
  for (const { attempt } of selection.candidates) {
    const patch = getPatch(attempt);
    const directory = `${context.directory}.attempt-${attempt}`;
    const grade = gradesByPatch.get(patch) ?? (await gradePatch(instance, patch, { ...context, directory }));
    gradesByPatch.set(patch, grade);
    grades.push(grade);
  }
  return grades;
}
