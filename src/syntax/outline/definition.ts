import type { Definition } from "../types.ts";

export function createDefinition(parent: Definition | undefined, definition: Omit<Definition, "depth">): Definition {
  if (!parent) return { ...definition, depth: 0 };
  const isMethod = definition.kind === "function" && !["function", "method", "module"].includes(parent.kind);
  const kind = isMethod ? "method" : definition.kind;
  return { ...definition, name: `${parent.name}.${definition.name}`, kind, depth: parent.depth + 1 };
}
