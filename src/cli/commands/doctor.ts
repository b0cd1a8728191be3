import type { Command } from "commander";
import { type Finding, runDiagnostics } from "../../setup/doctor.ts";
import { formatCount } from "../../util/format.ts";
import { createStyler, type Style, sanitizeTerminalText } from "../../util/terminal.ts";
import { addRunFlags } from "../flags.ts";
import { createInterruptSignal } from "../interrupt.ts";
import type { RunFlags } from "../run-with-progress.ts";

const STATUS_STYLES: Record<Finding["status"], Style> = { ok: "green", missing: "red", optional: "yellow" };
const STATUS_WIDTH = 10;
const SUBJECT_WIDTH = 15;

export function define(command: Command): void {
  command
    .option("--repo <dir>", "the repository (default: the current one)")
    .option("--model <provider/name>", "the model (default: one for whichever API key is set)")
    .option("--api-base <url>", "the model's server, if not the provider's own");
  addRunFlags(command).action(async (flags: RunFlags) => {
    const findings: Finding[] = [];
    await runDiagnostics(flags, createInterruptSignal(), (finding) => {
      findings.push(finding);
      if (!flags.json) process.stdout.write(formatFinding(finding));
    });
    const missingCount = findings.filter(({ status }) => status === "missing").length;
    const summary = missingCount > 0 ? `${formatCount(missingCount, "problem")} to fix before a run.` : "Ready to run.";
    process.stdout.write(flags.json ? `${JSON.stringify(findings)}\n` : `\n${summary}\n`);
    process.exitCode = missingCount > 0 ? 2 : 0;
  });
}

function formatFinding({ status, subject, detail }: Finding): string {
  const text = sanitizeTerminalText(detail).replaceAll("\n", `\n${" ".repeat(STATUS_WIDTH + SUBJECT_WIDTH)}`);
  return `${createStyler(process.stdout)(STATUS_STYLES[status], status.padEnd(STATUS_WIDTH))}${subject.padEnd(SUBJECT_WIDTH)}${text}\n`;
}
