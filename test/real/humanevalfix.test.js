import { execFileSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { expect, test, vi } from "vitest";
import { grade } from "../../src/index.ts";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createTemporaryDirectory } from "../support/repositories.js";
import { getDataPath } from "./data.js";

/** All 984 tasks take over half an hour. `SAMPLES` covers those that import a library or have an unusual failure mode. */
const RUN_ALL_TASKS = Boolean(process.env.TSUGI_TEST_ALL_TASKS);
const SAMPLES = {
  python: [0, 32, 162],
  js: [0, 26, 162],
  java: [0, 162],
  go: [0, 2, 32, 162],
  cpp: [0, 22, 23, 162],
  rust: [0, 32, 50, 91, 162],
};
/** Its reference solution depends on the order of a map, which Go makes random. */
const FLAKY_ID = "Go-95";

test.each(Object.entries(SAMPLES))(
  "in %s, gold passes and none fails",
  { timeout: 3_600_000 },
  async (language, sample) => {
    const options = {
      instances: getDataPath("humanevalfix", `${language}.jsonl`),
      filter: RUN_ALL_TASKS ? undefined : `\\w+-(${sample.join("|")})$`,
      workers: availableParallelism(),
      outputDir: createTemporaryDirectory(),
      sandbox: TEST_SANDBOX_TYPE,
    };
    if (language === "go") {
      // With no cache to share, each sandbox would compile Go's standard library again.
      vi.stubEnv("GOCACHE", execFileSync("go", ["env", "GOCACHE"], { encoding: "utf8" }).trim());
      Object.assign(options, {
        sandbox: "none",
        config: { agent: { tools: { propagate_env_variables: ["GOCACHE"] } } },
      });
    }
    const { summary: gold } = await grade({ ...options, predictions: "gold" });
    const { summary: none } = await grade({ ...options, predictions: "none" });

    const taskCount = RUN_ALL_TASKS ? 164 : sample.length;
    expect.soft(gold.completed_instances).toBe(taskCount);
    expect.soft(gold.unresolved_ids.filter((id) => id !== FLAKY_ID)).toEqual([]);
    expect.soft(none).toMatchObject({ completed_instances: taskCount, resolved_ids: [] });
  },
);
