import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readLog } from "../../src/index.ts";
import { createInstanceScript, getInstanceId, SOLVE_CALL } from "../eval/helpers.js";
import { startInspector } from "../inspector/command.js";
import { callBash, runCli, SUBMIT, serveScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";

function copyFixtures() {
  const root = createTemporaryDirectory();
  cpSync(new URL("../fixtures/format-1", import.meta.url), root, { recursive: true });
  createRepository({ "answer.txt": "wrong\n" }, join(root, "repo"));
  const runCommand = (args, env) => runCli(args, { cwd: root, env: { XDG_STATE_HOME: join(root, "state"), ...env } });
  return { root, runCommand };
}

const RUN_FLAGS = ["--repo", "repo", "--sandbox", TEST_SANDBOX_TYPE, "--json"];

test.each([
  ["runs/finished/finished.jsonl", "submitted"],
  ["runs/stopped/stopped.jsonl", "submitted (exit_cost)"],
  ["batch/b/b.jsonl", "submitted (exit_cost)"],
])("%s opens in readLog, inspect and the inspector", async (path, status) => {
  const { root, runCommand } = copyFixtures();
  expect(readLog(join(root, path)).at(-1)).toMatchObject({ type: "run_ended", status });
  expect((await runCommand(["inspect", path])).stdout).toMatch(/Final diff.*\+right/s);
  const { url, stop } = await startInspector(root);
  onTestFinished(stop);
  const { rows } = await (await fetch(`${url}batch`)).json();
  expect(rows).toContainEqual(expect.objectContaining({ file: path, status }));
  expect(await (await fetch(`${url}run/${encodeURIComponent(path)}`)).text()).toContain("+right");
});

test("the batch's grades open in inspect and compare-runs", async () => {
  const { runCommand } = copyFixtures();
  expect((await runCommand(["inspect", "batch"])).stdout).toMatch(/ resolved .*a\.jsonl/);
  expect(await runCommand(["compare-runs", "batch"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/batch +1\//),
  });
});

test.each(["jsonl", "traj"])("a .%s replays to the same patch", async (extension) => {
  const { root, runCommand } = copyFixtures();
  const { stdout } = await runCommand([
    "run-replay",
    "--traj_path",
    `runs/finished/finished.${extension}`,
    ...RUN_FLAGS,
  ]);
  const patch = readFileSync(join(root, "runs/finished/finished.patch"), "utf8");
  expect(JSON.parse(stdout)).toMatchObject({ exit_status: "submitted", patch });
});

test.each([
  ["stopped", {}, "engine="],
  ["redacted", { POSTGRES_PASSWORD: "postgres" }, "engine=postgresql"],
])("the %s run resumes without --trust-log", async (id, env, expectedOutput) => {
  const { root, runCommand } = copyFixtures();
  const model = await serveScript([callBash('echo "engine=$ENGINE"'), SUBMIT]);
  const args = ["run", "--resume", `runs/${id}`, "--max-steps", "5", ...model.flags, ...RUN_FLAGS];
  const { stdout } = await runCommand(args, env);
  const patch = readFileSync(join(root, "runs/finished/finished.patch"), "utf8");
  expect(JSON.parse(stdout)).toMatchObject({ exit_status: "submitted", steps: 3, patch });
  expect(statSync(join(root, "runs", id, `${id}.jsonl`)).mode & 0o777).toBe(0o600);
  expect(model.requests[1].body.messages.at(-1).content).toContain(`${expectedOutput}\n`);
});

test.each([
  ["batch", ["--output-dir", "batch"]],
  // The default directory that commit 997e399 gives this batch.
  ["state/tsugi/runs/openai-scripted-tasks.jsonl-b65d6a8b", []],
])("the batch in %s resumes with only its unfinished instance", async (directory, outputFlags) => {
  const { root, runCommand } = copyFixtures();
  if (directory !== "batch") cpSync(join(root, "batch"), join(root, directory), { recursive: true });
  const usage = { prompt_tokens: 1000, completion_tokens: 0 };
  const model = await serveScript((body) => ({ ...createInstanceScript(() => [SOLVE_CALL])(body), usage }));
  const prices = ["--agent.model.prices.input", "1000", "--agent.model.prices.output", "0"];
  const flags = [
    "--instances",
    "tasks.jsonl",
    "--config",
    "windowed",
    ...outputFlags,
    "--sandbox",
    TEST_SANDBOX_TYPE,
    "--grade",
    "--json",
  ];
  const { stdout } = await runCommand(["run-batch", ...flags, ...prices, ...model.flags]);
  expect(JSON.parse(stdout)).toMatchObject({ finished: 2, resolved_ids: ["a", "b"] });
  expect(model.requests.map(({ body }) => getInstanceId(body))).toEqual(["b", "b"]);
});
