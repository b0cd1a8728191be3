import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { callBash, callTool, runScript, SUBMIT } from "../support/cli.js";
import { applyToCopy, createTemporaryDirectory, writeFiles } from "../support/repositories.js";
import { createSweConfig, createTextReply, listStockBundles, TEXT_PROTOCOL } from "./helpers.js";

const LINES = Array.from({ length: 500 }, (_, index) => `v${index + 1} = 0\n`).join("");
const readPatchedFile = ({ repo, patch }, path) => readFileSync(`${applyToCopy(repo, patch)}/${path}`, "utf8");
const getToolNames = ({ prompts }) => prompts[0].tools.map((tool) => tool.function.name);

describe("the windowed bundles", () => {
  const createWindowedOptions = (editor, tools) => ({
    config: createSweConfig(listStockBundles("registry", "windowed", "search", editor, "submit"), tools),
  });

  test("show SWE-agent's window, of the size that env_variables gives", async () => {
    const settings = createWindowedOptions("windowed_edit_linting", {
      ...TEXT_PROTOCOL,
      env_variables: { WINDOW: 6, OVERLAP: 2 },
    });
    const script = ["open a.py 300", "scroll_down", "cd . && edit 1:1\nv1 = '$HOME'\nend_of_edit", "submit"];
    const result = await runScript({ "a.py": LINES }, script.map(createTextReply), settings);
    const rows = [299, 300, 301, 302, 303, 304].map((line) => `${line}:v${line} = 0`);
    expect(result.outputs[0].split("\n").slice(1)).toEqual([
      "(298 more lines above)",
      ...rows,
      "(196 more lines below)",
    ]);
    expect(result.outputs[1]).toContain("(302 more lines above)\n303:");
    expect(result.steps[0].shown).toBe(`Observation: ${result.outputs[0]}`);
    expect(readPatchedFile(result, "a.py")).toMatch(/^v1 = '\$HOME'\nv2/);
  });

  test("replace in the window, or everywhere", async () => {
    const callEdit = (search, replace, extraArgs) => callTool("edit", { search, replace, ...extraArgs });
    const result = await runScript(
      { "a.py": `x = 1\r\n${LINES.replaceAll("\n", "\r\n")}x = 1\r\n` },
      [
        callTool("open", { path: "a.py" }),
        callEdit("x = 1", "x = 2", { "replace-all": "False" }),
        callEdit("v400 = 0", "v400 = 1"),
        callEdit("v2 = 0", "v2 = ("),
        callEdit(" = 0\n", " = 7\n", { "replace-all": true }),
        callTool("insert", { text: "last = 1" }),
        callTool("insert", { text: "first = 1", line: 0 }),
        SUBMIT,
      ],
      createWindowedOptions("windowed_edit_replace"),
    );
    expect(result.outputs[2]).toContain("at line 401");
    expect(result.steps[3].status).toBe("refused");
    const expected = `first = 1\nx = 2\n${LINES.replaceAll("= 0", "= 7")}x = 1\nlast = 1\n`;
    expect(readPatchedFile(result, "a.py")).toBe(expected.replaceAll("\n", "\r\n"));
  });

  test("rewrite the window", async () => {
    const script = [callTool("open", { path: "a.py" }), callTool("edit", { text: "few = 1" }), SUBMIT];
    const result = await runScript({ "a.py": LINES }, script, createWindowedOptions("windowed_edit_rewrite"));
    expect(readPatchedFile(result, "a.py")).toMatch(/^few = 1\nv101 = 0\n/);
  });

  test("offer only their own tools, and keep hidden ones working", async () => {
    const bundles = [{ path: "tools/windowed", hidden_tools: ["open", "create"] }, ...listStockBundles("submit")];
    const result = await runScript({ "a.txt": "one\n" }, [callBash("open a.txt"), SUBMIT], {
      config: createSweConfig(bundles),
    });
    expect(getToolNames(result)).toEqual(["bash", "goto", "scroll_up", "scroll_down", "submit"]);
    expect(result.prompts[0].messages[0].content).not.toContain("open <path>");
    expect(result.outputs[0]).toMatch(/\n1:one\n$/);
  });
});

describe("str_replace_editor", () => {
  const editor = (command, path, extraArgs) => callTool("str_replace_editor", { command, path, ...extraArgs });
  const config = (registry_variables, tools) => ({
    config: createSweConfig(listStockBundles("edit_anthropic", "submit"), { registry_variables, ...tools }),
  });

  test("edits without touching tabs or line endings, and undoes", async () => {
    const result = await runScript(
      { "a.go": "func a() {\r\n\treturn 1\r\n}\r\n" },
      [
        editor("str_replace", "a.go", { old_str: "return 1", new_str: "return 2" }),
        editor("insert", "a.go", { insert_line: 1, new_str: "\t// two" }),
        editor("str_replace", "a.go", { old_str: "func" }),
        editor("create", "new/b.txt", { file_text: "b" }),
        editor("undo_edit", "a.go"),
        editor("create", "a.go", { file_text: "" }),
        editor("insert", "a.go", { new_str: "x" }),
        editor("undo_edit", "other"),
        SUBMIT,
      ],
      config(),
    );
    expect(result.outputs[0]).toContain("     1\tfunc a() {\n     2\t\treturn 2\n     3\t}");
    expect(result.steps.slice(5, 8).map(({ status }) => status)).toEqual(["failed", "failed", "failed"]);
    expect(readPatchedFile(result, "a.go")).toBe("func a() {\r\n\t// two\r\n\treturn 2\r\n}\r\n");
    expect(readPatchedFile(result, "new/b.txt")).toBe("b");
  });

  test("views ranges, directories and long files", async () => {
    const body = "    x = 1\n".repeat(3000);
    const files = {
      "big.py": `def f(\n    a,\n):\n${body}def g():\n    pass\n`,
      "big.txt": body,
      "d/e/f.txt": "",
      ".dot": "",
    };
    const script = ["view big.py --view_range 3004 -1", "view .", "view big.py", "view big.txt"];
    const replies = [...script.map((args) => createTextReply(`str_replace_editor ${args}`)), createTextReply("submit")];
    const { outputs, steps } = await runScript(files, replies, config({ USE_FILEMAP: "true" }, TEXT_PROTOCOL));
    const root = steps[0].state.working_dir;
    expect(outputs[0].split("\n").slice(1)).toEqual(["  3004\tdef g():", "  3005\t    pass"]);
    expect(outputs[1].split("\n").slice(1)).toEqual([`${root}/big.py`, `${root}/big.txt`, `${root}/d/e/`]);
    expect(outputs[2]).toContain("     3\t):\n   ...\t(lines 4-3003 left out)\n  3004\tdef g():");
    expect(outputs[3]).toContain("<response clipped>");
    expect(outputs[3].length).toBeLessThan(16_300);
  });

  test("reports lint errors only with USE_LINTER, and never refuses", async () => {
    const script = [editor("create", "a.py", { file_text: "x = (\n" }), SUBMIT];
    const [quiet, linted] = [
      await runScript({}, script, config()),
      await runScript({}, script, config({ USE_LINTER: "true" })),
    ];
    expect(quiet.outputs[0]).not.toContain("errors");
    expect(linted.outputs[0]).toContain("It adds these errors");
    expect(readPatchedFile(linted, "a.py")).toBe("x = (\n");
  });
});

describe("the other stock bundles", () => {
  const createReviewOptions = (tools) => ({
    config: createSweConfig(listStockBundles("review_on_submit_m"), {
      registry_variables: { SUBMIT_REVIEW_MESSAGES: ["{{problem_statement}} {{other}}\n{{diff}}", "Sure?"] },
      ...tools,
    }),
  });

  test("submit shows each review message first", async () => {
    const result = await runScript({}, [callBash("echo '$& {{diff}}' >a"), SUBMIT], createReviewOptions());
    expect(result.outputs[1]).toMatch(/^Fix it\. \{\{other\}\}\ndiff --git.*\+\$& \{\{diff\}\}\n$/s);
    expect(result.outputs.slice(2)).toEqual(["Sure?", "Submitted."]);
    expect(result.prompts[0].tools.at(-1).function.parameters.properties).toEqual({});
  });

  test.each([
    ["submit -f", "submitted"],
    ["exit", "exit_command"],
  ])("%s ends the run immediately", async (line, ending) => {
    const { status, steps } = await runScript({}, [createTextReply(line)], createReviewOptions(TEXT_PROTOCOL));
    expect([status, steps.length]).toEqual([ending, 1]);
  });

  test("diff_state gives templates the patch, blank output has its template, and forfeit keeps the patch", async () => {
    const config = createSweConfig(
      listStockBundles("diff_state", "forfeit"),
      {},
      { next_step_no_output_template: "Nothing. {{diff}}" },
    );
    const { steps, status } = await runScript({}, [callBash("echo x >a; false"), callTool("exit_forfeit")], { config });
    expect(steps[0].shown).toMatch(/^Nothing\. diff --git.*\+x$/s);
    expect(status).toBe("submitted (exit_forfeit)");
  });

  test("view_image reaches the model as an image", async () => {
    const png = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
    const config = [
      createSweConfig(listStockBundles("image_tools", "submit")),
      { agent: { history_processors: [{ type: "image_parsing" }] } },
    ];
    const script = [
      callTool("view_image", { image_file: "a.png" }),
      callTool("view_image", { image_file: "b.png" }),
      SUBMIT,
    ];
    const { prompts, steps } = await runScript({ "a.png": png, "b.png": "text" }, script, { config });
    expect(prompts[1].messages.at(-1).content.at(-1).image_url.url).toBe(
      `data:image/png;base64,${png.toString("base64")}`,
    );
    expect(steps[1].status).toBe("failed");
  });

  test("adding a bundle to the default preset keeps the preset's tools", async () => {
    const config = { agent: { tools: { bundles: listStockBundles("filemap") } } };
    const result = await runScript({ "a.py": "x = 1\n" }, [callTool("filemap", { file_path: "a.py" }), SUBMIT], {
      config,
    });
    expect(getToolNames(result)).toEqual(expect.arrayContaining(["filemap", "read", "replace", "submit"]));
    expect(result.outputs[0]).toBe("     1\tx = 1");
  });
});

test("a demonstration in the history keeps its function calls, each with one result", async () => {
  const createToolCallMessage = (name) => ({
    role: "assistant",
    content: "So.",
    tool_calls: [{ id: "same", function: { name, arguments: "{}" } }],
  });
  const history = [
    { role: "user", content: "Task" },
    createToolCallMessage("bash"),
    { role: "tool", content: "Out" },
    createToolCallMessage("submit"),
  ];
  const directory = writeFiles(createTemporaryDirectory(), { "demo.traj": JSON.stringify({ history }) });
  const templates = { demonstrations: [`${directory}/demo.traj`], put_demos_in_history: true };
  const { prompts } = await runScript({}, [SUBMIT], {
    config: createSweConfig(listStockBundles("submit"), {}, templates),
  });
  const { messages } = prompts[0];
  expect(messages.map(({ role }) => role)).toEqual([
    "system",
    "user",
    "assistant",
    "tool",
    "assistant",
    "tool",
    "user",
  ]);
  expect(messages[3]).toMatchObject({ content: "Out", tool_call_id: messages[2].tool_calls[0].id });
  expect(messages[5].tool_call_id).not.toBe(messages[3].tool_call_id);
});
