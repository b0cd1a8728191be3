import type { LoggedEvent, ObservationEvent, ReplyEvent, RunEndedEvent, RunEvent, RunStartedEvent } from "./events.ts";
import { filterEvents, getAttemptEvents, getReplyText, getShownText } from "./log.ts";

const MESSAGE_TYPES = {
  system: "system_prompt",
  demonstration: "demonstration",
  task: "observation",
  notice: "observation",
  user: "observation",
};

/** Builds SWE-agent's `.traj` document. Each step's `query` is empty, because it would duplicate `history`. */
export function toTrajectory(events: readonly LoggedEvent[], started: RunStartedEvent, ended: RunEndedEvent): object {
  const header = { environment: started.id, replay_config: JSON.stringify(started.config) };
  const info = { ...buildInfo(ended), tsugi_version: started.version };
  const attemptNumbers = [...new Set(events.flatMap(({ attempt }) => attempt ?? []))].sort((a, b) => a - b);
  if (attemptNumbers.length === 0) return { ...header, ...convertEvents(events), info };

  const attempts = attemptNumbers.map((number) => {
    const attemptEvents = getAttemptEvents(events, number);
    const attemptEnd = filterEvents(attemptEvents, "run_ended").at(-1);
    return { ...convertEvents(attemptEvents), info: attemptEnd ? buildInfo(attemptEnd) : {} };
  });
  const selection = filterEvents(events, "selection").at(-1);
  const bestIndex = Math.max(0, attemptNumbers.indexOf(selection?.winner ?? 0));
  return { ...header, ...attempts[bestIndex], attempts, info: { ...info, best_attempt_idx: bestIndex, selection } };
}

function buildInfo({ status, patch, totals: { cost, usage, calls } }: RunEndedEvent) {
  return {
    exit_status: status,
    submission: patch || null,
    model_stats: { instance_cost: cost, tokens_sent: usage.input, tokens_received: usage.output, api_calls: calls },
  };
}

function convertEvents(events: readonly RunEvent[]) {
  const trajectory: object[] = [];
  const history: Record<string, unknown>[] = [];
  let current: { reply: ReplyEvent; entry: { action: string } } | undefined;

  for (const event of events) {
    if (event.type === "message") {
      const demoFlag = event.kind === "demonstration" && { is_demo: true };
      const { role, text, kind } = event;
      history.push({ role, content: text, agent: "main", message_type: MESSAGE_TYPES[kind], ...demoFlag });
    } else if (event.type === "reply") {
      current = { reply: event, entry: buildActionEntry(event) };
      history.push(current.entry);
    } else if (event.type === "observation" && current) {
      trajectory.push(buildStep(current.reply, event, current.entry.action === ""));
      current.entry.action += (current.entry.action && "\n") + event.action;
      const source = event.callId ? { role: "tool", tool_call_ids: [event.callId] } : { role: "user" };
      history.push({ ...source, content: getShownText(event), agent: "main", message_type: "observation" });
    }
  }
  return { trajectory, history };
}

function buildActionEntry(reply: ReplyEvent) {
  const calls = reply.parts
    .filter((part) => part.type === "tool-call")
    .map(({ id, name, arguments: json }) => ({ id, type: "function", function: { name, arguments: json } }));
  const message = { role: "assistant", content: getReplyText(reply), thought: reply.thought };
  const entry = { ...message, action: "", agent: "main", message_type: "action" };
  return calls.length > 0 ? { ...entry, tool_calls: calls } : entry;
}

/** A reply with several actions yields several steps. Only the first has its `response` and `thought`. */
function buildStep(reply: ReplyEvent, observation: ObservationEvent, isFirst: boolean): object {
  const { action, output, ms, state, status } = observation;
  const [response, thought] = isFirst ? [getReplyText(reply), reply.thought] : ["", ""];
  const metadata = { execution_time: ms / 1000, state, query: [], extra_info: { status } };
  return { action, observation: output, response, thought, ...metadata };
}
