import { describe, expect, test } from "vitest";
import { filterEvents } from "../../src/events/log.ts";
import { callBash, callTool, SUBMIT } from "../support/cli.js";
import { listPatchPaths } from "../support/repositories.js";
import { createAnswerScripts, createKeepTestSteps, runAttempts, SEQUENTIAL } from "./attempt-setup.js";
import { FILES, getPromptText, writeAnswer } from "./helpers.js";

describe("selection", () => {
  test("prefers one passing patch to two identical failing ones", async () => {
    const options = { testCommand: "sh test.sh", config: SEQUENTIAL };
    const { status, textPatch, selection, checks, events } = await runAttempts(createAnswerScripts(7, 7, 42), options);
    expect([status, checks[0].verdict]).toEqual(["submitted", "fixed"]);
    expect(textPatch).toContain("+42");
    expect(selection).toMatchObject({ winner: 3, reason: "it passes the most checks" });
    expect(selection.candidates[1].evidence).toEqual([expect.stringContaining("fails"), "the same patch as attempt 1"]);
    // One run per attempt, plus one per distinct patch during selection.
    expect(filterEvents(events, "tests").filter(({ phase }) => phase === "after")).toHaveLength(5);
  });

  test("runs one attempt's reproduction test on all patches without adding it to them", async () => {
    const scripts = [
      [...createKeepTestSteps("grep -qx 42 answer.txt"), writeAnswer(7), SUBMIT],
      ...createAnswerScripts(7, 42),
    ];
    const { patch, textPatch, selection } = await runAttempts(scripts, { config: SEQUENTIAL });
    expect(selection).toMatchObject({ winner: 3, reason: "it passes the most reproduction tests" });
    expect(selection.candidates[2].evidence).toEqual(["passes 1 of 1 reproduction test"]);
    expect(textPatch).toContain("+42");
    expect(listPatchPaths(patch)).toEqual(["answer.txt"]);
  });

  test("runs a hanging reproduction test with an absolute repository path in another sandbox", async () => {
    const hangingTestScript = [
      callBash('echo "grep -qx 42 $PWD/answer.txt || sleep 600" > hang.sh'),
      callTool("keep_test", { file: "hang.sh", command: "sh hang.sh" }),
      callBash("rm hang.sh; echo 7 > answer.txt"),
      SUBMIT,
    ];
    const config = [SEQUENTIAL, { agent: { tools: { execution_timeout: 2 } } }];
    const { selection } = await runAttempts([hangingTestScript, ...createAnswerScripts(42)], {
      sandbox: "none",
      config,
    });
    expect(selection).toMatchObject({ winner: 2, reason: "it passes the most reproduction tests" });
  });

  test("discards a reproduction test that passes on the unmodified repository", async () => {
    const scripts = [
      [...createKeepTestSteps("! grep -q 42 answer.txt"), writeAnswer(7), SUBMIT],
      ...createAnswerScripts(42, 42),
    ];
    const { selection, events } = await runAttempts(scripts, { config: SEQUENTIAL });
    expect(selection).toMatchObject({ winner: 2, reason: "the most attempts agree on it" });
    expect(filterEvents(events, "note")[0].text).toContain("passes with no change");
  });

  test("a reproduction test overwrites each patch's version of its file", async () => {
    const fixScript = [callTool("keep_test", { file: "test.sh", command: "sh test.sh" }), writeAnswer(42), SUBMIT];
    const tamperScript = [callBash("echo true > test.sh"), SUBMIT];
    const { selection } = await runAttempts([tamperScript, tamperScript, fixScript], { config: SEQUENTIAL });
    expect(selection.winner).toBe(3);
  });

  test("rejects a patch with a regression even if it passes the reproduction tests", async () => {
    const regressionScript = [
      ...createKeepTestSteps("grep -qx 42 answer.txt"),
      callBash("echo 42 > answer.txt; rm test.sh"),
      SUBMIT,
    ];
    const options = { testCommand: "test -f test.sh", config: [SEQUENTIAL, { checks: { max_returns: 0 } }] };
    const { selection } = await runAttempts([regressionScript, ...createAnswerScripts(7)], options);
    expect(selection).toMatchObject({ winner: 2, reason: "it breaks the fewest checks" });
  });

  test("isolates each patch from the build output of the others", async () => {
    const files = { ...FILES, ".gitignore": "built\n" };
    const options = { testCommand: "test -f built || { sh test.sh && touch built; }", config: SEQUENTIAL };
    const { selection } = await runAttempts(createAnswerScripts(42, 7, 7), options, undefined, files);
    expect(selection.winner).toBe(1);
  });

  test("ignores test files when counting votes", async () => {
    const createScriptWithTest = (name) => [callBash(`echo 42 > answer.txt; echo x > test_${name}.py`), SUBMIT];
    const { selection } = await runAttempts(
      [...createAnswerScripts(7), createScriptWithTest("a"), createScriptWithTest("b")],
      { config: SEQUENTIAL },
      () => ({
        text: "1",
      }),
    );
    expect(selection).toMatchObject({ winner: 3, reason: "the most attempts agree on it; then a model preferred it" });
  });

  test("sends only tied patches to the judge, and counts its call", async () => {
    const options = { testCommand: "grep -q 42 answer.txt", config: SEQUENTIAL };
    const judge = () => ({ text: "Patch 0 has a stray word, so:\n1" });
    const { selection, prompts, calls } = await runAttempts(createAnswerScripts(777, "42 or so", 42), options, judge);
    expect(selection.winner).toBe(3);
    expect(getPromptText(prompts.at(-1))).toMatch(/number="0">[^<]*\+42 or so[\s\S]*number="1">[^<]*\+42\n/);
    expect(getPromptText(prompts.at(-1))).not.toContain("+777");
    expect(calls).toBe(7);
  });

  test.each([
    ["fails", { status: 401 }],
    ["names no patch", { text: "Number 9." }],
  ])("the smallest patch is kept when the model %s", async (_, judgeReply) => {
    const scripts = [[callBash("seq 5 > answer.txt"), SUBMIT], ...createAnswerScripts(42)];
    const { status, selection } = await runAttempts(scripts, { config: SEQUENTIAL }, () => judgeReply);
    expect([status, selection.winner, selection.reason]).toEqual(["submitted", 2, "it is the smallest"]);
  });

  test("prefers a non-empty patch, then a submitted one", async () => {
    const scripts = [[SUBMIT], [SUBMIT], [writeAnswer(7), { status: 400 }], ...createAnswerScripts(8)];
    const { selection } = await runAttempts(scripts, { config: SEQUENTIAL });
    expect(selection).toMatchObject({
      winner: 4,
      reason: "it has a patch; then it was submitted, not terminated early",
    });
    expect(selection.candidates[2].status).toBe("submitted (exit_error)");
  });

  test("skips a reproduction test that beforeAction rejects", async () => {
    const beforeAction = ({ text }) => (text.startsWith("sh ") ? "Not allowed." : undefined);
    const { events } = await runAttempts(
      [[...createKeepTestSteps("false"), writeAnswer(7), SUBMIT], ...createAnswerScripts(7)],
      { beforeAction },
    );
    expect(filterEvents(events, "tests")).toEqual([]);
    expect(filterEvents(events, "note")[0].text).toContain("Not allowed.");
  });
});
