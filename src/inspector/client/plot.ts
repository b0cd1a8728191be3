import { formatDollars } from "../../util/format.ts";
import { formatCompact, formatStepTitle } from "../labels.ts";
import { countRefused, type Step, sum } from "../run.ts";
import { createSvgElement, h, renderChart } from "./dom.ts";

/** Maps each series' label, which also selects its colour in the CSS, to its value for a step. */
type Series = Record<string, (step: Step) => number>;

const TOKEN_SERIES: Series = {
  cached: ({ usage }) => usage?.cacheRead ?? 0,
  "new input": ({ usage }) => (usage ? usage.input - usage.cacheRead : 0),
  output: ({ usage }) => usage?.output ?? 0,
};
const COST_SERIES: Series = { cost: ({ cost }) => cost ?? 0 };
const TEXT_SERIES: Series = {
  observed: ({ actions }) => sum(actions.map(({ output }) => output.length)),
  written: ({ thought, actions }) => thought.length + sum(actions.map(({ command }) => command.length)),
};
/** As a fraction of the plot's width, so that a short run has narrow bars. */
const MAX_BAR_WIDTH = 0.06;

type OnSelect = (position: number) => void;

export function renderPlots(steps: Step[], onSelect: OnSelect): HTMLElement[] {
  if (steps.length === 0) return [];
  const sizePlot = steps.some((step) => step.usage?.input)
    ? renderPlot("Tokens by step", TOKEN_SERIES, steps, onSelect)
    : renderPlot("Characters by step (no tokens recorded)", TEXT_SERIES, steps, onSelect);
  return steps.some((step) => step.cost)
    ? [sizePlot, renderPlot("Cost by step", COST_SERIES, steps, onSelect)]
    : [sizePlot];
}

function renderPlot(title: string, seriesByLabel: Series, steps: Step[], onSelect: OnSelect): HTMLElement {
  const format = seriesByLabel === COST_SERIES ? formatDollars : formatCompact;
  const series = Object.entries(seriesByLabel);
  const count = steps.length;
  const getHeight = (step: Step, layers: number) => sum(series.slice(0, layers).map(([, getValue]) => getValue(step)));
  const axisMax = roundUp(steps.reduce((max, step) => Math.max(max, getHeight(step, series.length)), 0) || 1);
  const gap = count > 120 ? 0 : Math.max(0.14, (1 - MAX_BAR_WIDTH * count) / 2);
  const toBarPath = (index: number, from: number, to: number) =>
    `M${index + gap} ${from}V${to}h${1 - 2 * gap}V${from}z`;
  const getY = (step: Step, layers: number) => 100 - (100 * getHeight(step, layers)) / axisMax;

  const bars = series.map(([label], layer) => {
    const d = steps.map((step, index) => toBarPath(index, getY(step, layer), getY(step, layer + 1))).join("");
    return createSvgElement("path", { "data-series": label, d });
  });
  const refusals = steps.map((step, index) => (countRefused([step]) > 0 ? toBarPath(index, 103, 107) : "")).join("");
  const cursor = createSvgElement("rect", { class: "cursor", width: 1, height: 100 });
  const tooltip = h("span.tooltip");
  const getIndex = (event: Event) => {
    const { left, width } = canvas.getBoundingClientRect();
    const index = Math.floor((((event as MouseEvent).clientX - left) / width) * count);
    return Math.max(0, Math.min(count - 1, index));
  };
  const showTooltip = (event: Event) => {
    const index = getIndex(event);
    const step = steps[index] as Step;
    cursor.setAttribute("x", String(index));
    const values = series.map(([label, getValue]) => `${format(getValue(step))} ${series.length > 1 ? label : ""}`);
    tooltip.textContent = [formatStepTitle(step), ...values].join(" · ");
  };
  const attributes = { viewBox: `0 0 ${count} 107`, preserveAspectRatio: "none", role: "img", "aria-label": title };
  const canvas: SVGElement = createSvgElement(
    "svg",
    { ...attributes, onpointermove: showTooltip, onclick: (event) => onSelect(getIndex(event) + 1) },
    createSvgElement("path", { class: "grid", d: `M0 0h${count}M0 50h${count}M0 100h${count}` }),
    cursor,
    ...bars,
    createSvgElement("path", { "data-series": "refused", d: refusals }),
  );
  const scale = h(
    "div.scale",
    {},
    ...[axisMax, axisMax / 2, 0].map((value) => h("span", {}, value ? format(value) : "0")),
  );
  const axis = h("div.axis", {}, h("span", {}, "step 1"), tooltip, h("span", {}, `step ${count}`));
  const legend = series.length > 1 ? Object.keys(seriesByLabel) : [];
  if (refusals) legend.push("refused");
  return renderChart(title, legend, h("div.plot", {}, scale, canvas, axis));
}

/** Rounds up to an axis maximum whose half is also a round number. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((multiple) => multiple * unit >= value) ?? 10);
}
