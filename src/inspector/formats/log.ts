import type {
  BilledCall,
  CompactionEvent,
  LoggedEvent,
  MessageEvent,
  ReplyEvent,
  RunStartedEvent,
} from "../../events/events.ts";
import { formatCount } from "../../util/format.ts";
import { type Entry, getSteps, type Outcome, type Run, type Step, sum, sumUsage, UNFINISHED } from "../run.ts";

const PROMPT_TITLES: Record<MessageEvent["kind"], string> = {
  system: "System prompt",
  demonstration: "Demonstration",
  task: "Task prompt",
  notice: "Notice to the model",
  user: "Message from the user",
};

/** The state of one attempt, or of the top-level run. Attempts run in parallel, so their events interleave. */
interface AttemptState {
  steps: Step[];
  summaryCalls: BilledCall[];
  ended?: LoggedEvent & { type: "run_ended" };
}

export function convertEventLog(events: LoggedEvent[]): Run {
  const start = events[0] as LoggedEvent & RunStartedEvent;
  const topLevel: AttemptState = { steps: [], summaryCalls: [] };
  const states = new Map<number | undefined, AttemptState>([[undefined, topLevel]]);
  const facts: Record<string, string> = { version: start.version, started: start.time };
  const entries: Entry[] = [];

  for (const event of events) {
    const { attempt } = event;
    const state = states.get(attempt) ?? { steps: [], summaryCalls: [] };
    states.set(attempt, state);
    const addEntry = (entry: Entry) => entries.push(Object.assign(entry, { attempt }));
    const addCollapsed = (title: string, text: string) => addEntry({ kind: "collapsed", title, text });
    const addStep = (reply?: ReplyEvent) => {
      const step = createStep(state.steps.length + 1, reply);
      state.steps.push(step);
      addEntry(step);
      return step;
    };

    // Event types without a case, including unknown ones, are not displayed.
    switch (event.type) {
      case "sandbox_ready":
        if (state.ended) addEntry({ kind: "note", text: `Resumed after ending with ${state.ended.status}.` });
        state.ended = topLevel.ended = undefined;
        Object.assign(facts, { sandbox: event.backend, root: event.root }, event.facts);
        break;
      case "message":
        addCollapsed(PROMPT_TITLES[event.kind], event.text);
        break;
      case "reply":
        addStep(event);
        break;
      case "observation": {
        const { action: command, status, output, ms } = event;
        const shown = event.shown?.includes(output) ? undefined : event.shown;
        (state.steps.at(-1) ?? addStep()).actions.push({ command, status, output, shown, ms });
        break;
      }
      case "compaction":
        addEntry({ kind: "note", text: describeCompaction(event) });
        if (event.summary) addCollapsed(`Summary of progress, from the ${event.summary.source}`, event.summary.text);
        if (event.call) state.summaryCalls.push({ ...event.call, cost: checkCost(event.call.cost) });
        break;
      case "note":
        addEntry({ kind: "note", text: event.text });
        break;
      case "tests":
        addEntry({ ...event, kind: "tests" });
        break;
      case "reproduction":
        addCollapsed(`Reproduction test ${event.path}`, `$ ${event.command}\n\n${event.content}`);
        break;
      case "tool_made":
        addCollapsed(`New tool ${event.name}`, `${event.description}\n\n${event.script}`);
        break;
      case "selection":
        addEntry({ ...event, kind: "selection" });
        break;
      case "run_ended":
        state.ended = event;
    }
  }

  const steps = getSteps(entries);
  const summaryCalls = [...states.values()].flatMap((state) => state.summaryCalls);
  const attempts = [...states].flatMap(([number, state]) =>
    number === undefined ? [] : { number, ...toOutcome(state) },
  );
  if (attempts.length > 0) for (const step of topLevel.steps) step.shared = true;
  return {
    id: start.id,
    agent: "Tsugi",
    model: start.model,
    problem: start.problem,
    ...toOutcome({ steps, summaryCalls, ended: topLevel.ended }),
    facts,
    entries,
    attempts: attempts.sort((a, b) => a.number - b.number),
    winner: entries.findLast((entry) => entry.kind === "selection")?.winner,
    leftOut: topLevel.ended?.leftOut,
    usage: topLevel.ended?.totals.usage ?? sumUsage([...steps, ...summaryCalls]),
    ms: Date.parse(events.at(-1)?.time ?? start.time) - Date.parse(start.time),
  };
}

function createStep(number: number, reply?: ReplyEvent): Step {
  const reasoning = reply?.parts.flatMap((part) => (part.type === "reasoning" ? part.text : [])).join("\n\n");
  const { thought = "", usage, cost = 0, ms } = reply ?? {};
  return { kind: "step", number, thought, reasoning, actions: [], usage, cost: checkCost(cost), ms };
}

function toOutcome({ steps, summaryCalls, ended }: AttemptState): Outcome {
  if (ended)
    return { status: ended.status, reason: ended.reason, patch: ended.patch, cost: checkCost(ended.totals.cost) };
  const costs = [...steps, ...summaryCalls].map(({ cost }) => cost);
  return { status: UNFINISHED, patch: "", cost: costs.every((cost) => typeof cost === "number") ? sum(costs) : null };
}

function checkCost(cost: number | null): number | null {
  if (cost !== null && typeof cost !== "number") throw new Error(`the cost ${JSON.stringify(cost)} is not a number`);
  return cost;
}

function describeCompaction({ observations, replies, reason }: CompactionEvent): string {
  const purpose = reason === "cost" ? "save cost" : "fit the context window";
  const changes = [
    observations && `now sees stubs for the first ${formatCount(observations, "observation")}`,
    replies && `no longer sees the first ${formatCount(replies, "step")}`,
  ];
  return `To ${purpose}, the model ${changes.filter(Boolean).join(", and ")}.`;
}
