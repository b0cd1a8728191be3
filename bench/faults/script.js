const bash = (command, extraArgs) => ({ tool: "bash", args: { command, ...extraArgs } });
const SUBMIT = { tool: "submit" };
const replyOnce = (reply) => (count) => (count === 0 ? reply : SUBMIT);
const KILL = bash("kill -9 $$");
const MALFORMED = { tool: "bash", arguments: '{"command": "echo' };

/** For each fault, `reply(count)` follows the task's two edits, and `status` is the expected exit status. */
export const FAULTS = {
  none: { reply: () => SUBMIT },
  "sandbox killed once": { reply: replyOnce(KILL) },
  "sandbox always killed": { reply: () => KILL, status: "submitted (exit_environment_error)" },
  "stalled reply": { reply: replyOnce({ ...bash("echo half-run >a.txt"), stall: true }) },
  "cut reply": { reply: replyOnce({ ...bash("echo half-run >a.txt"), cut: true }) },
  "malformed reply": { reply: replyOnce(MALFORMED) },
  "always malformed": { reply: () => MALFORMED, status: "submitted (exit_format)" },
  "429 storm": { reply: (count) => (count < 4 ? { status: 429, headers: { "retry-after-ms": "20" } } : SUBMIT) },
  "output flood": { reply: replyOnce(bash("sleep 987654 & yes", { timeout: 0.2 })) },
};

/** A mock model that retries one editor edit and one shell edit until each succeeds, then injects the task's fault. */
export function createFaultScript(faultByTask) {
  const faultCounts = new Map();
  return ({ messages }) => {
    const [id] = /task-\d+/.exec(messages[1].content);
    const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    const delayMs = results.length > 3 ? 200 : 0;
    if (!results.some((text) => /edit was applied|already there/.test(text))) {
      return { tool: "replace", args: { path: "a.txt", old_text: "start", new_text: id }, delayMs };
    }
    if (!results.some((text) => text.startsWith("written\n")))
      return { ...bash(`echo ${id} >b.txt && echo written`), delayMs };
    faultCounts.set(id, (faultCounts.get(id) ?? -1) + 1);
    return FAULTS[faultByTask.get(id)].reply(faultCounts.get(id));
  };
}
