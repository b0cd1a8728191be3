import type { Node } from "web-tree-sitter";
import { withSyntaxTree } from "../parsers/tree-sitter.ts";
import type { Definition } from "../types.ts";
import { createDefinition } from "./definition.ts";

/** The node types of each kind, across the grammars for Go, Rust, Java, Ruby, PHP and C++. */
const NODE_TYPES = {
  function: ["function_declaration", "function_definition", "function_item", "function_signature_item"],
  method: ["method_declaration", "method_elem", "constructor_declaration", "method", "singleton_method"],
  class: ["class_declaration", "record_declaration", "class_specifier", "class"],
  struct: ["struct_item", "union_item", "struct_specifier", "union_specifier"],
  enum: ["enum_declaration", "enum_item", "enum_specifier"],
  interface: ["interface_declaration", "annotation_type_declaration"],
  trait: ["trait_declaration", "trait_item"],
  impl: ["impl_item"],
  type: ["type_spec", "type_alias", "type_item", "type_definition"],
  module: ["mod_item", "namespace_definition", "module"],
  macro: ["macro_definition", "preproc_function_def"],
};

/** Without a body these nodes are references, as in `struct cart *c` or `mod tests;`. */
const NEEDS_BODY = /_specifier$|^mod_item$|^namespace_definition$/;

export function findTreeDefinitions(text: string, path: string): Promise<Definition[]> {
  const kinds = new Map(Object.entries(NODE_TYPES).flatMap(([kind, types]) => types.map((type) => [type, kind])));
  return withSyntaxTree(text, path, (root) => {
    const definitions: Definition[] = [];
    const stack: { end: number; definition: Definition }[] = [];
    for (const node of root.descendantsOfType([...kinds.keys()])) {
      const nameNode = getNameNode(node);
      if (!nameNode || (NEEDS_BODY.test(node.type) && !node.childForFieldName("body"))) continue;
      while ((stack.at(-1)?.end ?? Infinity) <= node.startIndex) stack.pop();
      const parent = stack.at(-1)?.definition;
      // Go declares a method outside its type, with a receiver.
      const receiver = node.childForFieldName("receiver")?.descendantsOfType("type_identifier")[0]?.text;
      const name = [receiver, normalizeName(nameNode.text)].filter(Boolean).join(".");
      // `typedef struct cart {...} cart` is a single definition.
      if (parent?.kind === "type" && node.type.endsWith("_specifier") && parent.name === name) continue;
      const { row, column } = node.endPosition;
      const [line, endLine] = [nameNode.startPosition.row + 1, column === 0 ? row : row + 1];
      const definition = createDefinition(parent, { name, kind: kinds.get(node.type) ?? "", line, endLine });
      definitions.push(definition);
      stack.push({ end: node.endIndex, definition });
    }
    return definitions;
  });
}

function getNameNode(node: Node): Node | null {
  if (node.type === "impl_item") return node.childForFieldName("type");
  return node.childForFieldName("name") ?? unwrapDeclarator(node.childForFieldName("declarator"));
}

/** C wraps a name in declarators: `*(*name)(void)`. */
function unwrapDeclarator(node: Node | null): Node | null {
  if (!node?.type.endsWith("_declarator")) return node;
  return unwrapDeclarator(node.childForFieldName("declarator") ?? node.lastNamedChild);
}

/** Converts `&'a Cart<T>::total` to `Cart.total`. */
function normalizeName(name: string): string {
  return name.replace(/^&('\w+ )?(mut )?|(?<!operator<?)<.*>/gs, "").replaceAll("::", ".");
}
