import * as z from "zod";
import type { ActionStatus } from "../../events/events.ts";
import type { Usage } from "../../model/types.ts";
import { type Action, type Entry, getSteps, type Run, type Step, sumUsage } from "../run.ts";
import { content, info, optionalNumber, toOutcome, validateFile } from "./fields.ts";

const tokenDetails = z.object({ cached_tokens: optionalNumber }).nullish();
/** Chat Completions and the Responses API use different names for the same token counts. */
const usage = z.object({
  prompt_tokens: optionalNumber,
  completion_tokens: optionalNumber,
  prompt_tokens_details: tokenDetails,
  input_tokens: optionalNumber,
  output_tokens: optionalNumber,
  input_tokens_details: tokenDetails,
  cost: optionalNumber.catch(null),
});
const response = z.object({
  usage: usage.nullish(),
  choices: z.array(z.object({ message: z.object({ content, reasoning: content }) })).nullish(),
});
const messageSchema = z.object({
  role: z.string().nullish(),
  content,
  reasoning_content: content,
  // A Responses API reply is stored verbatim: it has `object`, `usage` and an `output` array, but no `role`.
  object: z.string().nullish(),
  usage: usage.nullish(),
  output: z.union([z.string(), z.array(z.object({ content }))]).nullish(),
  extra: z
    .object({
      actions: z.array(z.object({ command: z.string() })).nullish(),
      cost: optionalNumber,
      response: response.nullish().catch(null),
      interrupt_type: z.string().nullish(),
      raw_output: z.string().nullish(),
      returncode: optionalNumber,
      exception_type: z.string().nullish(),
    })
    .default({}),
});
const trajectorySchema = z.object({
  instance_id: z.string().nullish(),
  messages: z.array(messageSchema),
  info: info
    .extend({
      mini_version: z.string().nullish(),
      config: z.object({ model: z.object({ model_name: z.string().nullish() }).nullish() }).nullish(),
    })
    .default({}),
});
type Message = z.infer<typeof messageSchema>;

const ACTION_FENCE = /```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```/gs;
const OBSERVATION = /^<returncode>(-?\d+)<\/returncode>\n(?:<output>\n(.*)<\/output>\s*$|(.*))/s;

export function convertMiniSweAgentTrajectory(data: unknown, id: string): Run {
  const file = validateFile(trajectorySchema, data, "a mini-swe-agent trajectory");
  const { mini_version: version, config } = file.info;
  const entries: Entry[] = [];
  let problem: string | undefined;
  let stepCount = 0;
  let pendingActions: Action[] = [];
  const addStep = (reply: Message, text: string) => {
    const step = createStep(++stepCount, reply, text);
    entries.push(step);
    pendingActions = [...step.actions];
  };

  for (const message of file.messages) {
    const { output } = message;
    const text = Array.isArray(output) ? output.map((item) => item.content).join("") : (output ?? message.content);
    // Version 2 stores a reply that has no valid action only inside the FormatError message.
    if (message.extra.interrupt_type === "FormatError" && pendingActions.length === 0) {
      const replyText = message.extra.response?.choices?.[0]?.message.content ?? "";
      addStep({ ...message, extra: { ...message.extra, actions: [] } }, replyText);
    }
    if (message.role === "system") entries.push({ kind: "collapsed", title: "System prompt", text });
    else if (message.role === "assistant" || message.object === "response") addStep(message, text);
    else if (problem === undefined) problem = text;
    else {
      const action = pendingActions.shift();
      if (action) Object.assign(action, parseObservation(message, text, action.status));
      else if (text) entries.push({ kind: "note", text });
    }
  }

  return {
    id: file.instance_id ?? id,
    agent: "mini-swe-agent",
    model: config?.model?.model_name ?? undefined,
    problem: problem ?? "",
    ...toOutcome(file.info),
    ...(file.info.exit_status === "Submitted" && { status: "submitted" }),
    facts: version ? { version } : {},
    entries,
    attempts: [],
    usage: sumUsage(getSteps(entries)),
  };
}

function createStep(number: number, reply: Message, text: string): Step {
  const { extra } = reply;
  // Version 1 records no actions: it ran the reply's fenced block if there was exactly one.
  const fenced = [...text.matchAll(ACTION_FENCE)];
  const commands = extra.actions?.map(({ command }) => command) ?? (fenced.length === 1 ? [fenced[0]?.[1] ?? ""] : []);
  const executed = fenced.filter(([, command = ""]) => commands.includes(command));
  const thought = executed.reduce((rest, [block]) => rest.replace(block, ""), text);
  const reported = reply.usage ?? extra.response?.usage;
  const actions = commands.map((command): Action => ({ command, status: "ok", output: "" }));
  return {
    kind: "step",
    number,
    thought: thought.replace(/^THOUGHT:/, ""),
    reasoning: reply.reasoning_content || extra.response?.choices?.[0]?.message.reasoning,
    actions: actions.length > 0 ? actions : [{ command: "", status: "invalid", output: "" }],
    usage: reported ? toUsage(reported) : undefined,
    cost: extra.cost || reported?.cost,
  };
}

function toUsage(reported: z.infer<typeof usage>): Usage {
  return {
    input: reported.prompt_tokens ?? reported.input_tokens ?? 0,
    cacheRead: (reported.prompt_tokens_details ?? reported.input_tokens_details)?.cached_tokens ?? 0,
    cacheWrite: 0,
    output: reported.completion_tokens ?? reported.output_tokens ?? 0,
  };
}

function parseObservation({ extra }: Message, text: string, status: ActionStatus): Omit<Action, "command"> {
  const [, code, fullOutput, truncatedOutput] = OBSERVATION.exec(text) ?? [];
  const output = extra.raw_output ?? fullOutput ?? truncatedOutput ?? text;
  const timedOut = extra.exception_type === "TimeoutExpired" || text.startsWith("The last command <command>");
  if (timedOut) return { status: "timeout", output };
  return { status: Number(extra.returncode ?? code ?? 0) === 0 ? status : "failed", output };
}
