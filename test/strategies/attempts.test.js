import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filterEvents } from "../../src/events/log.ts";
import { agentLoop, buildConfig, readLog, replay, resume } from "../../src/index.ts";
import { callBash, runCli, runScript, SUBMIT, serveScript, startCli } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";
import {
  createAnswerScripts,
  createKeepTestSteps,
  createLoopConfig,
  PRICED_AGENT,
  runAttempts,
  SEQUENTIAL,
} from "./attempt-setup.js";
import { createAttemptResponder, FILES, getPromptText, writeAnswer } from "./helpers.js";

describe("attempt execution", () => {
  test("attempts run concurrently in isolated workspaces", async () => {
    let release;
    const allStarted = new Promise((resolve) => (release = resolve));
    let waitingCount = 0;
    const waitAtBarrier = async () => {
      if (++waitingCount === 3) release();
      await allStarted;
      return callBash("ls *.own");
    };
    const scripts = ["a", "b", "c"].map((name) => [callBash(`touch ${name}.own`), waitAtBarrier, SUBMIT]);
    const { steps } = await runAttempts(scripts, {}, () => ({ text: "0" }));
    const listings = steps.filter(({ action }) => action === "ls *.own").map(({ output }) => output.split("\n(")[0]);
    expect(listings.sort()).toEqual(["a.own", "b.own", "c.own"]);
  });

  test("all attempts share one cost limit, and each keeps its patch", async () => {
    const options = { costLimit: 10, config: [SEQUENTIAL, { agent: PRICED_AGENT }] };
    const scripts = [[writeAnswer(1), callBash("true"), callBash("true"), SUBMIT], [writeAnswer(2)], [writeAnswer(3)]];
    const { cost, selection, status } = await runAttempts(scripts, options);
    expect([cost, status]).toEqual([9, "submitted"]);
    expect(selection.candidates.map((entry) => entry.status)).toEqual(["submitted", "submitted (exit_cost)"]);
  });

  test("stores a patch, run_ended event and trajectory per attempt, and replays the selected one", async () => {
    const { files, events, repo } = await runAttempts(createAnswerScripts(7, 42), {
      testCommand: "sh test.sh",
      config: SEQUENTIAL,
    });
    expect(readFileSync(join(files.directory, "attempts/1.patch"), "utf8")).toContain("+7");
    expect(filterEvents(events, "run_ended").map((entry) => [entry.attempt, entry.totals.calls])).toEqual([
      [1, 2],
      [2, 2],
      [undefined, 4],
    ]);
    const traj = JSON.parse(readFileSync(files.trajectory, "utf8"));
    expect(traj.attempts.map(({ trajectory }) => trajectory[0].action)).toEqual(
      [7, 42].map((n) => writeAnswer(n).args.command),
    );
    expect([traj.info.best_attempt_idx, traj.trajectory]).toEqual([1, traj.attempts[1].trajectory]);

    const replayed = await replay(files.log, {
      repo,
      sandbox: TEST_SANDBOX_TYPE,
      outputDir: createTemporaryDirectory(),
    });
    expect(replayed.textPatch).toContain("+42");
    expect((await runCli(["inspect", files.log])).stdout).toMatch(/Attempt 2 was chosen[\s\S]*passes the most checks/);
  });

  test("wraps a custom strategy, and isolates an attempt that throws", async () => {
    const strategy = (task, context) =>
      context.attempt === 2 ? Promise.reject(new Error("No room")) : agentLoop(task, context);
    const { status, selection } = await runAttempts(createAnswerScripts(42, 42), { strategy });
    expect([status, ...selection.candidates.map((entry) => entry.status)]).toEqual([
      "submitted",
      "submitted",
      "exit_error",
    ]);
  });

  test("rejects if setup fails", async () => {
    await expect(runAttempts(createAnswerScripts(1, 2), { setup: "exit 3" })).rejects.toThrow(
      "The set-up command ended with 3",
    );
  });

  test.each(["SIGKILL", "SIGINT"])("after %s every patch is on disk, and a resume repeats no call", async (signal) => {
    let [isResumed, onStall] = [false, undefined];
    const hasStalled = new Promise((resolve) => (onStall = resolve));
    const delaySubmit = () => {
      onStall();
      return { ...SUBMIT, delayMs: isResumed ? 0 : 60_000 };
    };
    const model = await serveScript(
      createAttemptResponder([...createAnswerScripts(7), [writeAnswer(42), delaySubmit], ...createAnswerScripts(7)]),
    );
    const [repo, outputDirectory] = [createRepository(FILES), createTemporaryDirectory()];
    const config = join(outputDirectory, "config.yaml");
    writeFileSync(config, JSON.stringify({ ...SEQUENTIAL, problem_statement: { id: "task" } }));
    const flags = [
      "--repo",
      repo,
      "--issue",
      "Fix it.",
      "--sandbox",
      TEST_SANDBOX_TYPE,
      "--output-dir",
      outputDirectory,
      "--config",
      config,
    ];
    const { child, done } = startCli([
      "run",
      ...flags,
      ...model.flags,
      "--attempts",
      "3",
      "--test-command",
      "sh test.sh",
    ]);
    await hasStalled;
    child.kill(signal);
    await done;
    const readOutput = (name) => readFileSync(join(outputDirectory, "task", name), "utf8");
    expect([readOutput("attempts/1.patch"), readOutput("attempts/2.patch"), readOutput("task.patch")]).toEqual(
      ["+7", "+42", "+7"].map((text) => expect.stringContaining(text)),
    );

    isResumed = true;
    const result = await resume(outputDirectory, { env: {} });
    expect([result.status, result.calls, model.requests.length]).toEqual(["submitted", 6, 7]);
    expect(readOutput("task.patch")).toContain("+42");
    expect(filterEvents(readLog(result.files.log), "selection").at(-1).candidates).toHaveLength(3);
  });

  test("an abort during selection gives exit_interrupted, and resume repeats only the selection", async () => {
    const controller = new AbortController();
    const onEvent = ({ type }) => type === "tests" && controller.abort();
    const scripts = [
      [...createKeepTestSteps("grep -qx 42 answer.txt"), writeAnswer(7), SUBMIT],
      ...createAnswerScripts(42),
    ];
    const first = await runAttempts(scripts, { config: SEQUENTIAL, signal: controller.signal, onEvent });
    expect([first.status, first.selection.winner]).toEqual(["submitted (exit_interrupted)", 1]);
    const { status, calls, textPatch } = await resume(first.files.directory, { env: {} });
    expect([status, calls, textPatch]).toEqual(["submitted", first.calls, expect.stringContaining("+42")]);
  });

  test("rejects a resume that would overwrite the patch", async () => {
    const { files } = await runScript(FILES, [writeAnswer(42)], { maxSteps: 1 });
    await expect(resume(files.directory, { attempts: 2 })).rejects.toThrow("from one to several");
    await expect(resume(files.directory, { config: "rag" })).rejects.toThrow("cannot be resumed as rag");
    expect(readFileSync(files.patch, "utf8")).toContain("+42");
  });

  test("a new run in the same output directory archives the previous attempts", async () => {
    const { files } = await runAttempts(createAnswerScripts(7, 7));
    await runScript(FILES, [SUBMIT], { outputDir: join(files.directory, "..") });
    expect(existsSync(join(files.directory, "attempts"))).toBe(false);
    expect(existsSync(join(files.directory, ".earlier/1/attempts/2.patch"))).toBe(true);
  });
});

describe("the retry agent", () => {
  const createRetryOptions = (retry_loop, agent) => ({
    attempts: undefined,
    config: createLoopConfig(retry_loop, { type: "retry", ...agent }),
  });

  test("cycles through agent_configs until the budget is below min_budget_for_new_attempt", async () => {
    const agent_configs = ["One", "Two"].map((name) => ({ templates: { system_template: name } }));
    const options = createRetryOptions(
      { max_attempts: 9, cost_limit: 8, min_budget_for_new_attempt: 3 },
      { ...PRICED_AGENT, agent_configs },
    );
    const { prompts, cost } = await runAttempts(createAnswerScripts(1, 1, 1), options);
    expect(prompts.map(({ messages }) => messages[0].content)).toEqual(["One", "One", "Two", "Two", "One", "One"]);
    expect(cost).toBe(6);
  });

  test("the preselector filters the patches, and chooser.model receives the edited files", async () => {
    const judge = await serveScript([{ text: "Not 0.\n1, 2" }, { text: "1" }]);
    const model = { name: "openai/judge", api_base: judge.url, api_key: "key-of-the-judge" };
    const picker = { model, instance_template: "{{submissions | join}}", submission_template: "{{edited_files30}}" };
    const options = createRetryOptions({ max_attempts: 3, chooser: { ...picker, preselector: picker } });
    const scripts = [...createAnswerScripts(7, 8), [callBash("echo key-of-the-judge"), writeAnswer(9), SUBMIT]];
    const { selection, files } = await runAttempts(scripts, options);
    expect(selection.winner).toBe(3);
    expect(getPromptText(judge.requests[1].body).match(/^1:\d$/gm)).toEqual(["1:8", "1:9"]);
    expect(readFileSync(files.log, "utf8")).not.toContain("key-of-the-judge");
  });

  test("scores each attempt, and stops at the first that reaches accept_score", async () => {
    const reviewer_config = {
      instance_template: "{{traj}}",
      n_sample: 3,
      reduce_by_std: 1,
      score_range: [0, 10],
      traj_formatter: { filter: ["submit"], item_template: "{{i_step}}: {{action}}" },
    };
    const scores = [9, 3, 99, 8, 8, "none"];
    const options = createRetryOptions({ type: "score", max_attempts: 5, accept_score: 7, reviewer_config });
    const { selection, events, prompts } = await runAttempts(createAnswerScripts(7, 42), options, () => ({
      text: `${scores.shift()}`,
    }));
    expect(filterEvents(events, "note").map(({ text }) => text.match(/\d\.\d+/)[0])).toEqual(["3.00", "8.00"]);
    expect(selection).toMatchObject({ winner: 2, reason: "a model scored it highest" });
    expect(getPromptText(prompts.at(-1))).toBe("0: echo 42 > answer.txt");
  });

  test("one model's key is not sent to another", async () => {
    const other = await serveScript([writeAnswer(42), SUBMIT]);
    const agent_configs = [{ model: { name: "openai/other", api_base: other.url } }];
    const config = { agent: { model: { name: "openai/first", api_key: "key-of-the-first" }, agent_configs } };
    await runScript(FILES, [], { config, model: undefined, apiBase: undefined });
    expect(other.requests[0].body.model).toBe("other");
    expect(JSON.stringify(other.requests[0].headers)).not.toContain("key-of-the-first");
  });

  test.each([
    [{ attempts: 0 }, "--attempts must be 1 or more"],
    [{ attempts: 101 }, "max_attempts"],
    [{ config: createLoopConfig({ type: "score" }) }, "needs reviewer_config and accept_score"],
    [{ config: { agent: { agent_configs: [{}, { modle: {} }] } } }, /agent_configs\.1[\s\S]*mean model/],
  ])("refuses %j", async (options, message) => {
    await expect(buildConfig(options)).rejects.toThrow(message);
  });
});
