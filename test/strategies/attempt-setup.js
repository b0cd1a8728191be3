import { filterEvents } from "../../src/events/log.ts";
import { callBash, callTool, runScript, SUBMIT } from "../support/cli.js";
import { createAttemptResponder, FILES, getScratchDirectory, writeAnswer } from "./helpers.js";

export const createAnswerScripts = (...texts) => texts.map((text) => [writeAnswer(text), SUBMIT]);
export const createLoopConfig = (retry_loop, agent) => ({ agent: { retry_loop, ...agent } });
export const SEQUENTIAL = createLoopConfig({ parallel: 1 });
/** Each call costs one dollar. */
export const PRICED_AGENT = { model: { prices: { input: 0, output: 50_000 } } };

export async function runAttempts(scripts, options = {}, judge = undefined, files = FILES) {
  const result = await runScript(files, createAttemptResponder(scripts, judge), {
    attempts: scripts.length,
    ...options,
  });
  return { ...result, selection: filterEvents(result.events, "selection").at(-1) };
}

/** Writes a test outside the repository and calls `keep_test` on it. */
export const createKeepTestSteps = (script) => [
  (body) => callBash(`echo '${script}' > ${getScratchDirectory(body)}/check.sh`),
  (body) =>
    callTool("keep_test", {
      file: `${getScratchDirectory(body)}/check.sh`,
      command: `sh ${getScratchDirectory(body)}/check.sh`,
    }),
];
