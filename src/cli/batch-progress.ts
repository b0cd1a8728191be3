import type { BatchEvent } from "../eval/batch/batch.ts";
import type { Totals } from "../events/events.ts";
import { formatCostLabel, formatCount } from "../util/format.ts";
import { createStyler, sanitizeTerminalText } from "../util/terminal.ts";
import { describeGrade } from "./scores.ts";

const REDRAW_INTERVAL_MS = 250;
const MAX_RUNNING_ROWS = 8;

export function formatStatusCounts(counts: Iterable<readonly [string, number]>): string {
  return Array.from(counts, ([status, count]) => `${count} ${status}`).join(", ");
}

/** Prints a line per finished instance and, if `stream` is a TTY, a live view of the running ones below. */
export async function createBatchProgress(stream: NodeJS.WriteStream) {
  const live = stream.isTTY ? (await import("log-update")).createLogUpdate(stream, { showCursor: true }) : undefined;
  const print = (line: string) => {
    live?.clear();
    stream.write(`${line}\n`);
  };
  const style = createStyler(stream);
  const running = new Map<string, { steps: number; activity: string }>();
  const statusCounts = new Map<string, number>();
  const countStatus = (status: string) => statusCounts.set(status, (statusCounts.get(status) ?? 0) + 1);
  let plan: { total: number; skipped: number; startTime: number; spent: Totals } | undefined;
  let done = 0;

  function formatOverview(): string {
    if (!plan) return "Loading the instances...";
    const { total, skipped, startTime, spent } = plan;
    const remainingMs = ((performance.now() - startTime) / (done - skipped)) * (total - done);
    const estimate = done > skipped && done < total ? `, about ${formatDuration(remainingMs)} left` : "";
    return `${done}/${total} done, ${running.size} running, ${formatCostLabel(spent.cost)}${estimate}`;
  }

  function redraw(): void {
    const rows = [...running].slice(0, MAX_RUNNING_ROWS).map(([id, { steps, activity }]) => {
      return style("dim", `  ${id}, step ${steps}: ${activity}`.slice(0, (stream.columns || 80) - 1));
    });
    live?.([style("bold", formatOverview()), formatStatusCounts(statusCounts), ...rows].filter(Boolean).join("\n"));
  }

  function onProgress(progress: BatchEvent): void {
    if (progress.type === "planned") {
      const { total, directory, finishedBefore, spent } = progress;
      done = finishedBefore.size;
      plan = { total, skipped: done, startTime: performance.now(), spent };
      for (const { status } of finishedBefore.values()) countStatus(status);
      const skipped = done > 0 ? `, ${done} finished before` : "";
      print(`${formatCount(total, "instance")}${skipped}, in ${sanitizeTerminalText(directory)}`);
    } else if (progress.type === "began") {
      running.set(progress.id, { steps: 0, activity: "starting" });
    } else if (progress.type === "event") {
      const { id, event } = progress;
      const row = running.get(id) ?? { steps: 0, activity: "" };
      if (event.type === "reply") row.steps++;
      if (event.type === "observation" && live) row.activity = getFirstLine(event.action);
      if (event.type === "run_ended") row.activity = event.status;
      if (event.type === "note") print(style("yellow", `${id}: ${getFirstLine(event.text)}`));
    } else {
      const { id, record, isNew, grade } = progress;
      running.delete(id);
      if (isNew) {
        done++;
        countStatus(record.status);
      }
      const prefix = live ? "" : `[${formatOverview()}] `;
      const result = `${record.status} after ${formatCount(record.totals.calls, "step")}`;
      const reason = record.standing === "failed" ? `\n${sanitizeTerminalText(record.reason ?? "")}` : "";
      print(`${prefix}${id}: ${result}${grade ? `, ${describeGrade(grade)}` : ""}${reason.replaceAll("\n", "\n    ")}`);
    }
  }

  const timer = live && setInterval(redraw, REDRAW_INTERVAL_MS);
  return {
    onProgress,
    close() {
      clearInterval(timer);
      live?.clear();
    },
  };
}

const getFirstLine = (text: string) => sanitizeTerminalText(text.slice(0, 300)).split("\n", 1).join("");

function formatDuration(ms: number): string {
  const minutes = ms / 60_000;
  if (minutes < 1.5) return `${Math.ceil(ms / 1000)} s`;
  return minutes < 90 ? `${Math.round(minutes)} min` : `${(minutes / 60).toFixed(1)} h`;
}
