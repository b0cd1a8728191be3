// Live updates re-render only what changed, to preserve expanded elements, the text selection and the scroll position.
import { type Child, setChildren } from "./dom.ts";

export function createListUpdater<Item>(parent: HTMLElement, render: (item: Item, index: number) => HTMLElement) {
  let rendered: { json: string; element: HTMLElement }[] = [];
  return (items: Item[]): void => {
    for (const { element } of rendered.slice(items.length)) element.remove();
    rendered = items.map((item, index) => {
      const json = JSON.stringify(item);
      const previous = rendered[index];
      if (previous?.json === json) return previous;
      const element = render(item, index);
      if (previous) previous.element.replaceWith(element);
      else parent.append(element);
      return { json, element };
    });
  };
}

export function createSectionUpdater(parent: HTMLElement) {
  let rendered = "";
  return (inputs: unknown[], render: () => Child[]): void => {
    const json = JSON.stringify(inputs);
    if (json !== rendered) setChildren(parent, render());
    rendered = json;
  };
}
