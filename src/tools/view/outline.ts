import { type Definition, findDefinitions } from "../../syntax/index.ts";
import { suggestClosest } from "../../util/suggest.ts";
import type { TextFile } from "../text-file.ts";
import { Mistake } from "../tool.ts";
import { formatTruncatedList } from "../truncated-list.ts";

const MAX_ENTRIES = 40;

/** Lists the top-level definitions, with their members if all fit in `MAX_ENTRIES`. Returns "" if there are none. */
export async function formatOutline(file: TextFile): Promise<string> {
  const allDefinitions = await findDefinitions(file.path, file.bytes.toString());
  const withMembers = allDefinitions.filter(({ depth }) => depth <= 1);
  const selected = withMembers.length <= MAX_ENTRIES ? withMembers : allDefinitions.filter(({ depth }) => depth === 0);
  return formatDefinitions("Outline", selected);
}

/** Lists the direct children of a definition. Returns "" if there are none. */
export async function formatMembers(file: TextFile, { name, depth, line, endLine }: Definition): Promise<string> {
  const members = (await findDefinitions(file.path, file.bytes.toString()))
    .filter((member) => member.depth === depth + 1 && member.line >= line && member.line <= endLine)
    .map((member) => ({ ...member, name: member.name.slice(name.length + 1) }));
  return formatDefinitions(`Members of ${name}`, members);
}

function formatDefinitions(heading: string, allDefinitions: Definition[]): string {
  if (allDefinitions.length === 0) return "";
  const entries = formatTruncatedList(allDefinitions, MAX_ENTRIES, ({ name, line }) => `${name} ${line}`);
  return `${heading} (symbol, line): ${entries.join(", ")}`;
}

/** Returns the definitions whose qualified name equals or ends with `symbol`. Throws a `Mistake` if there is none. */
export async function findSymbol(file: TextFile, symbol: string): Promise<[Definition, ...Definition[]]> {
  const allDefinitions = await findDefinitions(file.path, file.bytes.toString());
  const qualifiedName = symbol.replace(/::|#/g, ".").replace(/\(\)$/, "");
  const [best, ...others] = [
    ...allDefinitions.filter(({ name }) => name === qualifiedName),
    ...allDefinitions.filter(({ name }) => name.endsWith(`.${qualifiedName}`)),
  ];
  if (best) return [best, ...others];
  const names = allDefinitions.map(({ name }) => name);
  const sameMember = names.filter((name) => name.split(".").at(-1) === qualifiedName.split(".").at(-1));
  const parent = allDefinitions.find(({ name }) => name === qualifiedName.replace(/\.[^.]*$/, ""));
  const message = `${file.path} does not define ${symbol}.`;
  if (parent && sameMember.length === 0)
    throw new Mistake(`${message}\n${await formatMembers(file, parent)}`.trimEnd());
  throw new Mistake(message + suggestClosest(qualifiedName, sameMember.length > 0 ? sameMember : names));
}
