import type { Node } from "oxc-parser";
import { parseScriptAst } from "../parsers/oxc.ts";
import { createPositionLookup } from "../text.ts";
import type { Definition } from "../types.ts";
import { createDefinition } from "./definition.ts";

const KINDS: Partial<Record<Node["type"], string>> = {
  FunctionDeclaration: "function",
  TSDeclareFunction: "function",
  FunctionExpression: "function",
  ArrowFunctionExpression: "function",
  TSEmptyBodyFunctionExpression: "function",
  TSMethodSignature: "function",
  ClassDeclaration: "class",
  ClassExpression: "class",
  TSInterfaceDeclaration: "interface",
  TSTypeAliasDeclaration: "type",
  TSEnumDeclaration: "enum",
  TSModuleDeclaration: "module",
};

export async function findScriptDefinitions(text: string, path: string): Promise<Definition[]> {
  const getPosition = createPositionLookup(text);
  const definitions: Definition[] = [];

  function visitNode(node: Node, parent: Definition | undefined, inFunction: boolean): void {
    const [nameNode, value] = getBinding(node);
    const isVariable = node.type === "VariableDeclarator" && !inFunction && !isImport(value);
    const kind = (value && KINDS[value.type]) ?? (isVariable ? "variable" : undefined);
    const name = nameNode && getName(nameNode);
    let scope = parent;
    if (nameNode && kind && name) {
      const [line, endLine] = [getPosition(nameNode.start).line, getPosition(node.end).line];
      scope = createDefinition(parent, { name, kind, line, endLine });
      definitions.push(scope);
    }
    const container = scope !== parent && value ? value : node;
    const isLocal = inFunction || KINDS[container.type] === "function";
    for (const child of Object.values(container).flat()) if (child?.type) visitNode(child, scope, isLocal);
  }

  visitNode(await parseScriptAst(text, path), undefined, false);
  return definitions;
}

/** Returns the name that `node` binds and the bound value. */
function getBinding(node: Node): [nameNode?: Node | null, value?: Node | null] {
  if (node.type === "VariableDeclarator") return [node.id, node.init];
  if (node.type === "AssignmentExpression") return [node.left, node.right];
  if ("key" in node) return [node.key, "value" in node ? node.value : node];
  return "id" in node ? [node.id, node] : [];
}

/** Shortens `Cart.prototype.total` to `Cart.total`, and `module.exports.total` to `total`. */
function getName(node: Node): string | undefined {
  if (node.type === "Literal") return String(node.value);
  if (node.type === "PrivateIdentifier") return `#${node.name}`;
  if (node.type === "Identifier") return node.name;
  if (node.type !== "MemberExpression" || node.computed) return undefined;
  const parts = [getName(node.object), getName(node.property)];
  return parts.filter((part) => part && !["prototype", "module", "exports"].includes(part)).join(".");
}

function isImport(node?: Node | null): boolean {
  if (node?.type === "MemberExpression") return isImport(node.object);
  return node?.type === "CallExpression" && getName(node.callee) === "require";
}
