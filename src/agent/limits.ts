import type { ActionStatus, RunEvent, Termination } from "../events/events.ts";
import { filterEvents } from "../events/log.ts";
import { formatCount } from "../util/format.ts";
import type { AgentSettings } from "./settings.ts";

/** Returns a `Termination` if `events` reach the step, consecutive-error or total execution time limit. */
export function checkLimits(events: readonly RunEvent[], settings: AgentSettings): Termination | undefined {
  const { model, tools, max_requeries } = settings;
  const replies = filterEvents(events, "reply");
  if (model.per_instance_call_limit > 0 && replies.length >= model.per_instance_call_limit) {
    const reason = `The limit of ${formatCount(model.per_instance_call_limit, "step")} was reached.`;
    return { ending: "exit_cost", limit: "steps", reason };
  }
  if (countConsecutiveSteps(events, "invalid") >= max_requeries) {
    let reason = `${max_requeries} consecutive replies had no valid action (agent.max_requeries: ${max_requeries}).`;
    const hasToolCall = replies.some(({ parts }) => parts.some(({ type }) => type === "tool-call"));
    if (tools.parse_function.type === "function_calling" && !hasToolCall)
      reason += " If this model cannot call functions, try the text protocol: --config paper.";
    return { ending: "exit_format", reason };
  }
  const { max_consecutive_execution_timeouts: maxTimeouts, total_execution_timeout: maxSeconds } = tools;
  if (countConsecutiveSteps(events, "timeout") >= maxTimeouts) {
    const reason = `${formatCount(maxTimeouts, "consecutive step")} timed out (agent.tools.max_consecutive_execution_timeouts: ${maxTimeouts}).`;
    return { ending: "exit_command_timeout", reason };
  }
  const totalSeconds = filterEvents(events, "observation").reduce((sum, { ms }) => sum + ms, 0) / 1000;
  if (totalSeconds <= maxSeconds) return undefined;
  const reason = `Total command time exceeded ${maxSeconds} s (agent.tools.total_execution_timeout).`;
  return { ending: "exit_total_execution_time", reason };
}

/** Counts the trailing replies whose observations all have `status`. A message, as on resume, resets the count. */
function countConsecutiveSteps(events: readonly RunEvent[], status: ActionStatus): number {
  const resetsCount = (event: RunEvent) =>
    event.type === "message" || (event.type === "observation" && event.status !== status);
  return filterEvents(events.slice(events.findLastIndex(resetsCount) + 1), "reply").length;
}
