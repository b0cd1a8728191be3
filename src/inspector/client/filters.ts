import type { RunRow } from "../run.ts";
import { h, setChildren } from "./dom.ts";

export const UNGRADED = "not graded";

export function getVerdict(row: RunRow): string {
  return row.verdict ?? UNGRADED;
}

export function createFilters(onChange: () => void) {
  const placeholder = "Filter by name, title or model";
  const search = h("input.search", { type: "search", placeholder, "aria-label": "Filter" });
  const status = h("select", { "aria-label": "Status" });
  const verdict = h("select", { "aria-label": "Verdict" });
  const cost = createRangeFilter("Cost");
  const steps = createRangeFilter("Steps");
  const element = h(
    "search.filters.flex-row",
    { oninput: onChange },
    search,
    status,
    verdict,
    cost.element,
    steps.element,
  );

  return {
    element,
    focus: () => search.focus(),
    updateOptions(rows: RunRow[]): void {
      setOptions(status, "Any status", ...new Set(rows.map((row) => row.status)));
      setOptions(verdict, "Any verdict", ...new Set(rows.map(getVerdict)));
    },
    toggleStatus(value: string): void {
      status.value = status.value === value ? "" : value;
      onChange();
    },
    apply(rows: RunRow[]): RunRow[] {
      const text = search.value.trim().toLowerCase();
      return rows
        .filter((row) => !status.value || row.status === status.value)
        .filter((row) => !verdict.value || getVerdict(row) === verdict.value)
        .filter((row) => `${row.id} ${row.file} ${row.title ?? ""} ${row.model ?? ""}`.toLowerCase().includes(text))
        .filter((row) => cost.includes(row.cost) && steps.includes(row.steps));
    },
  };
}

/** Preserves the selection, and skips the update if the options are unchanged, because the dropdown may be open. */
function setOptions(select: HTMLSelectElement, emptyLabel: string, ...values: string[]): void {
  const selected = select.value;
  const options = [...new Set(["", selected, ...values])].sort();
  if (options.length === select.length && options.every((value, index) => select.item(index)?.value === value)) return;
  setChildren(
    select,
    ...options.map((value) => h("option", { value, selected: value === selected }, value || emptyLabel)),
  );
}

function createRangeFilter(name: string) {
  const createInput = (bound: string) =>
    h("input", { type: "number", min: 0, step: "any", placeholder: bound, "aria-label": `${name}, ${bound}` });
  const [min, max] = [createInput("min"), createInput("max")];
  return {
    element: h("span.range", {}, name, min, "–", max),
    includes(value: number | null): boolean {
      if (!min.value && !max.value) return true;
      return value !== null && Number(min.value) <= value && value <= Number(max.value || Number.POSITIVE_INFINITY);
    },
  };
}
