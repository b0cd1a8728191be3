import { formatDollars } from "../../util/format.ts";
import { formatLeftOutPaths } from "../../workspace/generated-files.ts";
import { type AttemptOutcome, type Entry, getSteps, type Run, type Step, UNFINISHED } from "../run.ts";
import { type Child, h, type KeyBindings, renderBadge, setChildren } from "./dom.ts";
import { getStepBadge, renderEntry } from "./entries.ts";
import { renderPatch } from "./patch.ts";
import { renderPlots } from "./plot.ts";
import { renderStats, renderSummary, renderTitle } from "./run-summary.ts";
import { createListUpdater, createSectionUpdater } from "./updaters.ts";

/** `params` holds the URL fragment's `run` and, once selected, `attempt` and `step`. */
export function createRunView(params: URLSearchParams) {
  let run: Run | undefined;
  let attempt: AttemptOutcome | undefined;
  let steps: Step[] = [];
  let current = 0;

  const showDiff = () => scrollToElement(diff);
  const title = h("header.title");
  const stats = h("dl.card.tiles");
  const tabs = h("nav.attempts.flex-row", { "aria-label": "Attempts" });
  const charts = h("div.charts");
  const summary = h("div.column");
  const timeline = h("div.column");
  const diff = h("section.column.diff", { tabindex: -1 });
  const stepList = h("div.outline-steps");
  const diffLabel = [h("span.number", {}, "±"), h("span.name", {}, "Diff")];
  const diffButton = h("button.outline-item", { onclick: showDiff }, diffLabel);
  const outline = h("nav.outline", { "aria-label": "Steps" }, stepList, diffButton);
  const body = h("div.column", {}, title, stats, tabs, charts, summary, timeline, diff);
  const element = h("div.run", { hidden: true }, outline, body);

  const updateEntries = createListUpdater<Entry>(timeline, renderEntry);
  const updateOutline = createListUpdater<Step>(stepList, (step, index) =>
    renderOutlineItem(step, index + 1, goToStep),
  );
  const updateSummary = createSectionUpdater(summary);
  const updateDiff = createSectionUpdater(diff);

  function render(run: Run): void {
    const { attempts, problem, facts, grade } = run;
    const selections = run.entries.filter((entry) => entry.kind === "selection").slice(-1);
    const requested = Number(params.get("attempt") ?? run.winner);
    attempt = attempts.find(({ number }) => number === requested) ?? attempts[0];
    const entries = run.entries.filter((entry) => entry.attempt === undefined || entry.attempt === attempt?.number);
    steps = getSteps(entries);
    // Prefer the top-level patch, which may have been changed after the winner was selected.
    const isFinal = !attempt || (attempt.number === run.winner && run.status !== UNFINISHED);
    const { patch, status } = isFinal ? run : (attempt ?? run);
    const heading = isFinal ? "Final diff" : `Diff of attempt ${attempt?.number}`;
    const leftOut = (isFinal && run.leftOut) || [];

    setChildren(title, renderTitle(run));
    setChildren(stats, renderStats(run));
    setChildren(tabs, attempts.map(renderTab));
    setChildren(charts, renderPlots(steps, goToStep));
    updateSummary([selections, problem, facts, grade], () => [...selections.map(renderEntry), ...renderSummary(run)]);
    updateEntries(entries.filter((entry) => entry.kind !== "selection"));
    updateOutline(steps);
    updateDiff([heading, patch, status], () => renderDiffSection(heading, patch, status, leftOut));
    highlightStep();
  }

  function renderTab({ number, status, cost }: AttemptOutcome): HTMLElement {
    return h(
      "button.button",
      { "aria-pressed": String(number === attempt?.number), onclick: () => selectAttempt(number) },
      h("b", {}, `Attempt ${number}`),
      number === run?.winner ? renderBadge("chosen", "success") : status,
      h("span.stats", {}, formatDollars(cost)),
    );
  }

  function selectAttempt(number: number): void {
    current = 0;
    params.delete("step");
    setUrlParam("attempt", number);
    if (run) render(run);
  }

  function setUrlParam(name: string, value: number): void {
    params.set(name, String(value));
    history.replaceState(null, "", `#${params}`);
  }

  const getCards = () => timeline.querySelectorAll<HTMLElement>(".step");

  function highlightStep(): void {
    for (const item of element.querySelectorAll("[aria-current]")) item.ariaCurrent = null;
    const row = stepList.children[current - 1] as HTMLElement | undefined;
    for (const item of [getCards()[current - 1], row]) if (item) item.ariaCurrent = "step";
    if (row) stepList.scrollTop = row.offsetTop - stepList.clientHeight / 2;
  }

  function goToStep(position: number): void {
    const card = getCards()[position - 1];
    if (!card) return;
    current = position;
    highlightStep();
    scrollToElement(card);
    setUrlParam("step", position);
  }

  /** If the current step has scrolled out of view, makes the step near the top of the viewport current. */
  function onScrollEnd(): void {
    const bounds = getCards()[current - 1]?.getBoundingClientRect();
    if (bounds && bounds.bottom > 0 && bounds.top < innerHeight) return;
    current = [...getCards()].findLastIndex((card) => card.getBoundingClientRect().top < innerHeight / 3) + 1;
    highlightStep();
  }

  function goToNextError(): void {
    const errorPositions = steps.flatMap((step, index) => (getStepBadge(step) ? index + 1 : []));
    goToStep(errorPositions.find((position) => position > current) ?? errorPositions[0] ?? 0);
  }

  function toggleStep(): void {
    const sections = [...(getCards()[current - 1]?.querySelectorAll("details") ?? [])];
    const open = sections.some((section) => !section.open);
    for (const section of sections) section.open = open;
  }

  function selectNextAttempt(): void {
    const next = attempt && run?.attempts[(run.attempts.indexOf(attempt) + 1) % run.attempts.length];
    if (next) selectAttempt(next.number);
  }

  const keys: KeyBindings = {
    j: () => (current < steps.length ? goToStep(current + 1) : showDiff()),
    k: () => (current > 1 ? goToStep(current - 1) : scrollTo(0, 0)),
    g: () => goToStep(1),
    G: () => goToStep(steps.length),
    r: goToNextError,
    o: toggleStep,
    d: showDiff,
    a: selectNextAttempt,
  };

  function update(latest: Run): void {
    const isFirstUpdate = !run;
    const isAtBottom = scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 40;
    run = latest;
    element.hidden = false;
    render(run);
    if (isFirstUpdate) goToStep(Number(params.get("step")));
    else if (isAtBottom) scrollTo(0, document.documentElement.scrollHeight);
  }
  return { element, keys, update, onScrollEnd };
}

function scrollToElement(element: HTMLElement): void {
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}

function renderOutlineItem(step: Step, position: number, onSelect: (position: number) => void): HTMLElement {
  const text = (step.actions[0]?.command || step.thought).trim().slice(0, 80);
  const [name = "", ...rest] = text.replace(/\n.*/s, "").split(" ");
  return h(
    "button.outline-item",
    { onclick: () => onSelect(position), "data-tone": getStepBadge(step)?.tone, tabindex: -1 },
    h("span.number", {}, step.shared ? "·" : String(step.number)),
    h("span.name.truncate", {}, h("b", {}, name || "…"), ` ${rest.join(" ")}`),
  );
}

function renderDiffSection(heading: string, patch: string, status: string, leftOut: string[]): Child[] {
  const emptyMessage = status === UNFINISHED ? "The diff appears when the run ends." : "No change was made.";
  return [
    h("h2", {}, heading),
    ...(patch.trim() ? renderPatch(patch) : [h("p.subtitle", {}, emptyMessage)]),
    leftOut.length > 0 && h("p.subtitle", {}, `Left out of the patch: ${formatLeftOutPaths(leftOut)}`),
  ];
}
