import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { callBash, runCli, SUBMIT, serveScript, startCli } from "../support/cli.js";
import { createInstanceScript, getInstanceId, getStepIndex, makeDataset, SOLVE_CALL } from "./helpers.js";

const STATUSES_FILE = "run_batch_exit_statuses.yaml";
const hangForever = () => new Promise(() => {});
const getStartedIds = (model) =>
  model.requests.filter(({ body }) => getStepIndex(body) === 0).map(({ body }) => getInstanceId(body));

async function runBatch(dataset, model, ...flags) {
  const { code, stdout, stderr } = await runCli(["run-batch", ...dataset.flags, ...model.flags, "--json", ...flags]);
  return { code, stderr, result: stdout && JSON.parse(stdout) };
}

function writeConfigFile(dataset, settings) {
  const path = join(dataset.root, "settings.yaml");
  writeFileSync(path, JSON.stringify(settings));
  return ["--config", path];
}

test("runs and grades a dataset, and stores each patch under its instance id", async () => {
  const dataset = makeDataset({ slow: {}, wrong: {}, idle: {} });
  appendFileSync(dataset.path, "\n{broken");
  const steps = { slow: [{ ...SOLVE_CALL, delayMs: 300 }], wrong: [callBash("echo worse >answer.txt")], idle: [] };
  const model = await serveScript(createInstanceScript((id) => steps[id]));
  const { code, stderr, result } = await runBatch(dataset, model, "--workers", "3", "--grade");

  expect(code).toBe(0);
  expect(stderr).toMatch(/tasks.jsonl, row 4: /);
  expect(stderr).toMatch(/\[3\/3 done, 0 running/);
  expect(result).toMatchObject({
    finished: 3,
    resolved_ids: ["slow"],
    unresolved_ids: ["wrong"],
    empty_patch_ids: ["idle"],
  });
  expect(dataset.read("preds.json")).toEqual({
    slow: { model_name_or_path: "out", instance_id: "slow", model_patch: expect.stringContaining("+right") },
    wrong: { model_name_or_path: "out", instance_id: "wrong", model_patch: expect.stringContaining("+worse") },
    idle: { model_name_or_path: "out", instance_id: "idle", model_patch: "" },
  });
  expect(dataset.read(STATUSES_FILE).instances_by_exit_status.submitted.sort()).toEqual(["idle", "slow", "wrong"]);
  expect(dataset.read("logs/run_evaluation/tsugi/out/slow/report.json").slow.resolved).toBe(true);
  expect(dataset.read("run_batch.config.yaml")).toMatchObject({ num_workers: 3, instances: { evaluate: true } });
  expect(dataset.read("run_batch.provenance.json")).toMatchObject({
    node: process.version,
    dataset: { sha256: expect.stringMatching(/^\w{64}$/) },
  });
  expect(JSON.stringify(model.requests)).not.toMatch(/REFERENCE SOLUTION|test_answer/);
});

test("after SIGKILL the same command runs only the unfinished instances", async () => {
  const dataset = makeDataset({ a: {}, b: {}, c: {} });
  let shouldHang = true;
  const model = await serveScript((body) =>
    shouldHang && getInstanceId(body) === "b" ? hangForever() : createInstanceScript(() => [SOLVE_CALL])(body),
  );
  const { child, done } = startCli(["run-batch", ...dataset.flags, ...model.flags]);
  await vi.waitUntil(() => getStartedIds(model).includes("b") && dataset.read("preds.json").a, { timeout: 30_000 });

  const concurrentBatch = await runBatch(dataset, model);
  expect(concurrentBatch.stderr).toContain("Another run-batch is in progress");
  child.kill("SIGKILL");
  await done;
  shouldHang = false;
  expect(await runBatch(dataset, model)).toMatchObject({ code: 0, result: { finished: 3 } });
  expect(getStartedIds(model)).toEqual(["a", "b", "b", "c"]);
  expect(Object.keys(dataset.read("preds.json"))).toEqual(["a", "b", "c"]);

  const graded = await runBatch(dataset, model, "--grade");
  expect(graded.result.resolved_ids).toEqual(["a", "b", "c"]);
  expect(getStartedIds(model)).toHaveLength(4);
});

test("an interrupted batch keeps the partial patch, and reruns the instance on resume", async () => {
  const dataset = makeDataset({ a: {}, b: {} });
  const hangingModel = await serveScript((body) => (getStepIndex(body) === 0 ? SOLVE_CALL : hangForever()));
  const { child, done } = startCli(["run-batch", ...dataset.flags, ...hangingModel.flags]);
  await vi.waitUntil(() => hangingModel.requests.length === 2, { timeout: 30_000 });
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 1, stdout: expect.stringContaining("Finished: 0 of 2") });
  expect(dataset.read("preds.json").a.model_patch).toContain("+right");

  const model = await serveScript([SUBMIT]);
  await runBatch(dataset, model);
  expect(getStartedIds(model)).toEqual(["a", "b"]);
});

test("an API error is retried, reported as an infrastructure failure, and rerun on resume", async () => {
  const dataset = makeDataset({ down: {}, flaky: {}, confused: {} });
  const outages = { down: 3, flaky: 1 };
  const steps = (id) => (id === "confused" ? Array(3).fill({ text: "Hmm." }) : [SOLVE_CALL]);
  const model = await serveScript((body) =>
    outages[getInstanceId(body)]-- > 0 ? { status: 500 } : createInstanceScript(steps)(body),
  );
  const flags = [
    "--grade",
    "--workers",
    "3",
    ...writeConfigFile(dataset, { agent: { model: { retry: { retries: 0 } } } }),
  ];

  expect(await runBatch(dataset, model, ...flags)).toMatchObject({
    code: 1,
    result: {
      instances_by_exit_status: { exit_api: ["down"], submitted: ["flaky"], exit_format: ["confused"] },
      infrastructure_failures: ["down"],
      infra_failure_ids: ["down"],
      unresolved_ids: [],
    },
  });
  expect(dataset.read(STATUSES_FILE).infrastructure_failures.down).toContain("HTTP 500");
  const summary = dataset.read("results.json");
  const regraded = await runCli([
    "grade",
    ...dataset.flags,
    "--predictions",
    join(dataset.out, "preds.json"),
    "--json",
  ]);
  expect([regraded.code, JSON.parse(regraded.stdout)]).toEqual([1, summary]);

  const previousCount = getStartedIds(model).length;
  expect(await runBatch(dataset, model, ...flags)).toMatchObject({
    code: 0,
    result: { resolved_ids: ["down", "flaky"] },
  });
  expect(getStartedIds(model).slice(previousCount)).toEqual(["down"]);
});

test("stops after 10 consecutive failures, and resumes with the instances not yet run", async () => {
  const ids = [..."abcdefghijk"];
  const dataset = makeDataset(Object.fromEntries(ids.map((id) => [id, {}])));
  const model = await serveScript([{ status: 404, error: "No such model" }]);
  expect((await runBatch(dataset, model)).result.stopped).toBe("10 instances in a row could not be run.");
  expect(getStartedIds(model)).toEqual(ids.slice(0, 10));

  const nextModel = await serveScript([SUBMIT]);
  await runBatch(dataset, nextModel, "--filter", "a|k");
  expect(getStartedIds(nextModel)).toEqual(["k", "a"]);
});

test("repeatedly failing instances do not block the retry of another failed instance", async () => {
  const dataset = makeDataset(Object.fromEntries([..."abcdefghijk"].map((id) => [id, {}])));
  const failingModel = await serveScript([{ status: 404, error: "No such model" }]);
  await runBatch(dataset, failingModel);
  await runBatch(dataset, failingModel, "--filter", "k");
  const previousCount = getStartedIds(failingModel).length;
  await runBatch(dataset, failingModel);
  expect(getStartedIds(failingModel).slice(previousCount)).toContain("k");
});

test("the total cost limit spans invocations, and a run that it stops is not finished", async () => {
  const dataset = makeDataset({ a: {}, b: {}, c: {} });
  const usage = { prompt_tokens: 1000, completion_tokens: 0 };
  const model = await serveScript((body) => ({ ...createInstanceScript(() => [SOLVE_CALL])(body), usage }));
  const priceFlags = writeConfigFile(dataset, { agent: { model: { prices: { input: 1000, output: 0 } } } });
  const runWithCostLimit = (limit) => runBatch(dataset, model, ...priceFlags, "--total-cost-limit", limit);

  expect(await runWithCostLimit("3")).toMatchObject({
    code: 1,
    result: { finished: 1, total_cost: 3, stopped: expect.stringContaining("total cost limit") },
  });
  expect(dataset.read("preds.json").b.model_patch).toContain("+right");
  await runWithCostLimit("3");
  expect(model.requests).toHaveLength(3);
  expect(await runWithCostLimit("9")).toMatchObject({ code: 0, result: { finished: 3, total_cost: 7 } });
  expect((await runWithCostLimit("9")).result.total_cost).toBe(7);
});

test("rejects different agent settings in the same directory without --redo-existing", async () => {
  const dataset = makeDataset({ a: {} });
  const model = await serveScript([SUBMIT]);
  await runBatch(dataset, model);
  const rejected = await runBatch(dataset, model, "--max-steps", "7");
  expect(rejected).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("a different agent.model.per_instance_call_limit"),
  });
  expect((await runBatch(dataset, model, "--max-steps", "7", "--redo-existing")).code).toBe(0);
  expect(getStartedIds(model)).toEqual(["a", "a"]);
});

test("without --output-dir, the same command resumes in the same default directory", async () => {
  const dataset = makeDataset({ a: {} });
  const model = await serveScript([SUBMIT]);
  const args = ["run-batch", ...dataset.flags.toSpliced(2, 2), ...model.flags];
  for (const extraFlags of [[], [], ["--max-steps", "7"]]) {
    expect((await runCli([...args, ...extraFlags], { env: { XDG_STATE_HOME: dataset.root } })).code).toBe(0);
  }
  expect(getStartedIds(model)).toEqual(["a", "a"]);
});

test("shards configured with SWE-agent's keys merge into one predictions file", async () => {
  const dataset = makeDataset({ a: {}, b: {}, c: {}, d: {} });
  const model = await serveScript([SUBMIT]);
  const config = writeConfigFile(dataset, {
    instances: { type: "file", path: dataset.path, slice: 3 },
    num_workers: 2,
  });
  const shards = ["0", "1"].map((index) => join(dataset.out, index));
  for (const [index, out] of shards.entries()) {
    await runCli([
      "run-batch",
      ...config,
      ...model.flags,
      ...dataset.flags.slice(4),
      "--shard",
      `${index}/2`,
      "--output-dir",
      out,
    ]);
  }
  expect(Object.keys(dataset.read("1/preds.json"))).toEqual(["b"]);
  await runCli(["merge-preds", ...shards, "--output", join(dataset.out, "all.json")]);
  expect(Object.keys(dataset.read("all.json")).sort()).toEqual(["a", "b", "c"]);
});

test.each([
  [{ FAIL_TO_PASS: null }, ["--grade"], "cannot be graded"],
  [{ repo_path: null, image_name: "theirs" }, [], "sandbox cannot run"],
  [{ image_name: "theirs" }, ["--image", "mine"], "mine would not be used"],
])("rejects rows with %j and flags %j before any run starts", async (columns, flags, message) => {
  const dataset = makeDataset({ a: columns });
  const model = await serveScript([SUBMIT]);
  expect(await runBatch(dataset, model, ...flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect([model.requests, existsSync(dataset.out)]).toEqual([[], false]);
});
