import type { ObservationEvent } from "../events/events.ts";
import { filterEvents } from "../events/log.ts";
import type { ParsedAction } from "./parsers/action.ts";
import { readState, type Session } from "./session.ts";
import { render } from "./template.ts";

/** Repeats that trigger a warning: consecutive for `ok`, otherwise within the last `REPEAT_WINDOW` actions. */
const [REPEAT_THRESHOLD, REPEAT_WINDOW] = [3, 8];

type Step = Pick<ObservationEvent, "action" | "output" | "status" | "state">;
type Result = Pick<ObservationEvent, "output" | "images"> & Partial<Pick<Step, "status">>;

/** Logs the result of `action`, with the rendered text that the model will receive. */
export async function logObservation(action: ParsedAction, result: Result, ms: number, session: Session) {
  const { output, images, status = "ok" } = result;
  const step = { action: action.text, status, output, state: await readState(session) };
  const rendered = status === "invalid" ? output : await renderObservation(step, session);
  const shown = [rendered, await renderRepeatWarning(step, session)].filter(Boolean).join("\n");
  session.log.append({
    type: "observation",
    callId: action.callId,
    tool: "problem" in action ? (action.toolName ?? "") : action.tool.name,
    ...step,
    shown: shown === output ? undefined : shown,
    images,
    ms: Math.round(ms),
  });
  return session.log.events.at(-1) as ObservationEvent;
}

async function renderObservation({ action, output, status, state }: Step, session: Session): Promise<string> {
  const { templates, tools } = session.settings;
  const baseVariables = { ...session.variables, ...state };
  const timeoutTemplate = status === "timeout" ? templates.command_cancelled_timeout_template : "";
  const notice = await render(timeoutTemplate, { ...baseVariables, command: action, timeout: tools.execution_timeout });
  const observation = notice ? `${output}\n${notice}` : output;

  const limit = templates.max_observation_length;
  const lengths = { max_observation_length: limit, elided_chars: observation.length - limit };
  const variables = { ...baseVariables, observation, ...lengths };
  const defaultTemplate = templates.next_step_template || "{{observation}}";
  if (observation.trim() === "") return render(templates.next_step_no_output_template || defaultTemplate, variables);
  if (observation.length <= limit) return render(defaultTemplate, variables);
  const truncated = `${observation.slice(0, limit).toWellFormed()}\n[... ${variables.elided_chars} more characters]`;
  const template = templates.next_step_truncated_observation_template;
  return template ? render(template, variables) : render(defaultTemplate, { ...variables, observation: truncated });
}

async function renderRepeatWarning({ action, output, status }: Step, { log, settings }: Session): Promise<string> {
  const observations = filterEvents(log.events, "observation");
  // Durations and memory addresses differ between two runs of the same failure.
  const normalize = (text: string) => text.replace(/\d+\.\d+|0x\w+/g, "");
  // Polling with `job` is expected to repeat.
  const isRepeat = (event: ObservationEvent) =>
    event.tool !== "job" && event.action === action && normalize(event.output) === normalize(output);
  const startIndex = status === "ok" ? observations.findLastIndex((event) => !isRepeat(event)) + 1 : -REPEAT_WINDOW;
  const count = 1 + observations.slice(startIndex).filter(isRepeat).length;
  return count < REPEAT_THRESHOLD ? "" : render(settings.templates.repeated_failure_template, { times: String(count) });
}
