// Renders the statistics and charts above the table of runs.
import { formatCount, formatDollars } from "../../util/format.ts";
import { type RunRow, sum, UNFINISHED } from "../run.ts";
import { h, renderChart, renderTile, setStyleProperty } from "./dom.ts";
import { getVerdict, UNGRADED } from "./filters.ts";

const VERDICTS = ["resolved", "unresolved", "empty patch", "grading error", UNGRADED];
const MAX_BINS = 16;

export function renderBatchStats(rows: RunRow[], total: number): HTMLElement[] {
  const graded = rows.filter((row) => row.verdict).length;
  const resolved = rows.filter((row) => row.verdict === "resolved").length;
  const unfinished = rows.filter((row) => row.status === UNFINISHED).length;
  const costs = rows.flatMap((row) => row.cost ?? []);
  const unpriced = rows.length - costs.length;
  const steps = rows.map((row) => row.steps).sort((a, b) => a - b);
  const median = ((steps[(steps.length - 1) >> 1] ?? 0) + (steps[steps.length >> 1] ?? 0)) / 2;
  const average = costs.length > 0 && `${formatDollars(sum(costs) / costs.length)} a run`;
  const costDetail = unpriced ? `${formatCount(unpriced, "run")} not priced` : average;
  return [
    renderTile("Runs", String(rows.length), rows.length < total ? `of ${total}` : `${unfinished} unfinished`),
    graded > 0
      ? renderTile("Resolved", `${Number(((100 * resolved) / graded).toFixed(1))}%`, `${resolved} of ${graded} graded`)
      : renderTile("Resolved", "–", UNGRADED),
    renderTile("Cost", average ? formatDollars(sum(costs)) : "–", costDetail),
    renderTile("Median steps", String(median), `${formatCount(sum(rows.map((row) => row.refused)), "action")} refused`),
  ];
}

export function renderStatusChart(rows: RunRow[], onSelect: (status: string) => void): HTMLElement {
  const groups = [...Map.groupBy(rows, (row) => row.status)].sort(([, a], [, b]) => b.length - a.length);
  const maxCount = groups[0]?.[1].length ?? 1;
  const bars = groups.map(([status, group]) =>
    h(
      "button.outcome",
      { onclick: () => onSelect(status), title: `Filter by ${status}` },
      h("span.name.truncate", {}, status),
      h("span", {}, renderStackedBar(group, "width", maxCount)),
      h("span.count", {}, String(group.length)),
    ),
  );
  const present = new Set(rows.map(getVerdict));
  const legend = VERDICTS.filter((verdict) => present.has(verdict));
  return renderChart("Outcomes", legend, h("div.outcomes", {}, bars));
}

export function renderStepHistogram(rows: RunRow[]): HTMLElement {
  const maxSteps = rows.reduce((max, row) => Math.max(max, row.steps), 0);
  const width = [1, 2, 5, 10].find((size) => maxSteps / size < MAX_BINS) ?? 10 * Math.ceil(maxSteps / MAX_BINS / 10);
  const groups = Map.groupBy(rows, (row) => Math.floor(row.steps / width));
  const binCount = Math.max(MAX_BINS / 2, Math.floor(maxSteps / width) + 1);
  const bins = Array.from({ length: binCount }, (_, index) => groups.get(index) ?? []);
  const maxCount = Math.max(1, ...bins.map((bin) => bin.length));
  const columns = bins.map((bin, index) =>
    h(
      "div.bin",
      { title: `${formatCount(bin.length, "run")} of ${index * width} to ${(index + 1) * width - 1} steps` },
      h("span.column", {}, bin.length > 0 && String(bin.length), renderStackedBar(bin, "height", maxCount)),
      h("span.tick", {}, index % 2 === 0 && String(index * width)),
    ),
  );
  return renderChart("Runs by number of steps", [], h("div.bins", {}, columns));
}

function renderStackedBar(rows: RunRow[], dimension: "width" | "height", maxCount: number): HTMLElement {
  const groups = Map.groupBy(rows, getVerdict);
  const segments = VERDICTS.map((verdict) => {
    const runCount = groups.get(verdict)?.length;
    if (!runCount) return null;
    return setStyleProperty(
      h("i", { "data-series": verdict, title: `${runCount} ${verdict}` }),
      "flex-grow",
      String(runCount),
    );
  });
  return setStyleProperty(
    h("span.stack", {}, segments),
    dimension,
    `calc(var(--max-size) * ${rows.length / maxCount})`,
  );
}
