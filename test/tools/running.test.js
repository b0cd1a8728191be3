import { expect, test } from "vitest";
import { buildConfig } from "../../src/index.ts";
import { toFunctionSchema } from "../../src/tools/arguments.ts";
import { createBuiltInTools } from "../../src/tools/catalogue.ts";
import { callBash, callTool, runWindowed, SUBMIT } from "../support/cli.js";
import { listPatchPaths } from "../support/repositories.js";

const getLastMessage = (body) => body.messages.at(-1).content;

test("the exit code is shown, and a timeout is clamped and keeps the output", async () => {
  const config = { agent: { tools: { execution_timeout: 0.5, max_execution_timeout: 1 } } };
  const script = [
    callBash("echo no; exit 3"),
    callBash("echo hint; sleep 99", { timeout: -1 }),
    callBash("sleep 99", { timeout: 1e9 }),
    SUBMIT,
  ];
  const { outputs } = await runWindowed({}, script, { config });
  expect(outputs[0]).toBe("no\n(exit code 3)");
  expect(outputs[1]).toMatch(/^hint\n.*timed out after 0.5 s/s);
  expect(outputs[2]).toMatch(/timed out after 1 s/);
});

test("truncated output can be opened in full", async () => {
  const openSavedOutput = (body) =>
    callTool("open", { path: /full output is in (\S+)\)/.exec(getLastMessage(body))[1], line_number: 25_000 });
  const { outputs } = await runWindowed({}, (body, index) =>
    [() => callBash("seq 50000"), openSavedOutput, () => SUBMIT][index](body),
  );
  expect(outputs[0]).toMatch(/^1\n2\n.*bytes omitted.*\n50000\n\(exit code 0; /s);
  expect(outputs[1]).toContain("25000| 25000");
});

test("a job runs in the background, and can be polled and stopped", async () => {
  const server = callBash("echo up; until [ -e .git/go ]; do sleep 0.05; done; echo asked; sleep 99", {
    background: true,
  });
  const script = [
    server,
    callBash("touch .git/go"),
    callTool("job", { id: 1, wait: 2 }),
    callTool("job", { id: 1, stop: true }),
    callTool("job", { id: 7 }),
    SUBMIT,
  ];
  const { outputs } = await runWindowed({}, script);
  expect(outputs[0] + outputs[2]).toMatch(/up\n.*asked\n\(job 1 is running\)$/s);
  expect(outputs[3]).toMatch(/job 1 ended/);
  expect(outputs[4]).toMatch(/no job 7/);
});

const getScratchDirectory = (body) => /throwaway scripts in (\S+)\.$/m.exec(body.messages[1].content)[1];

test("the scratch directory is outside the patch, and submit asks once about new files", async () => {
  const createFiles = (body) =>
    callBash(`echo 1 >${getScratchDirectory(body)}/try.py && echo 1 >repro.py && echo 1 >solution.py`);
  const { outputs, patch, status } = await runWindowed(
    {},
    (body, index) => [createFiles(body), SUBMIT, callBash("rm repro.py"), SUBMIT][index],
  );
  expect(outputs[1]).toMatch(/Not submitted yet.*\n {2}repro.py\n {2}solution.py\n/);
  expect([status, listPatchPaths(patch)]).toEqual(["submitted", ["solution.py"]]);
});

test("project notes are added to the prompt, truncated, under the default preset only", async () => {
  const files = { "AGENTS.md": `Use {{tabs}} $&.\n${"x".repeat(50_000)}`, "CLAUDE.md": "Second choice." };
  const task = (await runWindowed(files, [SUBMIT])).prompts[0].messages[1].content;
  expect(task).toMatch(/Use \{\{tabs\}\} \$&\..*open AGENTS.md for the rest/s);
  expect(task.length).toBeLessThan(14_000);
  const paper = await runWindowed(files, [{ text: "```\nsubmit\n```" }], { config: "paper" });
  expect(JSON.stringify(paper.prompts)).not.toContain("tabs");
});

test("a repeated failure adds a notice", async () => {
  const { prompts } = await runWindowed({}, [callBash("false"), callBash("false"), callBash("false"), SUBMIT]);
  expect(prompts.map((body) => /the same result/.test(getLastMessage(body)))).toEqual([
    false,
    false,
    false,
    true,
    false,
  ]);
});

test("a successful command adds a notice only when repeated consecutively", async () => {
  const script = ["true", "true", "ls", "true", "true", "true", "true"].map((command) => callBash(command));
  const { steps } = await runWindowed({}, [...script, callTool("exit")]);
  expect(steps.map(({ shown = "" }) => /the same result (\d)/.exec(shown)?.[1] ?? "-").join("")).toEqual("-----34-");
});

test("find_file in the scratch directory reports the repository root", async () => {
  const findInScratch = (body) => callTool("find_file", { file_name: "a.py", dir: getScratchDirectory(body) });
  const { steps, prompts } = await runWindowed({ "a.py": "" }, (body, index) =>
    index ? callTool("exit") : findInScratch(body),
  );
  const root = steps[0].state.working_dir;
  expect(getLastMessage(prompts[0]).trim().split(" ").at(-1)).toBe(`${root}.`);
  expect(steps[0].output).toContain(`The repository is at ${root}.`);
});

test("a rejected submit has a non-zero exit code in the shell", async () => {
  const { outputs } = await runWindowed({}, [callBash("submit || echo again"), callTool("exit")]);
  expect(outputs[0]).toMatch(/^Not submitted yet.*\nagain\n/);
});

test("submit asks once about an empty patch, and not under paper", async () => {
  const { outputs, status } = await runWindowed({}, [SUBMIT]);
  expect([status, ...outputs]).toEqual(["submitted", expect.stringMatching(/no file has changed/), "Submitted."]);
  const paper = await runWindowed({}, [{ text: "```\nsubmit\n```" }], { config: "paper" });
  expect(paper.outputs).toEqual(["Submitted."]);
});

test("the default tools are described in about 1,200 tokens at most", async () => {
  const { agent } = await buildConfig({});
  expect(JSON.stringify(createBuiltInTools(agent.tools).map(toFunctionSchema)).length / 4).toBeLessThan(1200);
});
