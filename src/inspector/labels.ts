// Labels and number formats shared by the browser client and the terminal.
import type { CheckEvent } from "../checks/check.ts";
import type { ActionStatus } from "../events/events.ts";
import { formatDollars } from "../util/format.ts";
import type { Step } from "./run.ts";

export type Tone = "success" | "error" | "warning" | "pending" | "neutral";

export const STATUS_BADGES: Record<Exclude<ActionStatus, "ok">, { label: string; tone: Tone }> = {
  refused: { label: "refused", tone: "error" },
  failed: { label: "failed", tone: "warning" },
  timeout: { label: "timed out", tone: "warning" },
  invalid: { label: "not understood", tone: "warning" },
};

export function getTone(statusOrVerdict: string): Tone {
  if (statusOrVerdict === "submitted" || statusOrVerdict === "resolved") return "success";
  if (statusOrVerdict === "unfinished") return "pending";
  if (statusOrVerdict.startsWith("submitted") || statusOrVerdict === "grading error") return "warning";
  return statusOrVerdict === "empty patch" ? "neutral" : "error";
}

export function formatCompact(amount: number): string {
  if (amount < 1000) return String(Math.round(amount));
  return amount < 999_500 ? `${Number((amount / 1e3).toPrecision(3))}k` : `${Number((amount / 1e6).toPrecision(3))}M`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function formatStepStats({ usage, cost, ms }: Step): string {
  const stats = [
    usage && `${formatCompact(usage.input)} in`,
    usage && `${formatCompact(usage.output)} out`,
    typeof cost === "number" && formatDollars(cost),
    ms && formatDuration(ms),
  ];
  return stats.filter(Boolean).join(" · ");
}

export function formatStepTitle({ number, shared }: Step): string {
  return `${shared ? "Shared step" : "Step"} ${number}`;
}

export function describeTests({ phase, passed, timedOut, notRun }: Omit<CheckEvent, "type">) {
  const label = notRun ? "not run" : passed ? "passed" : timedOut ? "timed out" : "failed";
  return { title: `Tests ${phase} the change`, label, tone: label === "passed" ? "success" : "error" } as const;
}
