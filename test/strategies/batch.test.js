import { expect, test } from "vitest";
import { getInstanceId, makeDataset, SOLVE_CALL } from "../eval/helpers.js";
import { callBash, runCli, SUBMIT, serveScript } from "../support/cli.js";
import { createAttemptResponder } from "./helpers.js";

test("a graded batch reports pass@1, pass@n and the selected result, and hidden tests do not affect selection", async () => {
  const { flags, read } = makeDataset({ outvoted: {}, agreed: {} });
  const [correct, incorrect] = [SOLVE_CALL, callBash("echo no >answer.txt")].map((step) => [step, SUBMIT]);
  const scripts = {
    outvoted: createAttemptResponder([incorrect, incorrect, correct]),
    agreed: createAttemptResponder([incorrect, correct, correct]),
  };
  const model = await serveScript((body, index) => scripts[getInstanceId(body)](body, index));
  const { stdout } = await runCli(["run-batch", ...flags, ...model.flags, "--attempts", "3", "--grade"]);

  expect(stdout).toContain("Resolved: 1 of 2, selected 50.0%");
  expect(stdout).toContain("Attempts: pass@1 50.0%, pass@3 100.0%");
  expect(read("results.json")).toMatchObject({
    resolved_ids: ["agreed"],
    attempts: { n: 3, pass_at_1: 0.5, pass_at_n: 1, selected: 0.5, not_graded: 0 },
  });
  expect(JSON.stringify(model.requests)).not.toMatch(/test_answer|REFERENCE/);
});
