// Builders for synthetic event logs and grading reports.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const PATCH = `diff --git a/pantry/units.py b/pantry/units.py
index 3b18e51..9daeafb 100644
--- a/pantry/units.py
+++ b/pantry/units.py
@@ -11,3 +11,3 @@ def scale(amount, servings, base):
     """Scales an amount to a number of servings."""
-    factor = servings // base
+    factor = servings / base
     return amount * factor
`;

const makeUsage = (input) => ({ input, cacheRead: input * 0.75, cacheWrite: 0, output: 80 });

export const makeStartEvent = (id) => ({
  type: "run_started",
  format: 1,
  version: "0.1.0",
  id,
  problem: "Halving a recipe gives 0 g of everything.",
  model: "scripted/model",
  config: {},
});

export function makeStepEvents(
  action,
  { thought = "Look closer.", status = "ok", output = "done", cost = 0.01, input = 2000 } = {},
) {
  return [
    { type: "reply", parts: [], finish: "stop", thought, usage: makeUsage(input), cost, ms: 900 },
    { type: "observation", tool: action.split(" ")[0], action, status, output, state: {}, ms: 3 },
  ];
}

export function makeEndEvent({ status = "submitted", patch = PATCH, cost = 0.03 } = {}) {
  return { type: "run_ended", status, patch, leftOut: [], totals: { calls: 3, usage: makeUsage(6000), cost } };
}

/** Three steps, of which the second is refused. */
export function makeFinishedRun(id, endOptions) {
  return [
    makeStartEvent(id),
    ...makeStepEvents("open pantry/units.py", {
      output: Array.from({ length: 40 }, (_, i) => `line ${i + 1}`).join("\n"),
    }),
    ...makeStepEvents("edit 12:12\nfactor = (\nend_of_edit", { status: "refused", output: "'(' was never closed" }),
    ...makeStepEvents("submit", { output: "" }),
    makeEndEvent(endOptions),
  ];
}

/** Two interleaved attempts, of which the second is chosen. */
export function makeTwoAttemptRun(id) {
  const withAttempt = (attempt, ...events) => events.flat().map((event) => ({ ...event, attempt }));
  const [firstReply, firstResult] = withAttempt(1, makeStepEvents("echo first", { output: "from the first" }));
  const [secondReply, secondResult] = withAttempt(2, makeStepEvents("echo second", { output: "from the second" }));
  const candidates = [
    { attempt: 1, status: "submitted", evidence: ["fails pytest"] },
    { attempt: 2, status: "submitted", evidence: ["passes pytest"] },
  ];
  return [
    makeStartEvent(id),
    ...[firstReply, secondReply, firstResult, secondResult],
    ...withAttempt(1, makeEndEvent({ patch: PATCH.replace("servings / base", "wrong"), cost: 0.01 })),
    ...withAttempt(2, makeStepEvents("submit"), makeEndEvent({ cost: 0.02 })),
    ...withAttempt(2, { type: "tests", phase: "after", command: "pytest -q", passed: true, output: "7 passed" }),
    { type: "selection", winner: 2, candidates, reason: "Only its patch passes the tests." },
    makeEndEvent(),
  ];
}

/** A run of `steps` steps, each with a 100-line observation. */
export function makeLongRun(id, stepCount, endOptions) {
  const output = Array.from({ length: 100 }, (_, i) => `${i + 1}|     total += scale(item.amount, ${i})`).join("\n");
  const makeStep = (_, i) =>
    makeStepEvents(`goto ${i}`, { output, input: 2000 + 400 * i, status: i % 9 === 8 ? "refused" : "ok" });
  return [makeStartEvent(id), ...Array.from({ length: stepCount }, makeStep).flat(), makeEndEvent(endOptions)];
}

export function toJsonl(events) {
  return events.map((event) => `${JSON.stringify({ ...event, time: "2026-01-01T00:00:00.000Z" })}\n`).join("");
}

export function makeReport(id, resolved, failure = []) {
  return { [id]: { patch_exists: true, resolved, tests_status: { FAIL_TO_PASS: { success: [], failure } } } };
}

/** Creates a temporary directory with `files`. Arrays are written as JSONL, and other objects as JSON. */
export function createRunDirectory(files) {
  const root = mkdtempSync(join(tmpdir(), "tsugi inspector é "));
  const write = (name, content) => {
    const text =
      typeof content === "string" ? content : Array.isArray(content) ? toJsonl(content) : JSON.stringify(content);
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { root, write, remove: () => rmSync(root, { recursive: true }) };
}
