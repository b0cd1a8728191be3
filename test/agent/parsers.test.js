import fc from "fast-check";
import { expect, test } from "vitest";
import { parseTextActions } from "../../src/agent/parsers/action.ts";
import { PARSERS } from "../../src/agent/parsers/index.ts";
import { buildConfig } from "../../src/index.ts";
import { createBuiltInTools } from "../../src/tools/catalogue.ts";
import { formatCall } from "../../src/tools/text-command.ts";

const tools = createBuiltInTools((await buildConfig({ config: "windowed" })).agent.tools);
const summarizeActions = (actions) => actions.map((action) => action.problem ?? [action.tool.name, action.args]);
const parseReply = (text, type = "thought_action") =>
  PARSERS[type]({ parts: [{ type: "text", text }], finish: "stop" }, tools);

test.each([
  ["open a.py 12", [["open", { path: "a.py", line_number: 12 }]]],
  ['open "my file.py" --symbol A.b # look', [["open", { path: "my file.py", symbol: "A.b" }]]],
  [
    `search_dir "a|b $x \\d" 'it'\\''s' --regex`,
    [["search_dir", { search_term: "a|b $x \\d", dir: "it's", regex: true }]],
  ],
  ["search_dir --verbose", [["search_dir", { search_term: "--verbose" }]]],
  [
    "edit 3:4\n  x = '$(y)'\n\nend_of_edit",
    [["edit", { start_line: 3, end_line: 4, replacement_text: "  x = '$(y)'\n\n" }]],
  ],
  ["edit 3:4\nend_of_edit", [["edit", { start_line: 3, end_line: 4, replacement_text: "" }]]],
  [
    "create a.py\nedit 1:1\nx\nend_of_edit\nls",
    [
      ["create", { filename: "a.py" }],
      ["edit", expect.anything()],
      ["bash", { command: "ls" }],
    ],
  ],
  ["search_dir x | head", [["bash", { command: "search_dir x | head" }]]],
  ["open $FILE", [["bash", { command: "open $FILE" }]]],
  ["opener a", [["bash", { command: "opener a" }]]],
  ["edit 3:4\nno marker", [expect.stringMatching(/must end with .*end_of_edit. Usage:\nedit </)]],
  ["edit 3\nx\nend_of_edit", [expect.stringMatching(/^Expected start_line:end_line, and not "3". Usage:\nedit </)]],
  ["goto twelve", [expect.stringMatching(/line_number: .*number/)]],
  ["search_file a b c", [expect.stringMatching(/Put quotes/)]],
])("parses the command %j", (text, expected) => {
  expect(summarizeActions(parseTextActions(text, tools))).toEqual(expected);
});

test("the action is the last outermost fence, and the rest is the thought", () => {
  const { thought, actions } = parseReply(
    "Saw:\r\n```py\r\nx\r\n```\r\nSo:\r\n```bash\r\ncat <<E\r\n```js\r\ny\r\n```\r\nE\r\n```\r\nDone.",
  );
  expect(thought).toBe("Saw:\n```py\nx\n```\nSo:\nDone.");
  expect(summarizeActions(actions)).toEqual([["bash", { command: "cat <<E\n```js\ny\n```\nE" }]]);
});

test.each([
  ["a plan that ends with submit", "```bash\nls\n```\nThen:\n```\nsubmit\n```", expect.stringMatching(/exactly one/)],
  ["code that is only shown", "The fix:\n```python\nimport os\n```", expect.stringMatching(/changes no file/)],
  ["a command that is marked as Python", "```python\npython a.py\n```", expect.stringMatching(/another language/)],
  ["a claim to be done", "It is fixed.", expect.stringMatching(/Use submit/)],
  ["a command among quotations", "```py\nx\n```\n```sh\nls\n```\n```toml\ny\n```", ["bash", { command: "ls" }]],
  ["an edit that is marked as Python", "```python\nedit 1:1\nx\nend_of_edit\n```", ["edit", expect.anything()]],
])("single_command_block parses %s", (_, text, expected) => {
  expect(summarizeActions(parseReply(text, "single_command_block").actions)).toEqual([expected]);
});

test("a call round-trips through formatCall and the text parser", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab '\"\\$`|#\n\té"), minLength: 1 });
  const replace = tools.find(({ name }) => name === "replace");
  const property = fc.property(fc.record({ path: text, old_text: text, new_text: text }), (args) => {
    expect(summarizeActions(parseTextActions(formatCall(replace, args), tools))).toEqual([["replace", args]]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("no reply makes a parser throw or return no actions", () => {
  const fragments = [
    "```",
    "```bash",
    "\n",
    "\r\n",
    " ",
    "edit",
    "open",
    "create",
    "1:2",
    "'",
    '"',
    "\\",
    "end_of_edit",
    "--force",
    "\0",
    "{",
    "}",
    "__proto__",
  ];
  const randomText = fc.array(fc.constantFrom(...fragments), { maxLength: 25 }).map((parts) => parts.join(""));
  const property = fc.property(randomText, fc.constantFrom(...Object.keys(PARSERS)), fc.json(), (text, type, json) => {
    const calls = [text, json].map((args) => ({ type: "tool-call", id: "1", name: "edit", arguments: args }));
    expect(
      PARSERS[type]({ parts: [{ type: "text", text }, ...calls], finish: "stop" }, tools).actions.length,
    ).toBeGreaterThan(0);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  `open ${"a".repeat(3e6)}`,
  `open "${"a".repeat(3e6)}`,
  `replace a "${"\\\\".repeat(1e6)}" b`,
  "\n".repeat(1e6),
])("parses a reply of several megabytes", (text) => {
  expect(parseReply(text, "action_only").actions).toHaveLength(1);
});

test.each([
  ["function_calling", /as a function call/],
  ["thought_action", /three backticks/],
  ["xml_function_calling", /<function=NAME>/],
])("under %s, prose truncated by the output limit gets a format hint", (type, formatHint) => {
  const { actions } = PARSERS[type]({ parts: [{ type: "text", text: "The bug is" }], finish: "length" }, tools);
  expect(actions).toMatchObject([{ code: "cut_off", problem: expect.stringMatching(formatHint) }]);
});
