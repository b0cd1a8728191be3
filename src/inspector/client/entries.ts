// Renders the entries of a run's timeline.
import { formatCount } from "../../util/format.ts";
import { describeTests, formatDuration, formatStepStats, formatStepTitle, STATUS_BADGES } from "../labels.ts";
import type { Action, Entry, Step } from "../run.ts";
import { type Child, h, renderBadge } from "./dom.ts";

const PREVIEW_LINES = 12;
const PREVIEW_CHARACTERS = 2000;

export function renderEntry(entry: Entry): HTMLElement {
  switch (entry.kind) {
    case "step":
      return renderStep(entry);
    case "collapsed":
      return h("div.aside", {}, renderCollapsible(entry.title, entry.text));
    case "note":
      return h("div.aside.note", {}, renderTruncated(entry.text));
    case "tests": {
      const { title, label, tone } = describeTests(entry);
      const { failures = [] } = entry;
      const failureList =
        failures.length > 0 && renderCollapsible(formatCount(failures.length, "failure"), failures.join("\n"));
      const header = renderHeader(title, renderBadge(label, tone));
      return h("article.card.entry.tests", {}, header, renderTerminal(entry.command, entry.output, [], failureList));
    }
    case "selection": {
      const candidates = entry.candidates.map(({ attempt, status, evidence }) =>
        h(
          "li",
          { "data-chosen": attempt === entry.winner },
          h("header.flex-row", {}, h("h4", {}, `Attempt ${attempt}`), renderBadge(status)),
          h("ul", {}, ...evidence.map((fact) => h("li", {}, renderProse(fact)))),
        ),
      );
      const title = renderHeader(`Attempt ${entry.winner} was chosen`);
      return h("article.card.entry.selection", {}, title, renderProse(entry.reason), h("ol", {}, candidates));
    }
  }
}

/** Returns the badge of the most severe action status, or undefined if every action is "ok". */
export function getStepBadge({ actions }: Step) {
  return Object.entries(STATUS_BADGES).find(([status]) => actions.some((action) => action.status === status))?.[1];
}

export function renderHeader(title: string, ...items: Child[]): HTMLElement {
  return h("header.flex-row", {}, h("h3", {}, title), items);
}

function renderStep(step: Step): HTMLElement {
  const badge = getStepBadge(step);
  const stats = h("span.stats", {}, formatStepStats(step));
  return h(
    "article.card.entry.step",
    { "data-step": step.number, "data-tone": badge?.tone, tabindex: -1 },
    renderHeader(formatStepTitle(step), badge && renderBadge(badge.label, badge.tone), stats),
    step.reasoning && renderCollapsible("Reasoning", step.reasoning),
    step.thought.trim() && renderProse(step.thought),
    step.actions.map((action) => renderAction(action, step.actions.length > 1)),
  );
}

function renderAction({ command, status, output, shown, ms }: Action, showBadge: boolean): HTMLElement {
  const badge = status === "ok" ? undefined : STATUS_BADGES[status];
  const stats = [showBadge && badge && renderBadge(badge.label, badge.tone), ms !== undefined && formatDuration(ms)];
  const view = renderTerminal(command, output, stats, shown && renderCollapsible("As the model saw it", shown));
  if (badge) view.dataset.tone = badge.tone;
  return view;
}

function renderTerminal(command: string, output: string, stats: Child[] = [], extra?: Child): HTMLElement {
  const action =
    command.trim() && h("div.action", {}, h("div.command", {}, renderTruncated(command)), h("span.stats", {}, stats));
  return h("div.terminal", {}, action, output.trim() && h("div.observation", {}, renderTruncated(output)), extra);
}

/** Renders `text` as a paragraph, with backtick spans as inline code. */
function renderProse(text: string): HTMLElement {
  const parts = text.trim().split(/(?<!`)`([^`\n]{1,200})`(?!`)/);
  return h("p.prose", {}, ...parts.map((part, index) => (index % 2 ? h("code", {}, part) : part)));
}

function renderCollapsible(title: string, text: string): HTMLElement {
  return h("details.collapsible", {}, h("summary", {}, title), h("pre", {}, text.trim()));
}

/** Renders a preview, with the remainder in a `<details>` element, which the browser's find still searches. */
export function renderTruncated(fullText: string): HTMLElement[] {
  const text = fullText.replace(/^[\r\n]+/, "").trimEnd();
  const lines = text.split("\n");
  const preview = lines.length > PREVIEW_LINES + 3 ? lines.slice(0, PREVIEW_LINES).join("\n") : text;
  const head = preview.slice(0, PREVIEW_CHARACTERS);
  if (head === text) return [h("pre", {}, text)];
  const rest = text.slice(head.length).replace(/^\n/, "");
  const summary = h("summary", {}, formatCount(rest.split("\n").length, "more line"));
  return [h("pre", {}, head), h("details.more", {}, summary, h("pre", {}, rest))];
}
