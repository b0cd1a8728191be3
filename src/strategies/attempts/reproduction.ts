import * as z from "zod";
import type { CheckEvent } from "../../checks/check.ts";
import { createCheckRunner } from "../../checks/runner.ts";
import type { ReproductionEvent } from "../../events/events.ts";
import { type EventLog, filterEvents } from "../../events/log.ts";
import { SandboxError } from "../../sandbox/backend.ts";
import { quoteShell } from "../../sandbox/quote.ts";
import { readTextFile } from "../../tools/text-file.ts";
import { defineTool, Mistake, type Tool } from "../../tools/tool.ts";
import { buildPathPattern, isWithin } from "../../util/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { StrategyContext } from "../strategy.ts";

// A test also runs in other sandboxes, where the scratch directory and the repository root may have other paths.
export const [SCRATCH_PLACEHOLDER, ROOT_PLACEHOLDER] = ["<tsugi:scratch>", "<tsugi:root>"];
const MAX_TEST_BYTES = 1024 * 1024;

/** `keep_test` records a reproduction test in `log`. */
export const createKeepTestTool = (log: EventLog): Tool =>
  defineTool({
    name: "keep_test",
    description: "Hands in a test that fails while the issue is there and passes once it is fixed.",
    parameters: z.object({
      file: z.string().describe("The one file that holds the test, as it is now."),
      command: z.string().min(1).describe("Runs it from the repository's root. Only the exit code counts."),
    }),
    async run({ file, command }, context) {
      const { root } = context;
      const { scratchDirectory } = context.shell;
      const { path, bytes } = await readTextFile(await context.resolve(file), context);
      if (!isWithin(path, root) && !isWithin(path, scratchDirectory))
        throw new Mistake(`The test must be in the repository or in ${scratchDirectory}.`);
      if (bytes.length > MAX_TEST_BYTES) throw new Mistake(`${path} is over the limit of 1 MB for a test.`);
      const toPortable = (text: string) =>
        text
          .replace(buildPathPattern(scratchDirectory), SCRATCH_PLACEHOLDER)
          .replace(buildPathPattern(root), ROOT_PLACEHOLDER);
      const content = toPortable(bytes.toString());
      log.append({ type: "reproduction", path: toPortable(path), content, command: toPortable(command) });
      return { output: "The test is kept. If you change it, hand it in again." };
    },
  });

/** Returns the latest `reproduction` event for each path. */
export function listReproductions({ events }: EventLog): ReproductionEvent[] {
  return [...new Map(filterEvents(events, "reproduction").map((test) => [test.path, test])).values()];
}

/** Runs `test` on the current working tree, then reverts any changes that it made. */
export async function runReproduction(
  test: ReproductionEvent,
  phase: CheckEvent["phase"],
  workspace: Workspace,
  { config, signal }: StrategyContext,
): Promise<CheckEvent> {
  const { shell, root, snapshots } = workspace;
  // Use `execution_timeout`, not the longer `checks.timeout`: a test that reproduces a hang fails by timing out.
  const runner = await createCheckRunner(workspace, config.agent.tools.execution_timeout, signal);
  const expandPlaceholders = (text: string) =>
    text.replaceAll(SCRATCH_PLACEHOLDER, () => shell.scratchDirectory).replaceAll(ROOT_PLACEHOLDER, () => root);
  const { patch } = snapshots;
  const writeError = await shell.write(expandPlaceholders(test.path), expandPlaceholders(test.content));
  if (writeError) throw new SandboxError(`Could not write the reproduction test: ${writeError}`);
  // Python would reuse the bytecode of an earlier test with the same path and size.
  const prelude = `export PYTHONDONTWRITEBYTECODE=1 SCRATCH=${quoteShell(shell.scratchDirectory)}; chmod +x ${quoteShell(expandPlaceholders(test.path))}`;
  const result = await runner({ kind: "tests", command: `${prelude}\n${expandPlaceholders(test.command)}` }, phase);
  if (!snapshots.patch.equals(patch)) await snapshots.restore(patch);
  return { ...result, command: formatReproductionCommand(test) };
}

export function formatReproductionCommand({ command }: ReproductionEvent): string {
  return command.replaceAll(SCRATCH_PLACEHOLDER, "(scratch)").replaceAll(ROOT_PLACEHOLDER, ".");
}
