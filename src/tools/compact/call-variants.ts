import { quoteShell } from "../../sandbox/quote.ts";
import { isMap } from "../../util/merge.ts";

// Models are trained on other agents' tools. This translates those calls to ours.

type Arguments = Record<string, unknown>;

export interface Call {
  name: string;
  args: Arguments;
}

const TOOL_NAMES: Record<string, string> = invert({
  bash: "shell shell_command run_shell_command execute_bash exec_command run_command",
  read: "read_file view view_file",
  replace: "str_replace multi_edit edit_file",
  create: "write write_file create_file",
  apply_patch: "applypatch",
  text_editor: "str_replace_based_edit_tool str_replace_editor",
  submit: "finish",
});

const ARGUMENT_NAMES: Record<string, string> = invert({
  path: "file_path filepath filename file absolute_path",
  paths: "files file_paths",
  old_text: "old_string old_str",
  new_text: "new_string new_str insert_text",
  replace_all: "allow_multiple",
  content: "file_text contents",
  command: "cmd",
  background: "run_in_background is_background",
  workdir: "cwd directory dir_path",
  input: "patch",
  summary: "message",
});
/** These only explain the call to a user. */
const IGNORED_ARGUMENTS = ["description", "instruction", "explanation", "justification"];
/** No one asks for an hour in seconds, and Claude Code's unit is the millisecond. */
const MIN_MILLISECOND_TIMEOUT = 3601;

function invert(aliases: Record<string, string>): Record<string, string> {
  const entries = Object.entries(aliases).flatMap(([name, list]) => list.split(" ").map((alias) => [alias, name]));
  return Object.assign(Object.create(null), Object.fromEntries(entries));
}

const toSnakeCase = (name: string) => name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();

/** Returns the equivalent call of a compact tool, or undefined if `call` names none. */
export function translateCall(call: Call): Call | undefined {
  const givenName = toSnakeCase(call.name.replace(/^functions\./, ""));
  const args = renameArguments(call.args);
  const isTextEdit = givenName === "edit" && ("old_text" in args || "edits" in args);
  const name = isTextEdit ? "replace" : (TOOL_NAMES[givenName] ?? givenName);
  switch (name) {
    case "bash":
      return { name, args: translateShellArguments(args) };
    case "read":
      return { name, args: translateReadArguments(args) };
    case "replace":
      return {
        name,
        args: Array.isArray(args.edits)
          ? { ...args, edits: args.edits.map((edit) => (isMap(edit) ? renameArguments(edit) : edit)) }
          : args,
      };
    case "create":
      return { name, args: givenName.startsWith("write") ? { overwrite: true, ...args } : args };
    case "text_editor":
      return translateTextEditorCall(args);
    case "apply_patch":
    case "submit":
      return { name, args };
    default:
      return undefined;
  }
}

/** A name is kept if its translation is given too, so that an ambiguous call is rejected. */
function renameArguments(args: Arguments): Arguments {
  const renamed: Arguments = {};
  for (const [key, value] of Object.entries(args)) {
    const name = ARGUMENT_NAMES[toSnakeCase(key)] ?? toSnakeCase(key);
    const isTaken = name !== key && (name in args || name in renamed);
    if (value !== null && !IGNORED_ARGUMENTS.includes(name)) renamed[isTaken ? key : name] = value;
  }
  return renamed;
}

function translateShellArguments({ command, timeout, timeout_ms, workdir, restart, ...rest }: Arguments): Arguments {
  if (restart) return { command: "true" };
  const isScript =
    Array.isArray(command) && command.length === 3 && /sh$/.test(command[0]) && /^-l?c$/.test(command[1]);
  const text = Array.isArray(command)
    ? isScript
      ? command[2]
      : command.map((word) => quoteShell(String(word))).join(" ")
    : command;
  const milliseconds = timeout_ms ?? (Number(timeout) >= MIN_MILLISECOND_TIMEOUT ? timeout : undefined);
  const seconds = milliseconds === undefined ? timeout : Number(milliseconds) / 1000;
  return {
    ...rest,
    ...(text !== undefined && { command: workdir ? `cd ${quoteShell(String(workdir))} || exit\n${text}` : text }),
    ...(seconds !== undefined && { timeout: seconds }),
  };
}

function translateReadArguments({
  path,
  paths,
  offset,
  limit,
  start_line,
  end_line,
  view_range,
  ...rest
}: Arguments): Arguments {
  const [first = start_line ?? offset, last = end_line] = Array.isArray(view_range) ? view_range : [];
  const end =
    limit === undefined ? (Number(last) > 0 ? last : "") : Math.max(1, Number(first ?? 1)) + Number(limit) - 1;
  const range = first === undefined && end === "" ? "" : `:${first ?? 1}-${end}`;
  if (path !== undefined) return { ...rest, paths: [...[paths ?? []].flat(), `${path}${range}`] };
  return { ...rest, ...(paths !== undefined && { paths }) };
}

function translateTextEditorCall({ command, insert_line: line, ...args }: Arguments): Call | undefined {
  switch (command) {
    case "view":
      return { name: "read", args: translateReadArguments(args) };
    case "str_replace":
      return { name: "replace", args: { new_text: "", ...args } };
    case "create":
      return { name: "create", args: { overwrite: true, ...args } };
    case "insert":
      return {
        name: "edit",
        args: {
          path: args.path,
          start_line: Number(line) + 1,
          end_line: line,
          replacement_text: args.new_text || "\n",
        },
      };
    case "undo_edit":
      return { name: "undo", args: {} };
    default:
      return undefined;
  }
}
