import { posix } from "node:path";
import { quoteShell } from "../../sandbox/quote.ts";
import { type Diagnostic, findNewDiagnostics, parseLintOutput } from "../../syntax/index.ts";
import { type TextFile, writeTextFile } from "../text-file.ts";
import type { FileContext } from "../tool.ts";

const MAX_OUTPUT_BYTES = 1024 * 1024;

/**
 * Returns the errors that `LINT_COMMAND` reports for `after` but not for `before`. The command reads the disk, so
 * `after` must already be written. If there are new errors, `before` is restored.
 */
export async function findCommandErrors(
  before: TextFile,
  after: TextFile,
  context: FileContext,
): Promise<Diagnostic[]> {
  const { LINT_COMMAND } = context.settings.registry_variables;
  const extensions = context.settings.lint.command_extensions;
  if (!LINT_COMMAND || (extensions.length > 0 && !extensions.some((extension) => after.path.endsWith(extension))))
    return [];

  const diagnostics = await runLintCommand(LINT_COMMAND, after.path, context);
  if (diagnostics.length === 0) return [];
  await writeTextFile(before, after, context);
  const baseline = await runLintCommand(LINT_COMMAND, after.path, context);
  const added = findNewDiagnostics(before.bytes.toString(), after.bytes.toString(), baseline, diagnostics);
  if (added.length === 0) await writeTextFile(after, before, context);
  return added;
}

async function runLintCommand(template: string, path: string, context: FileContext): Promise<Diagnostic[]> {
  const { shell, root, settings, signal } = context;
  const quotedPath = quoteShell(`./${posix.relative(root, path)}`);
  const command = template.includes("{file_path}")
    ? template.replace(/(["']?)\{file_path\}\1/g, () => quotedPath)
    : `${template} ${quotedPath}`;
  const job = await shell.start(`cd ${quoteShell(root)} || exit\n${command}`);
  const limits = { seconds: settings.execution_timeout, maxBytes: MAX_OUTPUT_BYTES, signal };
  const { exitCode, output, timedOut } = await job.finish(limits);
  return exitCode === 0 || timedOut ? [] : parseLintOutput(output || "The lint command failed and printed nothing.");
}
