// Renders the sections of the run view above the timeline.
import { formatCount, formatDollars } from "../../util/format.ts";
import { splitDiff, sumDiffStats } from "../diff.ts";
import { formatCompact, formatDuration } from "../labels.ts";
import { countRefused, getSteps, type Run } from "../run.ts";
import { type Child, h, renderBadge, renderDiffStat, renderTile } from "./dom.ts";
import { renderHeader, renderTruncated } from "./entries.ts";

export function renderTitle({ id, status, grade, agent, model, ms, reason }: Run): Child[] {
  return [
    h("div.headline.flex-row", {}, h("h1", {}, id), renderBadge(status), grade && renderBadge(grade.verdict)),
    h("p.subtitle", {}, [agent, model, ms && formatDuration(ms), reason].filter(Boolean).join(" · ")),
  ];
}

export function renderStats({ entries, attempts, usage, cost, patch }: Run): Child[] {
  const steps = getSteps(entries);
  const files = splitDiff(patch);
  const cached = usage?.cacheRead ? `${Math.round((100 * usage.cacheRead) / usage.input)}% of input cached` : "";
  const perStep = cost && steps.length > 0 ? `${formatDollars(cost / steps.length)} a step` : "";
  return [
    renderTile("Steps", String(steps.length), `${formatCount(countRefused(steps), "action")} refused`),
    renderTile(
      "Cost",
      formatDollars(cost),
      attempts.length > 0 ? `over ${formatCount(attempts.length, "attempt")}` : perStep,
    ),
    renderTile("Tokens", usage ? formatCompact(usage.input + usage.output) : "unknown", cached),
    renderTile("Diff", files.length > 0 ? renderDiffStat(sumDiffStats(files)) : "–", formatCount(files.length, "file")),
  ];
}

export function renderSummary({ problem, facts, grade }: Run): Child[] {
  const failed = grade?.failedTests ?? [];
  const factItems = Object.entries(facts).flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return [
    problem && renderCard("Problem", h("div.problem", {}, renderTruncated(problem))),
    failed.length > 0 &&
      renderCard(`${formatCount(failed.length, "test")} failed in grading`, renderTruncated(failed.join("\n"))),
    factItems.length > 0 &&
      h("details.collapsible.aside", {}, h("summary", {}, "Set-up"), h("dl.facts", {}, factItems)),
  ];
}

function renderCard(title: string, body: Child | Child[]): HTMLElement {
  return h("section.card.entry", {}, renderHeader(title), h("div", {}, body));
}
