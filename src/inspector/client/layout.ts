import { createSvgElement, h, type KeyBindings } from "./dom.ts";
import { isExport } from "./poller.ts";

const SHORTCUTS = [
  ["j k", "Next or previous run, or step"],
  ["Enter", "Open the run"],
  ["/", "Filter the runs"],
  ["r", "Next refused or failed step"],
  ["o", "Expand or collapse the step"],
  ["g G", "First or last step"],
  ["d", "The diff"],
  ["a", "Next attempt"],
  ["[ ]", "Previous or next run"],
  ["Esc", "Back to the runs"],
  ["t", "Light or dark"],
] as const;

/** Creates the layout around every view: the top bar, the error banner and the keyboard help dialog. */
export function createLayout() {
  const main = h("main");
  const breadcrumb = h("nav.breadcrumb.truncate", { "aria-label": "Breadcrumb" });
  const alert = h("p.alert", { role: "alert", hidden: true });
  const liveStatus = h("span.live-status", { hidden: isExport }, "Live");
  const shortcuts = SHORTCUTS.flatMap(([keys, description]) => [
    h("dt", {}, ...keys.split(" ").map((key) => h("kbd", {}, key))),
    h("dd", {}, description),
  ]);
  const closeButton = h("button.button", { onclick: () => help.close() }, "Close");
  const help: HTMLDialogElement = h("dialog.card", {}, h("h2", {}, "Keys"), h("dl", {}, shortcuts), closeButton);
  const keys = { t: toggleTheme, "?": () => help.showModal() } satisfies KeyBindings;
  const themeButton = h("button.button", { onclick: keys.t }, "Theme");
  const helpButton = h("button.button.help-button", { onclick: keys["?"] }, "Keys");
  const brand = h("a.brand", { href: "#" }, renderLogo(), "Tsugi");
  const topBar = h("header.top-bar", {}, brand, breadcrumb, liveStatus, themeButton, helpButton);
  document.body.append(topBar, alert, main, help);

  function setError(error = ""): void {
    if (alert.textContent !== error) alert.textContent = error;
    alert.hidden = !error;
    liveStatus.hidden = isExport || Boolean(error);
  }
  return { main, breadcrumb, keys, setError };
}

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function renderLogo(): SVGElement {
  const path = createSvgElement("path", { d: "M15 1.5 10.5 9l4 5-5 8.5M10.5 9 2.5 8" });
  return createSvgElement(
    "svg",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    createSvgElement("circle", { cx: 12, cy: 12, r: 11 }),
    path,
  );
}
