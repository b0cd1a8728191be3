import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { Language as Grammar, type Node, Parser } from "web-tree-sitter";
import { detectLanguage, MAX_PARSE_SECONDS } from "../languages.ts";
import { enableBaselineWasm } from "./wasm.ts";

let runtimeReady: Promise<void> | undefined;
const grammars = new Map<string, Promise<Grammar>>();

export function getGrammar(path: string): Promise<Grammar> {
  const language = detectLanguage(path);
  const name = language === "c" ? "cpp" : `${language}`;
  const grammar = grammars.get(name) ?? loadGrammar(name);
  grammars.set(name, grammar);
  return grammar;
}

async function loadGrammar(name: string): Promise<Grammar> {
  if (!runtimeReady) enableBaselineWasm();
  runtimeReady ??= Parser.init();
  const file = createRequire(import.meta.url).resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`);
  const [bytes] = await Promise.all([readFile(file), runtimeReady]);
  return Grammar.load(bytes);
}

/** The tree is in wasm memory, and is freed when `callback` returns. */
export async function withSyntaxTree<T>(text: string, path: string, callback: (root: Node) => T): Promise<T> {
  const grammar = await getGrammar(path);
  const parser = new Parser().setLanguage(grammar);
  const deadline = performance.now() + MAX_PARSE_SECONDS * 1000;
  // Some grammars require a trailing newline.
  const source = text.endsWith("\n") ? text : `${text}\n`;
  const tree = parser.parse(source, null, { progressCallback: () => performance.now() > deadline });
  try {
    if (!tree) throw new Error("its parser took too long");
    return callback(tree.rootNode);
  } finally {
    tree?.delete();
    parser.delete();
  }
}
