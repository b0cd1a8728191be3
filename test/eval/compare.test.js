import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, serveScript } from "../support/cli.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";
import { createInstanceScript, makeDataset, SOLVE_CALL } from "./helpers.js";

const toJson = JSON.stringify;

/** Writes two batches in SWE-agent's layout: trajectories and a summary, with no event logs. */
function writeTwoBatches() {
  const formatTrajectory = (cost, calls) =>
    toJson({ info: { model_stats: { instance_cost: cost, api_calls: calls } } });
  return writeFiles(createTemporaryDirectory(), {
    "old/results.json": toJson({ submitted_ids: [..."abcde"], resolved_ids: [..."abe"] }),
    "old/a/a.traj": formatTrajectory(1, 10),
    "old/b/b.traj": formatTrajectory(2, 15),
    "a|b/results.json": toJson({ submitted_ids: [..."abcdef"], resolved_ids: [..."acdf"], infra_failure_ids: ["e"] }),
  });
}

test("pairs only the instances that both batches graded without an infrastructure failure", async () => {
  const { stdout } = await runCli(["compare-runs", "old", "a|b", "--json"], { cwd: writeTwoBatches() });
  expect(JSON.parse(stdout).runs).toMatchObject([
    { resolve_rate: 0.6, paired: null, total_cost: 3, mean_steps: 12.5, cache_hit_rate: null },
    {
      resolved: 4,
      instances: 6,
      paired: { instances: 4, wins: ["c", "d"], losses: ["b"], p_value: 1 },
      mean_cost: null,
    },
  ]);
});

test("prints a table or Markdown", async () => {
  const cwd = writeTwoBatches();
  const getOutputLines = async (...flags) =>
    (await runCli(["compare-runs", "old", "a|b", ...flags], { cwd })).stdout.split("\n");
  expect((await getOutputLines())[1]).toMatch(/^old +3\/5 +60.0% +23.1% to 88.2% +0 +- +- +- +- +\$1.50 +12.5 +-$/);
  expect((await getOutputLines("--format", "markdown"))[3]).toBe(
    "| a\\|b | 4/6 | 66.7% | 30.0% to 90.3% | 1 | 4 | 2 | 1 | 1.000 | - | - | - |",
  );
});

test("reads steps and cache hits from the event logs of a graded batch", async () => {
  const dataset = makeDataset({ a: {} });
  const usage = { prompt_tokens: 100, prompt_tokens_details: { cached_tokens: 75 } };
  const model = await serveScript((body) => ({ ...createInstanceScript(() => [SOLVE_CALL])(body), usage }));
  await runCli(["run-batch", ...dataset.flags, ...model.flags]);
  expect((await runCli(["compare-runs", dataset.out])).stderr).toContain("has not been graded");

  await runCli(["grade", ...dataset.flags.toSpliced(2, 2), "--predictions", join(dataset.out, "preds.json")]);
  const { stdout } = await runCli(["compare-runs", dataset.out, "--json"]);
  expect(JSON.parse(stdout).runs).toMatchObject([
    { resolved: 1, mean_steps: 2, cache_hit_rate: 0.75, total_cost: null },
  ]);
});
