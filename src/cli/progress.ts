import type { ActionStatus, LoggedEvent } from "../events/events.ts";
import { listBilledCalls } from "../events/log.ts";
import { formatCostLabel } from "../util/format.ts";
import { createStyler, type Style, sanitizeTerminalText } from "../util/terminal.ts";

const STATUS_STYLES: Record<ActionStatus, Style> = {
  ok: "green",
  failed: "yellow",
  refused: "red",
  timeout: "red",
  invalid: "red",
};
const PREVIEW_LINES = 4;
const DEFAULT_COLUMNS = 200;

/** Prints one line per action. On a TTY it adds the thought, an output preview and, if `hasStatus`, a status line. */
export async function createProgressPrinter(stream: NodeJS.WriteStream, hasStatus = stream.isTTY) {
  const statusLine = hasStatus ? (await import("log-update")).createLogUpdate(stream, { showCursor: true }) : undefined;
  const style = createStyler(stream);
  const stepCounts = new Map<number | undefined, number>();
  let cost: number | null = 0;

  function truncate(text: string, margin = 0): string {
    const [first = "", ...rest] = sanitizeTerminalText(text.trimEnd().slice(0, 4 * DEFAULT_COLUMNS)).split("\n");
    const maxLength = Math.max(20, (stream.columns || DEFAULT_COLUMNS) - margin - " ...".length);
    return first.length > maxLength || rest.length > 0 ? `${first.slice(0, maxLength)} ...` : first;
  }

  function print(lines: string[], activity?: string): void {
    // `statusLine.persist` would clip `lines` to the terminal's height.
    statusLine?.clear();
    if (lines.length > 0) stream.write(`${lines.join("\n")}\n`);
    if (activity) statusLine?.(style("dim", `${activity}... (${formatCostLabel(cost)})`));
  }

  return (event: LoggedEvent) => {
    const { attempt } = event;
    const prefix = attempt === undefined ? "" : `attempt ${attempt}, `;
    for (const call of listBilledCalls([event])) cost = cost === null || call.cost === null ? null : cost + call.cost;
    switch (event.type) {
      case "run_started":
        return print([style("bold", `Run ${event.id} with ${truncate(event.model)}`)], "Starting the sandbox");
      case "sandbox_ready":
        return print([`${prefix}Sandbox: ${event.backend}, repository at ${truncate(event.root)}`], "Thinking");
      case "reply":
        stepCounts.set(attempt, (stepCounts.get(attempt) ?? 0) + 1);
        return print(stream.isTTY && event.thought ? ["", style("italic", truncate(event.thought))] : [], "Running");
      case "observation": {
        const label = `[${prefix}step ${stepCounts.get(attempt) ?? 0}, ${formatCostLabel(cost)}] ${style(STATUS_STYLES[event.status], event.status)}:`;
        const preview = stream.isTTY ? event.output.split("\n", PREVIEW_LINES).filter((line) => line.trim()) : [];
        const action = style("bold", truncate(event.action || "(no action)", 36));
        const previewLines = preview.map((line) => style("dim", `    ${truncate(line, 4)}`));
        return print([`${label} ${action}`, ...previewLines], "Thinking");
      }
      case "compaction":
        return print([`${prefix}Compacted the history to fit the context window`], "Thinking");
      case "tests": {
        const result = event.notRun ?? (event.passed ? "passed" : "failed");
        return print([`${prefix}${truncate(event.command, 40)} ${result} ${event.phase} the change`], "Working");
      }
      case "selection":
        for (const { attempt, status, evidence } of event.candidates)
          print([truncate(`Attempt ${attempt}: ${[status, ...evidence].join("; ")}`)]);
        return print([`Chose attempt ${event.winner}: ${truncate(event.reason)}`]);
      case "note": {
        const text = sanitizeTerminalText(event.text).replaceAll("\n", " ");
        return print([style("yellow", `${prefix}Note: ${text}`)], "Waiting");
      }
      case "run_ended":
        return attempt === undefined ? print([]) : print([`Attempt ${attempt} ended: ${event.status}`], "Working");
    }
  };
}
