import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { resume } from "../../src/index.ts";
import { callTool, runScript } from "../support/cli.js";
import { listPatchPaths } from "../support/repositories.js";
import { createAttemptResponder, FILES, getPromptText } from "./helpers.js";

const hasPython = spawnSync("python3", ["--version"]).status === 0;
const callPython = (code, overrides) => callTool("python", { code, ...overrides });
const SUBMIT = callPython("tools.submit()");
const runCodeAct = (steps, options) => runScript(FILES, [...steps, SUBMIT], { config: "codeact", ...options });

describe.skipIf(!hasPython)("codeact", () => {
  test("variables persist, tools are functions, and submit ends the run", async () => {
    const { status, outputs, textPatch, prompts } = await runCodeAct([
      callPython("import subprocess\nold = int(open('answer.txt').read())\nold"),
      callPython(
        "tools.replace('answer.txt', str(old), new_text=str(old + 1))\nsubprocess.call('echo é; sh test.sh', shell=True)",
      ),
      callPython("tools.search_dir('42')"),
    ]);
    expect(outputs).toEqual(["41", "é\n0", expect.stringContaining("answer.txt"), "Submitted."]);
    expect(status).toBe("submitted");
    expect(textPatch).toContain("+42");
    expect(prompts[0].tools.map((tool) => tool.function.name)).toEqual(["python", "exit"]);
    expect(getPromptText(prompts[0])).toContain("tools.replace(path, old_text, new_text, force=None)");
  });

  test("a rejected edit raises ToolError, large text is intact, and tracebacks omit driver frames", async () => {
    const { outputs, steps, patch } = await runCodeAct([
      callPython("try:\n  tools.create('bad.py', 'def (:')\nexcept ToolError:\n  print('refused')"),
      callPython(
        "text = '$HOME --force é\\n' * 20000\ntools.create('big.txt', text)\nopen('big.txt', encoding='utf8').read() == text",
      ),
      callPython("def f():\n  return 1 / 0\nf()"),
      callPython("x = ("),
    ]);
    expect(outputs.slice(0, 2)).toEqual(["refused", "True"]);
    expect(outputs[2]).toMatch(/<cell 3>", line 2, in f\n {4}return 1 \/ 0[\s\S]*ZeroDivisionError/);
    expect(outputs[3]).toContain("SyntaxError");
    expect(outputs.join()).not.toContain("codeact.py");
    expect(steps.slice(0, 4).map(({ status }) => status)).toEqual(["ok", "ok", "failed", "failed"]);
    expect(listPatchPaths(patch)).toEqual(["big.txt"]);
  });

  test("variables survive a timeout, sys.exit, input(), large output and a background process", async () => {
    const { outputs, steps } = await runCodeAct([
      callPython("import subprocess, sys\nkept = 'still here'"),
      callPython("print('begun')\nwhile True: pass", { timeout: 1 }),
      callPython("sys.exit(3)"),
      callPython("input()"),
      callPython("print('x' * 1000000)"),
      callPython("child = subprocess.Popen(['sleep', '600'])"),
      callPython("kept"),
    ]);
    expect([steps[1].status, outputs[1]]).toEqual(["timeout", expect.stringMatching(/^begun[\s\S]*stopped after 1 s/)]);
    expect(outputs[3]).toContain("EOFError");
    expect(outputs[4].length).toBeLessThan(17_000);
    expect(outputs[6]).toBe("still here");
  });

  test.each([
    ["dies", callPython("import os\nos._exit(1)")],
    [
      "ignores an interrupt",
      callPython("import signal\nsignal.signal(2, signal.SIG_IGN)\nwhile True: pass", { timeout: 1 }),
    ],
  ])("restarts an interpreter that %s, and notifies the model", async (_, step) => {
    const { outputs } = await runCodeAct([
      callPython("x = 1"),
      step,
      callPython("'x' in globals(), 'tools' in globals()"),
    ]);
    expect(outputs[1]).toContain("earlier variables and imports are gone");
    expect(outputs[2]).toBe("(False, True)");
  });

  test("resume restores files and reports the interpreter restart", async () => {
    const steps = [callPython("_ = open('answer.txt', 'w').write('42')"), callPython("open('answer.txt').read()")];
    const { files } = await runCodeAct(steps, { maxSteps: 1 });
    const outputs = [];
    const onEvent = ({ output }) => output && outputs.push(output);
    await resume(files.directory, { maxSteps: 5, env: {}, onEvent });
    expect(outputs).toEqual([expect.stringMatching(/^42\n.*variables and imports are gone/), "Submitted."]);
  });

  test("attempts can call keep_test from Python", async () => {
    const replaceAnswer = (text) => callPython(`tools.replace('answer.txt', '41', '${text}')`);
    const scripts = [
      [callPython("tools.keep_test('test.sh', 'sh test.sh')"), replaceAnswer(7), SUBMIT],
      [replaceAnswer(42), SUBMIT],
    ];
    const { events, textPatch } = await runScript(FILES, createAttemptResponder(scripts), {
      config: "codeact",
      attempts: 2,
    });
    expect(events.at(-2).reason).toBe("it passes the most reproduction tests");
    expect(textPatch).toContain("+42");
  });
});

test("codeact reports missing Python before any model call", async () => {
  const config = ["codeact", { agent: { tools: { env_variables: { PATH: "/nowhere" } } } }];
  const { status, reason, calls } = await runCodeAct([], { config });
  expect([status, reason, calls]).toEqual(["exit_error", expect.stringContaining("needs Python 3.5"), 0]);
});
