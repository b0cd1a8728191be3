import { BASH_TOOL } from "../tools/builtin/bash.ts";
import { type Action, buildAction, type ParsedAction } from "./parsers/action.ts";
import type { Session } from "./session.ts";
import type { AgentSettings } from "./settings.ts";
import { render } from "./template.ts";

/** `output` is sent to the model instead of the action's output. */
type ActionRejection = { output: string; status: "invalid" | "refused" };

/** Returns `action` if it is well formed and passes the blocklist, the bash syntax check and `session.checks`. */
export async function validateAction(action: ParsedAction, session: Session): Promise<Action | ActionRejection> {
  const { tools, templates } = session.settings;
  const reject = async (template: string | null | undefined, message: string, extra = {}) => {
    const variables = { ...session.variables, action: action.text, exception_message: message, ...extra };
    return { output: (await render(template, variables)) || message, status: "invalid" as const };
  };
  if ("problem" in action) return reject(tools.format_error_template, action.problem, { error_code: action.code });

  if (action.tool.name === BASH_TOOL) {
    const command = String(action.args.command);
    const blockReason = findBlockReason(command, tools.filter);
    if (blockReason) return reject(tools.filter.blocklist_error_template, blockReason);
    const stderr = await session.context.shell.checkSyntax(command);
    if (stderr !== undefined) {
      const message = `Nothing ran, because bash cannot parse the command:\n${stderr}`;
      return reject(templates.shell_check_error_template, message, { bash_stdout: "", bash_stderr: stderr });
    }
  }

  const command = action.tool.commandParameter && action.args[action.tool.commandParameter];
  const commandResult = command
    ? await validateAction(buildAction(BASH_TOOL, { command }, session.tools.all), session)
    : action;
  if (!("tool" in commandResult)) return commandResult;

  const { workspace } = session.context;
  for (const check of session.checks) {
    const reason = await check({ tool: action.tool.name, args: action.args, text: action.text }, workspace);
    if (reason) return { output: reason, status: "refused" };
  }
  return action;
}

/** Entries match whole words at the start of the command, so that `vi` does not block `view`. */
function findBlockReason(command: string, filter: AgentSettings["tools"]["filter"]): string | undefined {
  const normalized = command.trim().replace(/\s+/g, " ");
  const isPrefix = (entry: string) => `${normalized} `.startsWith(`${entry} `);
  const isViolated = ([name, pattern]: [string, string]) => isPrefix(name) && !new RegExp(pattern).test(command);
  const blocked = filter.blocklist.find(isPrefix);
  if (blocked) return `${blocked} is not available here.`;
  if (filter.blocklist_standalone.includes(normalized))
    return `${normalized} can be run here, but not without arguments.`;
  const violated = Object.entries(filter.block_unless_regex).find(isViolated);
  return violated && `${violated[0]} can be run here, but only in a command that matches ${violated[1]}.`;
}
