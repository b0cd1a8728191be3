import * as z from "zod";
import type { Image } from "../../model/types.ts";
import { createDefinitionMatcher, type Definition, findDefinitions } from "../../syntax/index.ts";
import { readImage } from "../image.ts";
import { findMatches } from "../search/matches.ts";
import { readTextFile, type TextFile } from "../text-file.ts";
import { defineTool, type FileContext, Mistake, type Tool } from "../tool.ts";
import { formatTruncatedList } from "../truncated-list.ts";
import { findSymbol } from "../view/outline.ts";
import { formatLineRangeError, truncateLine } from "../view/window.ts";
import { formatPath } from "./paths.ts";

/** A longer file gives its outline, which with one more call costs less than the whole. */
const MAX_WHOLE_FILE_BYTES = 8000;
const MAX_OUTLINE_ENTRIES = 120;
const MAX_LINE_LENGTH = 2000;
const MAX_DEFINITIONS = 3;
/** `FILE:LINE` shows the enclosing definition up to this length, and otherwise this many lines on each side. */
const [MAX_ENCLOSING_LINES, CONTEXT_LINES] = [120, 20];
const IMAGE_PATH = /\.(png|jpe?g|webp)$/i;
const SELECTOR = /^(.*?)(?::(\d+(?:-\d*)?(?:,\d+(?:-\d*)?)*)|#([^#/]+))$/;
/** Decorators, attributes and comments that belong to the definition below them. */
const PREAMBLE = /^\s*(@|#(?!include|define|if|else|endif)|\/\/|\/?\*)/;

export const createReadTool = (): Tool =>
  defineTool({
    name: "read",
    description:
      "Each path is FILE (its outline if long), FILE:10-80, FILE:25 (its function), FILE#Cart.total, or #Cart.total to find it.",
    parameters: z.object({ paths: z.preprocess((paths) => [paths].flat(), z.array(z.string()).min(1)) }),
    advertisedParameters: z.object({ paths: z.array(z.string()) }),
    // The shell has a builtin of this name.
    stub: false,
    async run({ paths }, context: FileContext) {
      const [sections, images]: [string[], Image[]] = [[], []];
      let failureCount = 0;
      for (const request of paths) {
        try {
          if (IMAGE_PATH.test(request)) images.push(await readImage(await context.resolve(request), context));
          sections.push(
            IMAGE_PATH.test(request) ? `== ${request} (image ${images.length})` : await readRequest(request, context),
          );
        } catch (error) {
          if (!(error instanceof Mistake)) throw error;
          failureCount++;
          sections.push(error.message.replaceAll(`${context.root}/`, ""));
        }
      }
      const status = failureCount === paths.length ? "failed" : "ok";
      return { output: sections.join("\n"), status, ...(images.length > 0 && { images }) };
    },
  });

async function readRequest(request: string, context: FileContext): Promise<string> {
  const [, prefix, ranges, symbols] = SELECTOR.exec(request) ?? [];
  if (prefix === "" && symbols) return joinAll(symbols.split(","), (symbol) => findInRepository(symbol, context));
  // A file's name may itself look like a selector.
  const isSelector =
    prefix !== undefined && (await context.shell.read(await context.resolve(request))).kind === "missing";
  const file = await readTextFile(await context.resolve(isSelector ? prefix : request), context);
  context.linter.warm(file.path);
  if (isSelector && ranges) return joinAll(ranges.split(","), (range) => formatRange(file, range, context));
  if (isSelector && symbols)
    return joinAll(symbols.split(","), async (symbol) =>
      formatDefinitions(file, await findSymbol(file, symbol), context),
    );

  const definitions = file.bytes.length > MAX_WHOLE_FILE_BYTES ? await listDefinitions(file) : [];
  if (definitions.length === 0) return formatSection(file, 1, file.lineCount, context);
  return `== ${formatPath(file.path, context)} has ${file.lineCount} lines. Its outline:\n${formatOutline(definitions, 0)}`;
}

async function joinAll(items: string[], format: (item: string) => Promise<string>): Promise<string> {
  const sections: string[] = [];
  for (const item of items) sections.push(await format(item.trim()));
  return sections.join("\n");
}

const listDefinitions = (file: TextFile) => findDefinitions(file.path, file.bytes.toString());

async function formatRange(file: TextFile, range: string, context: FileContext): Promise<string> {
  const [start = "", end] = range.split("-");
  const first = Math.max(1, Number(start));
  if (first > Math.max(1, file.lineCount)) throw new Mistake(formatLineRangeError(file, first));
  if (end && Number(end) < first) throw new Mistake(`Invalid range ${range}: the last line is before the first.`);
  if (end !== undefined) return formatSection(file, first, end ? Number(end) : file.lineCount, context);

  const enclosing = (await listDefinitions(file)).findLast(({ line, endLine }) => line <= first && first <= endLine);
  if (enclosing && enclosing.endLine - enclosing.line < MAX_ENCLOSING_LINES)
    return formatDefinitions(file, [enclosing], context);
  return formatSection(file, Math.max(1, first - CONTEXT_LINES), first + CONTEXT_LINES, context);
}

/** Shows each definition whole, or its members if it is over the output limit. */
async function formatDefinitions(file: TextFile, definitions: Definition[], context: FileContext): Promise<string> {
  const sections: string[] = [];
  for (const { name, line, endLine, depth } of definitions.slice(0, MAX_DEFINITIONS)) {
    let first = line;
    while (first > 1 && PREAMBLE.test(file.getLine(first - 1))) first--;
    const isTooLong = file.getLineOffset(endLine + 1) - file.getLineOffset(first) > context.settings.max_output_bytes;
    const members = isTooLong
      ? (await listDefinitions(file)).filter((member) => member.line > line && member.line <= endLine)
      : [];
    const outline = `== ${name} is ${formatPath(file.path, context)}:${first}-${endLine}. Its members:\n${formatOutline(members, depth + 1)}`;
    sections.push(members.length > 0 ? outline : formatSection(file, first, endLine, context));
  }
  const others = definitions.slice(MAX_DEFINITIONS).map(({ name, line }) => `${name} ${line}`);
  return [...sections, ...(others.length > 0 ? [`Also: ${others.slice(0, MAX_OUTLINE_ENTRIES).join(", ")}`] : [])].join(
    "\n",
  );
}

/** The lines have no numbers, so that they can be copied into an edit. */
function formatSection(file: TextFile, first: number, requestedLast: number, context: FileContext): string {
  const lines: string[] = [];
  let byteCount = 0;
  for (const number of file.listLineNumbers(first, requestedLast)) {
    const line = truncateLine(file.getLine(number), MAX_LINE_LENGTH);
    byteCount += Buffer.byteLength(line) + 1;
    if (byteCount > context.settings.max_output_bytes && lines.length > 0) break;
    lines.push(line);
  }
  const last = first + lines.length - 1;
  const position = first === 1 && last === file.lineCount ? "" : `:${first}-${last} of ${file.lineCount}`;
  const cutNote = last < Math.min(requestedLast, file.lineCount) ? ` (cut; continue from ${last + 1})` : "";
  return [`== ${formatPath(file.path, context)}${position}${cutNote}`, ...lines].join("\n");
}

/** Lists the definitions at `depth` with their start lines, each followed by its members if all fit. */
function formatOutline(definitions: Definition[], depth: number): string {
  const withMembers = definitions.filter((definition) => definition.depth <= depth + 1);
  const selected =
    withMembers.length <= MAX_OUTLINE_ENTRIES
      ? withMembers
      : withMembers.filter((definition) => definition.depth === depth);
  const formatEntry = (entry: Definition) =>
    `${entry.depth > depth ? entry.name.slice(entry.name.lastIndexOf(".")) : entry.name} ${entry.line}`;
  return formatTruncatedList(selected, MAX_OUTLINE_ENTRIES, formatEntry).join(", ");
}

/** Searches the repository for the files that define `symbol`, and shows the first few definitions. */
async function findInRepository(symbol: string, context: FileContext): Promise<string> {
  const name = symbol.replace(/\(\)$/, "").split(/\.|::/).at(-1) ?? "";
  const isDefinition = createDefinitionMatcher(name);
  const { matches = [] } = (name && (await findMatches({ term: name, directory: context.root }, context))) || {};
  const candidates = matches.filter(({ text }) => isDefinition(text) && text.split(/[^\p{L}\p{N}_$]+/u).includes(name));
  const [sections, otherLocations]: [string[], string[]] = [[], []];
  for (const path of [...new Set(candidates.map((match) => match.path))].sort().slice(0, MAX_OUTLINE_ENTRIES)) {
    const file = await readTextFile(`${context.root}/${path}`, context);
    const definitions = await findSymbol(file, symbol).catch(() => []);
    if (definitions.length === 0) continue;
    if (sections.length < MAX_DEFINITIONS) sections.push(await formatDefinitions(file, definitions, context));
    else otherLocations.push(`${path}:${definitions[0]?.line}`);
  }
  if (sections.length > 0)
    return [...sections, ...(otherLocations.length > 0 ? [`Also in: ${otherLocations.join(", ")}`] : [])].join("\n");
  const rows = formatTruncatedList(
    candidates.length > 0 ? candidates : matches,
    10,
    ({ path, line, text }) => `${path}:${line}: ${truncateLine(text.trim(), 160)}`,
  );
  throw new Mistake([`No definition of ${symbol} was found.`, ...rows].join("\n"));
}
