// Strings reach the page only as text nodes and attribute values made here, never as markup.
import type { DiffStat } from "../diff.ts";
import { getTone, type Tone } from "../labels.ts";

export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;

/** `h("p.note.faint", { title, onclick }, "text")` */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  selector: Tag | `${Tag}.${string}`,
  attributes: Attributes = {},
  ...children: (Child | Child[])[]
): HTMLElementTagNameMap[Tag] {
  const [tag, ...classes] = selector.split(".");
  const element = withAttributes(document.createElement(tag as Tag), attributes);
  if (classes.length > 0) element.className = classes.join(" ");
  return setChildren(element, ...children);
}

export function createSvgElement(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return setChildren(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
}

/** Replaces the children of `element`. */
export function setChildren<Parent extends Element>(element: Parent, ...children: (Child | Child[])[]): Parent {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function withAttributes<Target extends Element>(element: Target, attributes: Attributes): Target {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/** The CSP forbids `style` attributes, but allows the CSSOM. */
export function setStyleProperty<Target extends HTMLElement>(element: Target, property: string, value: string): Target {
  element.style.setProperty(property, value);
  return element;
}

export function renderBadge(label: string, tone: Tone = getTone(label)): HTMLElement {
  return h("span.badge", { "data-tone": tone }, label);
}

export function renderTile(label: string, value: Child, detail: Child): HTMLElement {
  return h("div.tile", {}, h("dt", {}, label), h("dd.value", {}, value), h("dd.detail", {}, detail));
}

export function renderChart(title: string, legend: string[], ...body: Child[]): HTMLElement {
  const items = legend.map((series) => h("span.legend-item", {}, h("i", { "data-series": series }), series));
  return h(
    "figure.card.chart",
    {},
    h("figcaption.flex-row", {}, h("h2", {}, title), h("span.legend.flex-row", {}, items)),
    body,
  );
}

export function renderDiffStat({ added, removed }: DiffStat): HTMLElement {
  return h("span.diffstat", {}, h("ins", {}, `+${added}`), " ", h("del", {}, `−${removed}`));
}

export function getRunUrl(file: string): string {
  return `#${new URLSearchParams({ run: file })}`;
}

/** Maps `KeyboardEvent.key` to its handler. */
export type KeyBindings = Record<string, () => void>;
