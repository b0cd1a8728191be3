import { type Dirent, existsSync } from "node:fs";

// Matches many relative path patterns in one pass, which keeps a sandbox's start-up short.
// In each segment of a pattern, `a|b` matches either name, and a name may have one `*`.

/** Up to this many names are cheaper to probe than a directory such as /usr/bin is to list. */
const MAX_PROBED_NAMES = 8;

export type DirectoryLister = (directory: string) => Dirent[];

interface PatternNode<T> {
  value?: T;
  literals: Map<string, PatternNode<T>>;
  wildcards: { start: string; end: string; node: PatternNode<T> }[];
}

export function buildPatternTree<T>(patterns: [pattern: string, value: T][]): PatternNode<T> {
  const createNode = (): PatternNode<T> => ({ literals: new Map(), wildcards: [] });
  const addChild = (parent: PatternNode<T>, name: string) => {
    const [start = "", end] = name.split("*");
    const node = parent.literals.get(name) ?? createNode();
    if (end === undefined) parent.literals.set(name, node);
    else parent.wildcards.push({ start, end, node });
    return node;
  };
  const root = createNode();
  for (const [pattern, value] of patterns) {
    let nodes = [root];
    for (const segment of pattern.split("/")) {
      nodes = nodes.flatMap((node) => segment.split("|").map((name) => addChild(node, name)));
    }
    for (const node of nodes) node.value = value;
  }
  return root;
}

/** Calls `visit` with each path under `directory` that matches a pattern of `tree`, and that pattern's value. */
export function visitMatches<T>(
  directory: string,
  tree: PatternNode<T>,
  listDirectory: DirectoryLister,
  visit: (path: string, value: T) => void,
): void {
  if (tree.value !== undefined) visit(directory, tree.value);
  const parent = directory === "/" ? "" : directory;
  const names =
    tree.wildcards.length === 0 && tree.literals.size <= MAX_PROBED_NAMES
      ? [...tree.literals.keys()].filter((name) => existsSync(`${parent}/${name}`))
      : listDirectory(directory).map(({ name }) => name);
  for (const name of names) {
    const literal = tree.literals.get(name);
    if (literal) visitMatches(`${parent}/${name}`, literal, listDirectory, visit);
    for (const { start, end, node } of tree.wildcards) {
      if (name.startsWith(start) && name.endsWith(end)) visitMatches(`${parent}/${name}`, node, listDirectory, visit);
    }
  }
}
