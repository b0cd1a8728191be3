import type { Tool } from "./tool.ts";

/** The tools of one agent. Only a `ToolProvider` changes it. */
export class ToolRegistry {
  #tools: readonly Tool[] = [];

  /** In prompt order. A call resolves to the first tool with its name. */
  get all(): readonly Tool[] {
    return this.#tools;
  }

  has(name: string): boolean {
    return this.#tools.some((tool) => tool.name === name);
  }

  /** Replaces registered tools of the same name at their index, and inserts the others at `position`. */
  register(tools: Tool[], position: "start" | "end" = "end"): void {
    const added = tools.filter(({ name }) => !this.has(name));
    const kept = new Set(this.#tools.map((old) => tools.find(({ name }) => name === old.name) ?? old));
    this.#tools = position === "start" ? [...added, ...kept] : [...kept, ...added];
  }

  unregister(names: string[]): void {
    this.#tools = this.#tools.filter(({ name }) => !names.includes(name));
  }

  /** Replaces each registered tool with `transform(tool)`. */
  update(transform: (tool: Tool) => Tool): void {
    this.#tools = this.#tools.map(transform);
  }
}
