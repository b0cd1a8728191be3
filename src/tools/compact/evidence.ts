import type { CheckEvent } from "../../checks/check.ts";
import { createCheckRunner } from "../../checks/runner.ts";
import type { Evidence } from "../../events/events.ts";
import { isTestAsset } from "../../workspace/file-kinds.ts";
import { type FileDiff, listHunkRanges, parseFileDiffs } from "../../workspace/patch.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { ToolContext } from "../tool.ts";

/** The original source gets this multiple of the patched run's time, since the bug may be a hang. */
const ORIGINAL_TIME_FACTOR = 3;
/** On each side of a hunk. */
const CONTEXT_LINES = 3;
/** Rust's unit tests are a module inside the source file. */
const RUST_TEST_MODULE = /^#\[cfg\(test\)\]\s+mod \w+ \{.*?^\}/ms;

/** Calls `action` while the files are the original source plus the patch's tests. Its writes are discarded. */
export function withOriginalSource<T>(workspace: Workspace, action: () => Promise<T>): Promise<T> {
  return workspace.snapshots.withFilteredPatch(async (patch) => {
    const testDiffs: string[] = [];
    for (const file of parseFileDiffs(patch.toString("latin1")))
      testDiffs.push(isTestAsset(file.path) ? file.diff : await selectInlineTests(file, workspace));
    return Buffer.from(testDiffs.join(""), "latin1");
  }, action);
}

/** Returns the diff of `file` with only the hunks inside its test module, or "" if there are none. */
async function selectInlineTests(file: FileDiff, { shell, root }: Workspace): Promise<string> {
  const content = file.path.endsWith(".rs") && !file.isNew ? await shell.read(`${root}/${file.path}`) : undefined;
  const match = content?.kind === "file" && RUST_TEST_MODULE.exec(content.bytes.toString("latin1"));
  if (!match) return "";
  const firstLine = match.input.slice(0, match.index).split("\n").length;
  const lastLine = firstLine + match[0].split("\n").length - 1;
  const ranges = listHunkRanges(file);
  const hunks = file.body.split(/(?<=\n)(?=@@ )/).filter((_, index) => {
    const [first = 0, last = 0] = ranges[index] ?? [];
    // A new module also adds the blank line above it.
    return first + CONTEXT_LINES >= firstLine - 1 && last - CONTEXT_LINES <= lastLine;
  });
  return hunks.length > 0 ? file.diff.slice(0, -file.body.length) + hunks.join("") : "";
}

/** Runs `command` on the patched code and, if it passes, on the original source. Returns the failed run otherwise. */
export async function collectEvidence(
  command: string,
  context: ToolContext,
): Promise<{ evidence: Evidence } | { failure: CheckEvent }> {
  const { workspace, settings, signal } = context;
  const maxSeconds = Math.max(settings.execution_timeout, settings.max_execution_timeout);
  const runTests = async (phase: CheckEvent["phase"], seconds: number) =>
    (await createCheckRunner(workspace, seconds, signal))({ kind: "tests", command }, phase);

  const startTime = performance.now();
  const after = await runTests("after", maxSeconds);
  if (!after.passed) return { failure: after };
  const seconds = Math.max(
    settings.execution_timeout,
    Math.ceil((ORIGINAL_TIME_FACTOR * (performance.now() - startTime)) / 1000),
  );
  const before = await withOriginalSource(workspace, () => runTests("before", seconds));
  const result = before.passed ? "passes-either-way" : before.notRun ? "not-run-before" : "fails-before";
  return { evidence: { command, result, outputBefore: before.output, outputAfter: after.output } };
}
