import type { Session } from "../../agent/session.ts";
import type { Termination } from "../../events/events.ts";
import { CHARACTERS_PER_TOKEN } from "../../model/usage.ts";
import { type Definition, findDefinitions } from "../../syntax/index.ts";
import { TextFile } from "../../tools/text-file.ts";
import { formatExcerpt, formatFileTag, type LineRange } from "../excerpt.ts";
import { type Document, readCorpus } from "./corpus.ts";
import { completeTemplate } from "./one-shot.ts";
import { rankDocuments, selectWithinBudget } from "./retrieve.ts";

/** The candidate line ranges in one file. */
interface FileRanges {
  file: TextFile;
  ranges: LineRange[];
}

const CONTEXT_LINES = 10;
/** Always shown, since a fix often adds an import. */
const IMPORT_RANGE: LineRange = [1, 20];

/**
 * Returns the code to repair, narrowed by three model calls: files, symbols, lines. If a reply matches nothing, that
 * stage falls back to the previous stage's result.
 */
export async function localiseFault(session: Session, issue: string): Promise<string | Termination> {
  const files = await chooseFiles(await readCorpus(session.context), issue, session);
  if ("ending" in files) return files;
  const symbols = await chooseSymbols(files, session);
  if ("ending" in symbols) return symbols;
  const lines = await chooseLines(symbols, session);
  if ("ending" in lines) return lines;

  const labels = lines.map(({ file, ranges }) => `${file.path}:${ranges.map((range) => range.join("-")).join(",")}`);
  session.log.append({ type: "note", text: `Localised to ${labels.join(", ") || "no file"}.` });
  const withImports = lines.map(({ file, ranges }) => ({ file, ranges: [IMPORT_RANGE, ...ranges] }));
  return formatLocations(withImports, { numbered: false }, session);
}

async function chooseFiles(corpus: Document[], issue: string, session: Session): Promise<TextFile[] | Termination> {
  const { files_template, context_tokens, max_files } = session.settings.pipeline;
  // If the paths exceed `context_tokens`, omit those with the lowest BM25 rank.
  const rankedDocuments = [...new Set([...rankDocuments(corpus, issue), ...corpus])];
  const paths = selectWithinBudget(rankedDocuments, context_tokens, ({ path }) => path).map(({ path }) => path);
  const variables = { files: paths.sort().join("\n"), max_files: String(max_files) };
  const reply = await completeTemplate(files_template, variables, session);
  if ("ending" in reply) return reply;

  const byPath = new Map(corpus.map((document) => [document.path, document]));
  const matches = splitReplyLines(reply.thought).flatMap((line) => byPath.get(line) ?? []);
  const chosen = [...new Set(matches.length > 0 ? matches : rankedDocuments)].slice(0, max_files);
  return chosen.map(({ path, text }) => new TextFile(path, Buffer.from(text)));
}

async function chooseSymbols(files: TextFile[], session: Session): Promise<FileRanges[] | Termination> {
  const outlines = new Map<TextFile, Definition[]>();
  for (const file of files) outlines.set(file, await findDefinitions(file.path, file.bytes.toString()));
  const sections = files.map((file) => {
    const rows = outlines.get(file)?.map(({ name, line }) => `${name}    ${file.getLine(line).trim()}`) ?? [];
    return formatSection(file, rows.join("\n"), files.length, session);
  });
  const { symbols_template } = session.settings.pipeline;
  const reply = await completeTemplate(symbols_template, { outlines: sections.join("\n") }, session);
  if ("ending" in reply) return reply;

  const getFullRange = (file: TextFile): LineRange[] => [[1, file.lineCount]];
  const locations = parseLocations(reply.thought, files, (symbol, file) => {
    const matches = outlines.get(file)?.filter(({ name }) => name === symbol || name.endsWith(`.${symbol}`)) ?? [];
    return symbol === "*" ? getFullRange(file) : matches.map(({ line, endLine }) => [line, endLine]);
  });
  return locations.length > 0 ? locations : files.map((file) => ({ file, ranges: getFullRange(file) }));
}

async function chooseLines(symbols: FileRanges[], session: Session): Promise<FileRanges[] | Termination> {
  const code = formatLocations(symbols, { numbered: true }, session);
  const reply = await completeTemplate(session.settings.pipeline.lines_template, { code }, session);
  if ("ending" in reply) return reply;

  const files = symbols.map(({ file }) => file);
  const locations = parseLocations(reply.thought, files, (item, file) => {
    const [, first, last = first] = /^(\d+)(?: ?- ?(\d+))?$/.exec(item) ?? [];
    const range: LineRange = [Number(first), Number(last)];
    return range[0] <= Math.min(range[1], file.lineCount) ? [range] : [];
  });
  return locations.length > 0 ? locations : symbols;
}

/** Parses reply lines of the form `PATH: ITEM, ITEM`. */
function parseLocations(reply: string, files: TextFile[], parseRanges: (item: string, file: TextFile) => LineRange[]) {
  const lines = splitReplyLines(reply);
  return files.flatMap((file) => {
    const fileLines = lines.filter((line) => line.startsWith(`${file.path}:`));
    const items = fileLines.flatMap((line) => line.slice(file.path.length + 1).split(","));
    const ranges = items.flatMap((item) => parseRanges(item.trim().replace(/\(\)$/, ""), file));
    return ranges.length > 0 ? [{ file, ranges }] : [];
  });
}

/** Strips list markers, backticks and a leading `./` from each line. */
function splitReplyLines(replyText: string): string[] {
  const lines = replyText.replaceAll("`", "").split("\n");
  return lines.map((line) => line.trim().replace(/^([-*] |\d+[.)] )?(\.\/)?/, ""));
}

function formatLocations(locations: FileRanges[], { numbered }: { numbered: boolean }, session: Session): string {
  const sections = locations.map(({ file, ranges }) => {
    const excerpt = formatExcerpt(file, ranges, { margin: CONTEXT_LINES, numbered });
    return formatSection(file, excerpt, locations.length, session);
  });
  return sections.join("\n");
}

/** Wraps `text` in a `<file>` tag, truncated at a line boundary to `context_tokens / fileCount` tokens. */
function formatSection({ path }: TextFile, text: string, fileCount: number, { settings }: Session): string {
  const maxLength = Math.floor((settings.pipeline.context_tokens * CHARACTERS_PER_TOKEN) / fileCount);
  if (text.length <= maxLength) return formatFileTag(path, text);
  return formatFileTag(path, `${text.slice(0, text.lastIndexOf("\n", maxLength) + 1)}[...]`);
}
