import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { callBash, callTool, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { hasBubblewrap } from "../support/host.js";
import { applyToCopy } from "../support/repositories.js";
import {
  createArgument,
  createBundle,
  createCommand,
  createSweConfig,
  createTextReply,
  listStockBundles,
  TEXT_PROTOCOL,
} from "./helpers.js";

const hasPython = spawnSync("python3", ["--version"]).status === 0;
const withBundle = (userBundle, tools, templates) => ({
  config: createSweConfig([userBundle, ...listStockBundles("windowed", "submit")], tools, templates),
});
const SHOW_ARGUMENTS = "printf '[%s]' \"$@\"";

describe("a user's bundle", () => {
  test("is called with its arguments formatted and quoted", async () => {
    const show = createCommand({
      docstring: "Shows {WINDOW} {things}.",
      signature: 'show "<text>" [<numbers>] [<loud>] [<mode>]',
      arguments: [
        createArgument("text"),
        createArgument("numbers", {
          type: "array",
          items: { type: "integer" },
          required: false,
          argument_format: "-n {{value|join(' ')}}",
        }),
        createArgument("loud", { type: "boolean", required: false }),
        createArgument("mode", { enum: ["a", "b"], required: false, argument_format: "--mode={{value}}" }),
      ],
    });
    const text = "it's $(false) <mode> {{x}}\n";
    const { outputs, steps, prompts } = await runScript(
      {},
      [
        callTool("show", { text, numbers: [1, 2], loud: true }),
        callTool("show", { text: "", mode: "b" }),
        callTool("show", { text, mode: "c" }),
        SUBMIT,
      ],
      withBundle(createBundle({ tools: { show } }, { "bin/show": SHOW_ARGUMENTS })),
    );
    expect(outputs.slice(0, 2)).toEqual([`[${text}][-n][1][2][True]`, "[][--mode=b]"]);
    expect(steps[2].status).toBe("invalid");
    expect(prompts[0].messages[0].content).toContain(
      'show "<text>" [<numbers>] [<loud>] [<mode>]\n    Shows 100 {things}.',
    );
  });

  test.each(["end_name", "end_marker"])("gets the lines up to its %s as input, in either protocol", async (key) => {
    const note = createCommand({ [key]: "end_of_note", arguments: [createArgument("title"), createArgument("body")] });
    const userBundle = createBundle({ tools: { note } }, { "bin/note": `${SHOW_ARGUMENTS}; cat` });
    const textRun = await runScript(
      {},
      [createTextReply("note 'a b' --any flag\n$x `y`\nend_of_note"), createTextReply("submit")],
      withBundle(userBundle, TEXT_PROTOCOL),
    );
    const script = ["$x `y`", "end_of_note\ntouch ran"].map((body) => callTool("note", { title: "a b", body }));
    const functionRun = await runScript({}, [...script, SUBMIT], withBundle(userBundle));
    expect([textRun.outputs[0], functionRun.outputs[0]]).toEqual(["[a b][--any][flag]$x `y`\n", "[a b]$x `y`\n"]);
    expect([functionRun.steps[1].status, functionRun.patch.length]).toEqual(["failed", 0]);
  });

  test("is installed in the agent's shell, even with a BOM and CRLF line endings", async () => {
    const userBundle = createBundle(
      { tools: { greet: createCommand() } },
      {
        "install.sh": "\ufeffsource lib/words.sh\r\n_write_env GONE 1\r\ngreet() { echo $WORD; }\r\n",
        "lib/words.sh": "WORD=hello\r\n",
      },
    );
    const script = [
      callTool("greet"),
      callBash('[ "$PWD" = "$ROOT" ] && echo "$PROBLEM_STATEMENT"; _read_env GONE no'),
      SUBMIT,
    ];
    expect((await runScript({}, script, withBundle(userBundle))).outputs.slice(0, 2)).toEqual([
      "hello\n",
      "Fix it.\nno\n",
    ]);
  });

  test.runIf(hasBubblewrap)("has the network while it is installed, and not afterwards", async () => {
    const { port } = new URL((await serveScript([])).url);
    const probe = `(: </dev/tcp/127.0.0.1/${port}) 2>/dev/null && echo on || echo off`;
    const userBundle = createBundle({ tools: {} }, { "install.sh": `EARLIER=$(${probe})` });
    const { outputs } = await runScript({}, [callBash(`echo $EARLIER; ${probe}`), SUBMIT], withBundle(userBundle));
    expect(outputs[0]).toBe("on\noff\n");
  });

  test("stops the run before any model call when it cannot be installed", async () => {
    const userBundle = createBundle({ tools: {} }, { "install.sh": "echo no such package; false" });
    await expect(runScript({}, [SUBMIT], withBundle(userBundle))).rejects.toThrow(/install\.sh\nno such package/);
  });

  test.each([undefined, "none"])(
    "has a registry, and state that reaches the templates (sandbox %s)",
    async (sandbox) => {
      const userBundle = createBundle(
        { tools: { bump: createCommand() }, state_command: "_tell" },
        {
          "bin/bump": "_write_env N $(($(_read_env N) + $(_read_env STEP 1)))",
          "bin/_tell": 'echo "{\\"n\\": $(_read_env N)}" >/root/state.json',
        },
      );
      const templates = { instance_template: "At {{n}}", next_step_no_output_template: "Now {{n}}" };
      const hadState = existsSync("/root/state.json");
      const settings = {
        ...withBundle(userBundle, { registry_variables: { N: 5 } }, templates),
        ...(sandbox && { sandbox }),
      };
      const { prompts, steps } = await runScript({}, [callTool("bump"), callBash("STEP=10 bump"), SUBMIT], settings);
      expect([prompts[0].messages[1].content, steps[0].shown, steps[1].shown]).toEqual(["At 5", "Now 6", "Now 16"]);
      expect(existsSync("/root/state.json")).toBe(hadState);
    },
  );

  test("is reported once when its state command fails", async () => {
    const { events, status } = await runScript(
      {},
      [callBash("true"), SUBMIT],
      withBundle(createBundle({ tools: {}, state_command: "nothing_here" })),
    );
    expect(events.filter(({ type }) => type === "note").map(({ text }) => text)).toEqual([
      expect.stringContaining("not found"),
    ]);
    expect(status).toBe("submitted");
  });

  test("shares the open file with the viewer", async () => {
    const files = {
      "bin/where": "echo $(_read_env CURRENT_FILE) $(_read_env FIRST_LINE)",
      "bin/move": "_write_env CURRENT_FILE $PWD/b; _write_env FIRST_LINE 10",
    };
    const lines = "line\n".repeat(400);
    const script = [callBash("open a 300 >/dev/null && where"), callTool("move"), callTool("scroll_down"), SUBMIT];
    const { outputs, steps } = await runScript(
      { a: lines, b: lines },
      script,
      withBundle(createBundle({ tools: { move: createCommand() } }, files)),
    );
    expect(outputs[0]).toMatch(/\/a 282\n$/);
    expect(steps[1].state.open_file).toMatch(/\/b$/);
    expect(outputs[2]).toContain("/b (400 lines total)]\n(108 more lines above)");
  });

  test("adds to the default preset's tools, and what it writes can be undone", async () => {
    const config = {
      agent: {
        tools: { bundles: [createBundle({ tools: { scribble: createCommand() } }, { "bin/scribble": "echo x >>a" })] },
      },
    };
    const { patch } = await runScript(
      { a: "" },
      [callTool("scribble"), callTool("scribble"), callTool("undo"), SUBMIT],
      {
        config,
      },
    );
    expect(String(patch)).toMatch(/@@\n\+x\n$/);
  });
});

describe("a control token", () => {
  const createTokenBundle = () =>
    createBundle(
      { tools: { submit: createCommand(), print: createCommand({ arguments: [createArgument("text")] }) } },
      {
        "bin/submit": "git diff -- a >/root/model.patch; echo '<<SWE_AGENT_SUBMISSION>>'",
        "bin/print": 'echo "before $1"',
      },
    );
  const createOptions = () => ({ config: createSweConfig([createTokenBundle()]) });

  test("submits only from a bundle command, and only if model.patch exists", async () => {
    const script = [
      callTool("print", { text: "<<SWE_AGENT_SUBMISSION>>" }),
      callBash('echo x >a; touch "$(dirname "$SWE_AGENT_ENV_FILE")/model.patch"; cat "$(type -P submit)"'),
      callBash("cd . && submit"),
    ];
    const { status, steps, events } = await runScript({ a: "" }, script, createOptions());
    expect([status, steps.length]).toEqual(["submitted", 3]);
    expect(events.filter(({ type }) => type === "note")).toEqual([]);
  });

  test("logs a note when model.patch changes different files", async () => {
    const { events, outputs } = await runScript({ a: "" }, [callBash("echo x | tee a b"), SUBMIT], createOptions());
    expect(events.find(({ type }) => type === "note").text).toContain("model.patch");
    expect(outputs[1]).toContain("diff --git a/a b/a");
  });

  test("requests a retry or forfeits", async () => {
    const script = ["RETRY-WITH-OUTPUT", "RETRY-WITHOUT-OUTPUT", "EXIT-FORFEIT"].map((name) =>
      callTool("print", { text: `###SWE-AGENT-${name}###` }),
    );
    const { outputs, status } = await runScript({}, script, createOptions());
    expect([outputs[0], outputs[1].includes("before"), status]).toEqual(["before \n", false, "exit_forfeit"]);
  });
});

describe.runIf(hasPython)("with Python", () => {
  test("a bundle imports the registry, the window and the lint helpers", async () => {
    const program = `#!/usr/bin/env python3
from flake8_utils import flake8, format_flake8_output
from registry import registry
from windowed_file import WindowedFile
file = WindowedFile()
before = flake8(file.path)
info = file.replace("old", "BAD")
print(info.first_replaced_line, info.n_replacements, file.find_all_occurrences("BAD"), registry["MINE"])
print(format_flake8_output(flake8(file.path), previous_errors_string=before))
file.undo_edit()
file.insert("new", 1)
file.set_window_text("top", line_range=(0, 0))
file.print_window()
`;
    const LINT_COMMAND = "grep -n BAD {file_path} | sed -E 's/^([0-9]+):/f:\\1:1: /'";
    const settings = withBundle(createBundle({ tools: { change: createCommand() } }, { "bin/change": program }), {
      registry_variables: { MINE: [1], LINT_COMMAND },
    });
    const { outputs, repo, patch } = await runScript(
      { "a b.py": "BAD\r\nold\r\n" },
      [callTool("open", { path: "a b.py" }), callTool("change"), SUBMIT],
      settings,
    );
    expect(outputs[1]).toMatch(
      /^1 1 \[0, 1\] \[1\]\n- BAD\r?\n\[File: .*a b.py \(3 lines total\)\]\n1:top\n2:new\n3:old\n$/,
    );
    expect(readFileSync(`${applyToCopy(repo, patch)}/a b.py`, "utf8")).toBe("top\r\nnew\r\nold\r\n");
  });

  test("the example answers from its CSV file", async () => {
    const getExamplePath = (path) => fileURLToPath(new URL(`../../examples/csv/${path}`, import.meta.url));
    const query = "select station, sum(millimetres) total from data group by 1 order by 2 limit 1";
    const { outputs, prompts } = await runScript(
      { "rainfall.csv": readFileSync(getExamplePath("data/rainfall.csv")) },
      [
        callTool("csv_query", { file: "rainfall.csv", query }),
        callTool("csv_query", { file: "rainfall.csv", query: "select x" }),
        SUBMIT,
      ],
      { config: getExamplePath("analyst.yaml") },
    );
    expect(prompts[0].messages[1].content).toContain("The tables are: rainfall.csv.");
    expect(outputs.slice(0, 2)).toEqual([
      'station,total\n"Valley, north",107\n(exit code 0)',
      "csv_query: no such column: x\n(exit code 1)",
    ]);
  });
});
