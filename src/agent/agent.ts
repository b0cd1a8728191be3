import type { Termination } from "../events/events.ts";
import type { Image, ModelRequest, Reply } from "../model/types.ts";
import { executeReply, type StepResult } from "./execute-reply.ts";
import { planCompaction, planOverflowCompaction } from "./history/compaction.ts";
import { renderRequest } from "./history/request.ts";
import { compactFromLog, compactWithModel } from "./history/summary.ts";
import { resumeConversation, startConversation } from "./initial-messages.ts";
import { checkLimits } from "./limits.ts";
import { callModel } from "./model-call.ts";
import type { Session } from "./session.ts";

/**
 * One conversation, stepped with `buildRequest` and `applyReply` or driven by `run`. Invalid model output becomes an
 * observation and a reached limit a `Termination`. Only sandbox errors, I/O errors and aborts throw.
 */
export class Agent {
  readonly session: Session;
  readonly #queuedMessages: { text: string; images?: Image[] }[] = [];

  private constructor(session: Session) {
    this.session = session;
  }

  /** Logs the initial messages, or restores the final state of a log that already has them. */
  static async start(session: Session): Promise<Agent> {
    const hasTask = session.log.events.some((event) => event.type === "message" && event.kind === "task");
    await (hasTask ? resumeConversation(session) : startConversation(session));
    return new Agent(session);
  }

  /** Steps with the session's model until the run ends. */
  async run(): Promise<Termination> {
    const { log, settings } = this.session;
    let termination = checkLimits(log.events, settings);
    while (!termination) {
      await this.#compact(planCompaction);
      const reply = await callModel(this.buildRequest(), this.session);
      termination = "ending" in reply ? await this.#recoverFrom(reply) : (await this.applyReply(reply)).termination;
    }
    return termination;
  }

  /** Adds a user message, which is logged before the next request. */
  enqueueMessage(text: string, images?: Image[]): void {
    this.#queuedMessages.push({ text, images });
  }

  /** Renders the log as the next request. It calls no model, so a compaction that is still due summarizes the log. */
  buildRequest(): ModelRequest {
    const { log, settings } = this.session;
    for (const message of this.#queuedMessages.splice(0))
      log.append({ type: "message", kind: "user", role: "user", ...message });
    const plan = settings.compaction && planCompaction(log.events);
    if (plan) log.append(compactFromLog(plan, this.session));
    return renderRequest(log.events, this.session);
  }

  /** Parses `reply`, then validates, executes and logs each of its actions. */
  async applyReply(reply: Reply & { ms?: number }): Promise<StepResult> {
    const { log, settings } = this.session;
    // The model must see a message that arrived during its last step.
    const { observations, termination } = await executeReply(
      reply,
      this.session,
      () => this.#queuedMessages.length === 0,
    );
    return { observations, termination: termination ?? checkLimits(log.events, settings) };
  }

  /** Returns `failure`, unless it is a context overflow that a compaction can fix. */
  async #recoverFrom(failure: Termination): Promise<Termination | undefined> {
    return failure.ending === "exit_context" && (await this.#compact(planOverflowCompaction)) ? undefined : failure;
  }

  /** Logs the compaction that `createPlan` returns, and returns whether there was one. */
  async #compact(createPlan: typeof planCompaction): Promise<boolean> {
    const { log, settings } = this.session;
    const plan = settings.compaction && createPlan(log.events);
    if (plan) log.append(await compactWithModel(plan, this.session));
    return Boolean(plan);
  }
}
