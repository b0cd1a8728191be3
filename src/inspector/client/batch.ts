import { formatDollars } from "../../util/format.ts";
import type { Batch, RunRow } from "../run.ts";
import { type Child, getRunUrl, h, renderBadge, renderDiffStat, setChildren } from "./dom.ts";
import { createFilters } from "./filters.ts";
import { renderBatchStats, renderStatusChart, renderStepHistogram } from "./overview.ts";
import { createListUpdater } from "./updaters.ts";

/** The number of rows appended each time the table's footer scrolls into view. */
const PAGE_SIZE = 100;
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

interface Column {
  name: string;
  numeric?: boolean;
  value(row: RunRow): string | number | null | undefined;
  cell(row: RunRow, subtitle?: string): Child | Child[];
}

const countChanges = (row: RunRow) => row.added + row.removed;
const NAME_COLUMN: Column = {
  name: "Run",
  value: (row) => row.id,
  cell: ({ id, file }, subtitle) => [h("a", { href: getRunUrl(file) }, id), h("small", {}, subtitle)],
};
const COLUMNS: Column[] = [
  NAME_COLUMN,
  { name: "Status", value: (row) => row.status, cell: (row) => renderBadge(row.status) },
  { name: "Verdict", value: (row) => row.verdict, cell: (row) => row.verdict && renderBadge(row.verdict) },
  { name: "Steps", numeric: true, value: (row) => row.steps, cell: (row) => String(row.steps) },
  { name: "Refused", numeric: true, value: (row) => row.refused, cell: (row) => row.refused > 0 && `${row.refused}` },
  { name: "Cost", numeric: true, value: (row) => row.cost, cell: (row) => formatDollars(row.cost) },
  { name: "Diff", numeric: true, value: countChanges, cell: (row) => countChanges(row) > 0 && renderDiffStat(row) },
  { name: "Updated", numeric: true, value: (row) => row.time, cell: (row) => DATE.format(row.time) },
];

export function createBatchView() {
  let batch: Batch = { name: "", rows: [], unread: 0 };
  let filteredRows: RunRow[] = [];
  let order = { column: NAME_COLUMN, descending: false };
  let limit = PAGE_SIZE;

  const filter = createFilters(render);
  const stats = h("dl.card.tiles");
  const charts = h("div.charts");
  const headings = COLUMNS.map((column) =>
    h("th", { scope: "col", "data-column": column.name }, h("button", { onclick: () => sortBy(column) }, column.name)),
  );
  const body = h("tbody");
  const updateRows = createListUpdater(body, renderRow);
  const footer = h("p.footer", { role: "status" });
  const table = h("table.runs", {}, h("thead", {}, h("tr", {}, headings)), body);
  const list = h("section.card", {}, filter.element, h("div.table-scroll", {}, table), footer);
  const element = h("div.batch", { hidden: true }, stats, charts, list);
  const onIntersect: IntersectionObserverCallback = ([entry]) => entry?.isIntersecting && ensureRendered(limit);
  new IntersectionObserver(onIntersect, { rootMargin: "600px" }).observe(footer);

  function sortBy(column: Column): void {
    order = { column, descending: column === order.column ? !order.descending : Boolean(column.numeric) };
    render();
  }

  function render(): void {
    filteredRows = sortRows(filter.apply(batch.rows), order.column, order.descending);
    setChildren(stats, renderBatchStats(filteredRows, batch.rows.length));
    setChildren(charts, renderStatusChart(filteredRows, filter.toggleStatus), renderStepHistogram(filteredRows));
    for (const [index, heading] of headings.entries()) {
      heading.ariaSort = COLUMNS[index] === order.column ? (order.descending ? "descending" : "ascending") : null;
    }
    renderRows();
  }

  function renderRows(): void {
    const focused = getFocusedFile();
    const rowsById = Map.groupBy(batch.rows, (row) => row.id);
    const rows = filteredRows.slice(0, limit);
    updateRows(rows.map((row) => ({ row, subtitle: rowsById.get(row.id)?.length === 1 ? row.title : row.file })));
    footer.textContent = formatFooter(batch, filteredRows.length, rows.length);
    getLink(findIndex(focused))?.focus({ preventScroll: true });
  }

  function ensureRendered(index: number): void {
    if (index < limit || index >= filteredRows.length) return;
    limit = index + PAGE_SIZE;
    renderRows();
  }

  const findIndex = (file?: string) => filteredRows.findIndex((row) => row.file === file);
  const getLink = (index: number) => body.rows[index]?.querySelector("a");
  const getFocusedFile = () => body.querySelector<HTMLElement>("tr:focus-within")?.dataset.file;
  function focusRow(index: number): void {
    ensureRendered(index);
    getLink(index)?.focus();
  }

  const moveFocus = (offset: number) => focusRow(findIndex(getFocusedFile()) + offset);
  return {
    element,
    keys: { j: () => moveFocus(1), k: () => moveFocus(-1), "/": filter.focus },
    focus: (file: string) => focusRow(findIndex(file)),
    getAdjacentFile: (file: string, offset: number) => filteredRows[findIndex(file) + offset]?.file,
    update(latest: Batch): void {
      batch = latest;
      element.hidden = false;
      filter.updateOptions(batch.rows);
      render();
    },
  };
}

function renderRow({ row, subtitle }: { row: RunRow; subtitle?: string }): HTMLElement {
  const cells = COLUMNS.map(({ name, cell }) => h("td", { "data-column": name }, cell(row, subtitle)));
  return h("tr", { "data-file": row.file }, cells);
}

/** Rows without a value sort last in both directions. */
function sortRows(rows: RunRow[], { value }: Column, descending: boolean): RunRow[] {
  const { compare } = new Intl.Collator("en", { numeric: true });
  return rows.toSorted((first, second) => {
    const [a, b] = [value(first) ?? null, value(second) ?? null];
    if (a === b) return compare(first.file, second.file);
    if (a === null || b === null) return a === null ? 1 : -1;
    const difference = typeof a === "number" ? a - Number(b) : compare(a, String(b));
    return descending ? -difference : difference;
  });
}

function formatFooter({ rows, unread }: Batch, matchCount: number, renderedCount: number): string {
  if (unread > 0) return `Reading ${unread} more…`;
  if (rows.length === 0) return "No runs yet. New .jsonl, .traj and .traj.json files appear automatically.";
  if (matchCount === 0) return "No run matches these filters.";
  return `Showing ${renderedCount} of ${matchCount}`;
}
