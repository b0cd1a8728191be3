import * as z from "zod";
import type { ActionStatus } from "../../events/events.ts";
import { parseRecordedConfig } from "../../run/recorded-config.ts";
import type { Entry, Run } from "../run.ts";
import { content, info, optionalNumber, toOutcome, validateFile } from "./fields.ts";

/** Present only in a .traj written by Tsugi. */
const extraInfo = z
  .object({ status: z.enum(["ok", "failed", "refused", "timeout", "invalid"]) })
  .optional()
  .catch(undefined);
const steps = z.array(
  z.object({
    thought: content,
    action: content,
    observation: content,
    execution_time: optionalNumber,
    extra_info: extraInfo,
  }),
);
const history = z.array(z.object({ role: z.string(), content, is_demo: z.boolean().nullish() }));
const attemptSchema = z.object({ trajectory: steps, history: history.default([]), info: info.default({}) });
const trajectorySchema = attemptSchema.partial({ trajectory: true }).extend({
  info: info
    .extend({
      swe_agent_version: z.string().nullish(),
      tsugi_version: z.string().nullish(),
      best_attempt_idx: optionalNumber,
    })
    .default({}),
  attempts: z.array(attemptSchema).default([]),
  replay_config: z.unknown().optional(),
});
const config = z.object({ agent: z.object({ model: z.object({ name: z.string() }) }) });

/** SWE-agent records no step status, so it is inferred from the prefix of a built-in tool's observation. */
const STATUS_PATTERNS: [RegExp, ActionStatus][] = [
  [/^\s*Your proposed edit has introduced new syntax error/, "refused"],
  [/^\s*Your edit was not applied/, "refused"],
  [/^\s*No replacement was performed/, "refused"],
  [/^\s*(Interactive o|O)peration '.{0,500}' is not supported by this environment/s, "refused"],
  [/^\s*The command .{0,5000} was cancelled because it took more than/s, "timeout"],
  [/^\s*Your bash command contained syntax errors/, "invalid"],
];

export function convertSweAgentTrajectory(data: unknown, id: string): Run {
  const file = validateFile(trajectorySchema, data, "a SWE-agent trajectory");
  if (!file.trajectory && file.attempts.length === 0) throw new Error("it has no trajectory");
  const { tokens_sent: input, tokens_received: output } = file.info.model_stats ?? {};
  const { tsugi_version, swe_agent_version: version = tsugi_version, best_attempt_idx: bestIndex } = file.info;
  const messages = file.attempts[0]?.history ?? file.history;
  const systemMessages = messages.filter(({ role }) => role === "system");
  const prompts = systemMessages.map(
    ({ content: text }): Entry => ({ kind: "collapsed", title: "System prompt", text }),
  );
  const attemptSteps = file.attempts.flatMap(({ trajectory }, index) => toEntries(trajectory, index + 1));
  return {
    id,
    agent: tsugi_version ? "Tsugi" : "SWE-agent",
    model: config.safeParse(parseRecordedConfig(file.replay_config)).data?.agent.model.name,
    problem: messages.find((message) => message.role === "user" && !message.is_demo)?.content ?? "",
    ...toOutcome(file.info),
    facts: version ? { version } : {},
    entries: [...prompts, ...(file.attempts.length > 0 ? attemptSteps : toEntries(file.trajectory ?? []))],
    attempts: file.attempts.map((attempt, index) => ({ number: index + 1, ...toOutcome(attempt.info) })),
    winner: typeof bestIndex === "number" ? bestIndex + 1 : undefined,
    usage: input ? { input, output: output ?? 0, cacheRead: 0, cacheWrite: 0 } : undefined,
  };
}

function toEntries(trajectory: z.infer<typeof steps>, attempt?: number): Entry[] {
  return trajectory.map(({ thought, action, observation: output, execution_time: seconds, extra_info }, index) => {
    const status = extra_info?.status ?? STATUS_PATTERNS.find(([pattern]) => pattern.test(output))?.[1] ?? "ok";
    const actions = [{ command: action, status, output, ms: seconds ? seconds * 1000 : undefined }];
    return { kind: "step", number: index + 1, thought, actions, attempt };
  });
}
