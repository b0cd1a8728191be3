import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { grade } from "../../src/index.ts";
import { createTemporaryDirectory } from "../support/repositories.js";
import { getDataPath } from "./data.js";

const readReport = (directory, id) => JSON.parse(readFileSync(join(directory, id, "report.json"), "utf8"))[id];

test("matches all 184 official reports, including the status of every test that ran", async () => {
  const [runs, outputDir] = [createTemporaryDirectory(), createTemporaryDirectory()];
  execFileSync("tar", ["-xf", getDataPath("eval-logs.tar.gz"), "-C", runs]);
  const counts = { resolved: 0, unresolved: 0, comparedByTest: 0 };

  for (const run of readdirSync(runs)) {
    const logs = join(runs, run);
    const { summary } = await grade({ instances: getDataPath("swe-bench", "lite-test.parquet"), logs, outputDir });
    counts.resolved += summary.resolved_instances;
    counts.unresolved += summary.unresolved_instances;
    for (const id of readdirSync(logs)) {
      const [official, actual] = [
        readReport(logs, id),
        readReport(join(outputDir, "logs/run_evaluation/tsugi", run), id),
      ];
      expect(actual.resolved, `${run}/${id}`).toBe(official.resolved);
      // In two logs the runner crashes before its first test.
      if (!actual.tests_status) continue;
      expect(actual.tests_status, `${run}/${id}`).toEqual(official.tests_status);
      counts.comparedByTest++;
    }
  }
  expect(counts).toEqual({ resolved: 103, unresolved: 81, comparedByTest: 182 });
});
