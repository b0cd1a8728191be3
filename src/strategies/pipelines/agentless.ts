import { findFences } from "../../agent/parsers/text.ts";
import type { Session } from "../../agent/session.ts";
import { hasMultipleAttempts } from "../../config/attempts.ts";
import type { Termination } from "../../events/events.ts";
import { SCRATCH_PLACEHOLDER } from "../attempts/reproduction.ts";
import { inWorkspace } from "../in-workspace.ts";
import type { Strategy, StrategyWrapper } from "../strategy.ts";
import { localiseFault } from "./localise.ts";
import { completeTemplate, createOneShotStrategy, createPipelineSession } from "./one-shot.ts";

/** Localises the fault once, samples one patch per attempt, and selects by test results. */
export function createAgentlessStrategy(withAttempts: StrategyWrapper): Strategy {
  return async (task, context) => {
    let code = "";
    // Localisation produces an empty patch, which must not overwrite a resumed run's patch.
    const readOnlyContext = { ...context, resumeFrom: undefined, savePatch() {} };
    const outcome = await inWorkspace(task, readOnlyContext, async (workspace) => {
      const session = await createPipelineSession(workspace, task, context);
      const result = await localiseFault(session, task.problem);
      if (typeof result !== "string") return result;
      code = result;
      // `context.attempt` is set when this runs as an attempt of another strategy, whose selection also uses the test.
      const needsTest = hasMultipleAttempts(context.config) || context.attempt;
      return (needsTest && (await writeReproduction(code, session))) || { ending: "submitted" };
    });
    if (outcome.ending === "submitted") return withAttempts(createOneShotStrategy(async () => code))(task, context);
    const patch = context.resumeFrom ?? outcome.patch;
    return { ...outcome, patch, textPatch: patch.toString() };
  };
}

async function writeReproduction(code: string, session: Session): Promise<Termination | undefined> {
  const template = session.settings.pipeline.reproduction_template;
  if (!template) return undefined;
  const reply = await completeTemplate(template, { code }, session);
  if ("ending" in reply) return reply;
  const lines = reply.thought.split("\n");
  const fence = findFences(lines).at(-1);
  if (!fence) return undefined;
  const path = `${SCRATCH_PLACEHOLDER}/reproduce.sh`;
  const content = `${lines.slice(fence.startIndex + 1, fence.endIndex).join("\n")}\n`;
  session.log.append({ type: "reproduction", path, content, command: `bash "${path}"` });
  return undefined;
}
