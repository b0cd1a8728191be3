import type { ObservationEvent } from "../events/events.ts";
import { findCredentialPaths } from "../events/patch-credentials.ts";
import { executeTool } from "../tools/context.ts";
import type { ToolResult } from "../tools/tool.ts";
import { ensureNewline } from "../util/format.ts";
import { logObservation } from "./observe.ts";
import type { ParsedAction } from "./parsers/action.ts";
import type { Session } from "./session.ts";
import { validateAction } from "./validate.ts";

type ActionResult = { observation: ObservationEvent; ending?: ToolResult["end"] };

/**
 * Validates and runs `action`. Its observation is logged only after its changes are stored on the host.
 * `hasLaterEdit` defers the linting of an edit, since a later edit in the reply may complete it.
 */
export async function executeAction(
  action: ParsedAction,
  session: Session,
  hasLaterEdit = false,
): Promise<ActionResult> {
  const { log, context, savePatch, secrets, signal } = session;
  const validated = await validateAction(action, session);
  if (!("tool" in validated)) {
    // This may be the edit for which linting was deferred.
    const findings = await context.changeLinter?.lintChanges();
    if (findings) validated.output = ensureNewline(validated.output) + findings.text;
    return { observation: await logObservation(action, validated, 0, session) };
  }

  signal.throwIfAborted();
  log.append({ type: "action_started", callId: action.callId, tool: validated.tool.name, action: action.text });
  const startTime = performance.now();
  const previousPatch = context.workspace.snapshots.patch;
  let result = await executeTool(validated.tool, validated.args, context);
  const { patch } = context.workspace.snapshots;
  savePatch(patch);
  const isOk = (result.status ?? "ok") === "ok";
  const isDeferred = hasLaterEdit && (validated.tool.isEditor ? isOk : patch.equals(previousPatch));
  const findings = isDeferred ? undefined : await context.changeLinter?.lintChanges();
  if (findings) result.output = ensureNewline(result.output) + findings.text;
  const hasFailed = !isOk && !validated.args.original;
  context.hasUnseenErrors ||= hasFailed || findings?.hasErrors;
  // Checked here because a shell command or a bundle's tool can submit too.
  const credentialPaths = result.end === "submitted" ? findCredentialPaths(patch, secrets) : [];
  if (credentialPaths.length > 0) {
    const output = `Not submitted: the patch adds a credential to ${credentialPaths.join(", ")}. Remove it, then submit again.`;
    result = { output, status: "refused" };
  }
  const observation = await logObservation(action, result, performance.now() - startTime, session);
  return { observation, ending: result.end };
}
