import { executeAction } from "../../agent/execute-action.ts";
import { buildAction } from "../../agent/parsers/action.ts";
import { createSession, type Session } from "../../agent/session.ts";
import { render, type Variables } from "../../agent/template.ts";
import { collectBaselines, compareWithBaselines, withLogging } from "../../checks/baseline.ts";
import { getConfiguredChecks } from "../../checks/check.ts";
import { createCheckRunner, requireRunnable } from "../../checks/runner.ts";
import type { ReplyEvent, Termination } from "../../events/events.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { inWorkspace } from "../in-workspace.ts";
import { completeSingleTurn } from "../single-turn.ts";
import type { Strategy, StrategyContext, Task } from "../strategy.ts";
import { readCorpus } from "./corpus.ts";
import { parseEditBlocks } from "./edit-blocks.ts";
import { formatDocument, retrieveDocuments } from "./retrieve.ts";

/** Creates a session with only the `replace` and `create` tools, which apply edit blocks. */
export function createPipelineSession(workspace: Workspace, task: Task, context: StrategyContext): Promise<Session> {
  const { agent } = context.config;
  const assists = { ...agent.tools.assists, create_content: true };
  const tools = { ...agent.tools, commands: ["replace", "create"], assists };
  return createSession(workspace, { ...agent, tools }, { ...task.fields, problem_statement: task.problem }, context);
}

/** Renders `template` and `system_template`, and sends them as one request. */
export async function completeTemplate(template: string | null | undefined, variables: Variables, session: Session) {
  const allVariables = { ...session.variables, ...variables };
  const system = await render(session.settings.templates.system_template, allVariables);
  return completeSingleTurn({ system, prompt: await render(template, allVariables) }, session);
}

/** Makes one model call with the issue and the result of `findCode`, and applies the reply's edit blocks. */
export function createOneShotStrategy(findCode: (session: Session, task: Task) => Promise<string>): Strategy {
  return async (task, context) =>
    // A resumed run starts from the unmodified files and reapplies the logged reply.
    inWorkspace(task, { ...context, resumeFrom: undefined }, async (workspace) => {
      const session = await createPipelineSession(workspace, task, context);
      const { checks: settings } = context.config;
      const runner = withLogging(await createCheckRunner(workspace, settings.timeout, context.signal), context.log);
      // An attempt's checks run during selection instead.
      const baselines = await collectBaselines(context.attempt ? [] : getConfiguredChecks(settings), runner);
      for (const baseline of baselines.values()) requireRunnable(baseline);

      const code = await findCode(session, task);
      const reply = await completeTemplate(session.settings.templates.instance_template, { code }, session);
      const termination = "ending" in reply ? reply : await applyEdits(reply, session);
      if (baselines.size === 0 || workspace.snapshots.patch.length === 0) return termination;
      return { ...termination, checks: await compareWithBaselines(baselines, runner) };
    });
}

/** The paper's baseline: BM25 retrieval, then one model call. */
export const rag = createOneShotStrategy(async ({ context, settings, log }, { problem }) => {
  const documents = retrieveDocuments(await readCorpus(context), problem, settings.pipeline.context_tokens);
  log.append({ type: "note", text: `Retrieved ${documents.map(({ path }) => path).join(", ") || "no file"}.` });
  return documents.map(formatDocument).join("\n");
});

/** Applies `reply` through the agent's edit tools and guard. There is no retry, so any failure gives `exit_format`. */
async function applyEdits(reply: ReplyEvent, session: Session): Promise<Termination> {
  const { blocks, isComplete } = parseEditBlocks(reply.thought);
  let failureCount = 0;
  for (const { path, oldText, newText } of blocks) {
    const action = oldText.trim()
      ? buildAction("replace", { path, old_text: oldText, new_text: newText }, session.tools.all)
      : buildAction("create", { filename: path, content: newText }, session.tools.all);
    const { observation } = await executeAction(action, session);
    if (observation.status !== "ok") failureCount++;
  }
  const reason = [
    reply.finish === "length" && "The reply hit the output limit.",
    !isComplete && "The reply held an edit that was not complete.",
    blocks.length === 0 && "The reply held no edit.",
    failureCount > 0 && `${failureCount} of the ${blocks.length} edits could not be applied.`,
  ].find(Boolean);
  return reason ? { ending: "exit_format", reason } : { ending: "submitted" };
}
