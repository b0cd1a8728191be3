import { getErrorMessage } from "../../util/errors.ts";
import type { Batch, Run } from "../run.ts";
import { createBatchView } from "./batch.ts";
import { getRunUrl, h, type KeyBindings, setChildren } from "./dom.ts";
import { createLayout } from "./layout.ts";
import { createPoller, isExport } from "./poller.ts";
import { createRunView } from "./run.ts";

const POLL_INTERVAL_MS = 1000;

const layout = createLayout();
const table = createBatchView();
const pollBatch = createPoller<Batch>("batch");
let batch: Batch | undefined;
let active: { file: string; view: ReturnType<typeof createRunView>; poll: () => Promise<Run | undefined> } | undefined;
let tableScrollY = 0;

function applyRoute(): void {
  const params = new URLSearchParams(location.hash.slice(1));
  const file = params.get("run");
  const previousFile = active?.file;
  if (!previousFile) tableScrollY = scrollY;
  const resource = `run/${encodeURIComponent(file ?? "")}`;
  active = file ? { file, view: createRunView(params), poll: createPoller(resource) } : undefined;
  setChildren(layout.main, active?.view.element ?? table.element);
  scrollTo(0, active ? 0 : tableScrollY);
  if (!active && previousFile) table.focus(previousFile);
  updateTitle();
}

function updateTitle(): void {
  const id = batch?.rows.find((row) => row.file === active?.file)?.id;
  document.title = `${id ?? batch?.name ?? "Runs"} · Tsugi`;
  setChildren(layout.breadcrumb, h("a", { href: "#" }, batch?.name), id && h("span", {}, id));
}

async function loadBatch(): Promise<void> {
  const latest = await pollBatch();
  if (!latest) return;
  const onlyRow = !batch && !active && latest.unread === 0 && latest.rows.length === 1 && latest.rows[0];
  batch = latest;
  table.update(batch);
  updateTitle();
  if (onlyRow) location.replace(getRunUrl(onlyRow.file));
}

async function loadRun(): Promise<void> {
  const { view, poll } = active ?? {};
  const run = await poll?.();
  if (run) view?.update(run);
}

async function runLoaders(...loaders: (() => Promise<void>)[]): Promise<void> {
  try {
    for (const loader of loaders) await loader();
    layout.setError();
  } catch (error) {
    layout.setError(getErrorMessage(error));
  }
}

function openAdjacent(offset: number): void {
  const file = active && table.getAdjacentFile(active.file, offset);
  if (file) location.hash = getRunUrl(file);
}

const runKeys = { Escape: () => location.assign("#"), "[": () => openAdjacent(-1), "]": () => openAdjacent(1) };

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (isTyping && event.key === "Escape") event.target.blur();
  // Some layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
  const hasModifier = event.metaKey || (event.ctrlKey && !event.altKey);
  if (isTyping || hasModifier || document.querySelector("dialog[open]")) return;
  const bindings: KeyBindings = { ...layout.keys, ...(active ? { ...runKeys, ...active.view.keys } : table.keys) };
  const handler = bindings[event.key];
  if (!handler) return;
  event.preventDefault();
  handler();
});
addEventListener("scrollend", () => active?.view.onScrollEnd());
addEventListener("hashchange", () => {
  applyRoute();
  runLoaders(loadRun);
});

history.scrollRestoration = "manual";
applyRoute();
await runLoaders(loadBatch, loadRun);
while (!isExport) {
  await new Promise((resolve) => setTimeout(resolve, batch?.unread && !document.hidden ? 20 : POLL_INTERVAL_MS));
  if (!document.hidden) await runLoaders(loadBatch, loadRun);
}
