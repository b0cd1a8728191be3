import { scanPython } from "../parsers/python.ts";
import type { Definition } from "../types.ts";
import { createDefinition } from "./definition.ts";

const HEADER = /(?:async[ \t]+)?(def|class)[ \t]+([^\s(:[]+)/y;

export function findPythonDefinitions(text: string): Definition[] {
  const definitions: Definition[] = [];
  const stack: { indent: number; definition: Definition }[] = [];
  let lastLine = 0;

  function closeDefinitions(indent: number): void {
    for (let top = stack.at(-1); top && top.indent >= indent; top = stack.at(-1)) {
      top.definition.endLine = lastLine;
      stack.pop();
    }
  }

  for (const { line, endLine, start, indent } of scanPython(text).statements) {
    closeDefinitions(indent);
    lastLine = endLine;
    HEADER.lastIndex = start;
    const header = HEADER.exec(text);
    if (!header?.[2]) continue;
    const kind = header[1] === "def" ? "function" : "class";
    const definition = createDefinition(stack.at(-1)?.definition, { name: header[2], kind, line, endLine });
    definitions.push(definition);
    stack.push({ indent, definition });
  }
  closeDefinitions(0);
  return definitions;
}
