import type { ObservationEvent, Termination } from "../events/events.ts";
import type { Reply } from "../model/types.ts";
import { executeAction } from "./execute-action.ts";
import { logObservation } from "./observe.ts";
import { buildAction, type ParsedAction } from "./parsers/action.ts";
import { PARSERS } from "./parsers/index.ts";
import type { Session } from "./session.ts";

export interface StepResult {
  observations: ObservationEvent[];
  /** Set if a tool ended the run, or the step reached a limit. */
  termination?: Termination;
}

/** A function call that the model wrote as text. */
const CALL_AS_TEXT = /<(function|tool_call|invoke)\b|"(arguments|parameters)"\s*:|```\s*$/;
const SKIPPED = { output: "Skipped, because an earlier edit in this reply failed.", status: "refused" } as const;

/** Logs `reply`, and executes its actions in order. A tool's ending is ignored unless `canEnd()`. */
export async function executeReply(
  reply: Reply & { ms?: number },
  session: Session,
  canEnd: () => boolean,
): Promise<StepResult> {
  const { log, settings, tools, context } = session;
  const { thought, actions: parsedActions } = PARSERS[settings.tools.parse_function.type](reply, tools.all);
  const actions = isFinalAnswer(reply, thought, session)
    ? [buildAction("submit", { summary: thought }, tools.all)]
    : parsedActions;
  log.append({ type: "reply", ms: 0, ...reply, thought });

  const isEdit = (action: ParsedAction) =>
    "tool" in action
      ? action.tool.isEditor
      : tools.all.some(({ name, isEditor }) => isEditor && name === action.toolName);
  const observations: ObservationEvent[] = [];
  let hasFailedEdit = false;
  context.hasUnseenErrors = false;
  for (const [index, action] of actions.entries()) {
    const { observation, ending } = hasFailedEdit
      ? { observation: await logObservation(action, SKIPPED, 0, session), ending: undefined }
      : await executeAction(action, session, actions.slice(index + 1).some(isEdit));
    observations.push(observation);
    if (ending && canEnd())
      return { observations, termination: { ending, ...(ending === "submitted" && getSubmission(session)) } };
    if (observation.status !== "ok" && isEdit(action)) hasFailedEdit = true;
    if (observation.status === "invalid" || observation.status === "refused") context.hasUnseenErrors = true;
  }
  return { observations };
}

/** Whether `reply` is plain text after work, with which models end a task in other agents. */
function isFinalAnswer({ parts, finish }: Reply, text: string, { settings, tools, log }: Session): boolean {
  const { commands, parse_function } = settings.tools;
  if (commands !== "compact" || parse_function.type !== "function_calling" || !tools.has("submit")) return false;
  const isPlainText =
    finish === "stop" && text !== "" && !CALL_AS_TEXT.test(text) && !parts.some(({ type }) => type === "tool-call");
  return isPlainText && log.events.some((event) => event.type === "observation" && event.status !== "invalid");
}

/** A shell command may change files after its `submit`, and the evidence is then about another patch. */
function getSubmission({ context: { submission, workspace } }: Session) {
  const isCurrent = submission?.patch.equals(workspace.snapshots.patch);
  return submission && { summary: submission.summary, evidence: isCurrent ? submission.evidence : undefined };
}
