import { fileURLToPath } from "node:url";
import { serveModel } from "../support/loopback-model.js";

/** Halfway through the batch. */
export const STALLED_ID = "task-10";

/**
 * Writes each task's id to its `a.txt`. The first attempt at `STALLED_ID` then hangs, so that its Pod can be deleted.
 */
export function createBatchScript() {
  let hasStalled = false;
  return ({ messages }) => {
    const [id] = /task-\d+/.exec(JSON.stringify(messages));
    if (!messages.some(({ role }) => role === "tool")) return { tool: "bash", args: { command: `echo ${id} >a.txt` } };
    if (id !== STALLED_ID || hasStalled) return { tool: "submit" };
    hasStalled = true;
    return { tool: "bash", args: { command: "sleep 999", timeout: 600 } };
  };
}

// When run as a program in a coordinator's Pod, prints the server's URL and serves until the Pod exits.
if (process.argv[1] === fileURLToPath(import.meta.url)) console.log((await serveModel(createBatchScript())).url);
