import { describe, expect, test } from "vitest";
import { PARSERS } from "../../src/agent/parsers/index.ts";
import { createOfflineReply } from "../../src/model/offline.ts";
import { createBuiltInTools } from "../../src/tools/catalogue.ts";
import { toolSettingsSchema } from "../../src/tools/settings.ts";

const tools = createBuiltInTools(toolSettingsSchema.parse({ commands: ["open", "edit", "submit"] }));

function parseReply(type, text) {
  const { thought, actions } = PARSERS[type](createOfflineReply([{ type: "text", text }]), tools);
  return [thought, ...actions.map((action) => action.code ?? [action.tool.name, action.args])];
}

const ls = ["bash", { command: "ls" }];
const open = ["open", { path: "a b.py", line_number: 3 }];

describe("action parsers", () => {
  test.each([
    [
      "xml_thought_action",
      "Not <command>pwd</command> but <command>\nls\n</command>.",
      ["Not <command>pwd</command> but .", ls],
    ],
    ["xml_thought_action", "<command>ls", ["<command>ls", "missing"]],
    ["edit_format", "So.\n```\nls\n```", ["So.", ls]],
    ["single_bash_code_block", "```py\nx\n```\n```bash\nls\n```", ["```py\nx\n```", ls]],
    ["single_bash_code_block", "```bash\na\n```\n```bash\nb\n```", ["```bash\na\n```\n```bash\nb\n```", "missing"]],
    ["all_bash_code_blocks", "A\n```bash\na\n```\nB\n```bash\nb\n```", ["A\nB", ["bash", { command: "a\nb" }]]],
    ["action", "open 'a b.py' 3", ["", open]],
    ["action", "ls", ["", "missing"]],
    ["identity", "ls", ["", ls]],
    [
      "json",
      '{"thought": "T", "command": {"name": "open", "arguments": {"path": "a b.py", "line_number": 3}}}',
      ["T", open],
    ],
    [
      "json",
      '{"thought": "T", "command": {"name": "ls", "arguments": {"a": "-l"}}}',
      ["T", ["bash", { command: "ls -l" }]],
    ],
    ["json", '{"thought": "T", "command": {"name": "open"}}', ["T", "missing_arg"]],
    ["json", '{"thought": "T", "command": {"name": ""}}', ["T", "invalid_command"]],
    ["json", "[1]", ["[1]", "missing"]],
    [
      "xml_function_calling",
      "T\n<function=open>\n<parameter=path>a b.py</parameter>\n<parameter=line_number>3</parameter>\n</function>",
      ["T", open],
    ],
    [
      "xml_function_calling",
      "<function=execute_bash>\n<parameter=command>\n\n  ls <x\n\n</parameter>\n</function><function=finish>\n</function>",
      ["<function=finish>\n</function>", ["bash", { command: "\n  ls <x\n" }]],
    ],
    ["xml_function_calling", "<function=finish>\n</function>", ["", ["submit", {}]]],
    ["xml_function_calling", "<function=submit>\n<parameter=x>1</parameter></function>", ["", "unexpected_arg"]],
    ["xml_function_calling", "<function=submit>", ["<function=submit>", "missing"]],
  ])("%s parses %j", (type, text, expected) => {
    expect(parseReply(type, text)).toEqual(expected);
  });

  test("a command body inside a script becomes a here-document", () => {
    const [, [, { command }]] = parseReply("identity", "cd src && edit 1:1\nrm -rf $x\nedit 2:2\n  end_of_edit\nls");
    expect(command).toBe("cd src && edit 1:1 <<'end_of_edit'\nrm -rf $x\nedit 2:2\nend_of_edit\nls");
  });
});
