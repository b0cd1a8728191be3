import { type Command, InvalidArgumentError, Option } from "commander";
import { loadCatalog, openCatalog } from "../../inspector/catalog.ts";
import { renderExport } from "../../inspector/page.ts";
import { startServer } from "../../inspector/server.ts";
import { getRunsDirectory } from "../../run/files.ts";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { writePrivateFile } from "../../util/files.ts";
import { formatCount } from "../../util/format.ts";
import { sanitizeTerminalText } from "../../util/terminal.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { parseCount } from "../numbers.ts";

export function define(command: Command): void {
  const exportOption = new Option("--export <file.html>", "write one self-contained page instead of serving");
  command
    .argument("[path]", "a directory of runs, or one run's file", getRunsDirectory())
    .option("--port <n>", "the port on 127.0.0.1 (default: a free one)", parseCount)
    .addOption(exportOption.argParser(parseHtmlPath).conflicts("port"))
    .action(async (path: string, flags: { port?: number; export?: string }) => {
      if (flags.export) return exportRuns(path, flags.export);
      const url = await startServer(openCatalog(path), flags.port ?? 0, createInterruptSignal());
      process.stdout.write(`Inspecting ${sanitizeTerminalText(path)} at ${url}\nPress Ctrl-C to stop.\n`);
    });
}

/** Requires an HTML suffix, so that a run file passed to `--export` by mistake is not overwritten. */
function parseHtmlPath(text: string): string {
  if (!/\.html?$/i.test(text)) throw new InvalidArgumentError("The output file name must end in .html.");
  return text;
}

function exportRuns(path: string, file: string): void {
  const { catalog, batch } = loadCatalog(path);
  const page = renderExport(catalog, batch);
  try {
    writePrivateFile(file, page);
  } catch (error) {
    throw new UsageError(`Cannot write ${file}: ${getErrorMessage(error)}`);
  }
  process.stdout.write(`Wrote ${formatCount(batch.rows.length, "run")} to ${sanitizeTerminalText(file)}\n`);
}
