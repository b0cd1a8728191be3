import { posix } from "node:path";
import * as z from "zod";
import { isWithin } from "../../util/paths.ts";
import { countMatches, findMatches, type SearchMatch, type SearchQuery } from "../search/matches.ts";
import { formatMatchCounts, formatMatchLines, MAX_FILES } from "../search/report.ts";
import type { ToolSettings } from "../settings.ts";
import { createNotDirectoryError } from "../text-file.ts";
import { defineTool, type FileContext, type FileTool, includeIf } from "../tool.ts";

export const searchTermSchema = z.string().regex(/^[^\n]+$/, "must be one line, and not empty");

export const createSearchDirTool = ({ assists }: ToolSettings): FileTool =>
  defineTool({
    name: "search_dir",
    description: assists.search_lines
      ? "Finds literal text in a directory (default: the current one). Shows matching lines, definitions first. Skips ignored files."
      : `Lists the files of a directory (default: the current one) that hold some literal text, ${MAX_FILES} at most.`,
    parameters: z.object({
      search_term: searchTermSchema,
      dir: z.string().optional(),
      ...includeIf(assists.search_lines, {
        regex: z.boolean().optional().describe("Take the term as a regular expression."),
      }),
    }),
    syntax: { positional: ["search_term", "dir"] },
    async run({ search_term, dir, regex }, context: FileContext) {
      const query = { term: search_term, regex, directory: await context.resolve(dir || ".") };
      return { output: await (assists.search_lines ? searchLines(query, context) : searchCounts(query, context)) };
    },
  });

async function searchCounts(query: SearchQuery, context: FileContext): Promise<string> {
  const counts = await countMatches(query, context);
  if (!counts) throw await createNotDirectoryError(query.directory, context);
  return formatMatchCounts(counts, query);
}

async function searchLines(query: SearchQuery, context: FileContext): Promise<string> {
  const { directory } = query;
  const result = await findMatches(query, context);
  if (!result && (await context.shell.read(directory)).kind === "file")
    return searchLines({ ...query, directory: posix.dirname(directory), file: posix.basename(directory) }, context);
  const counts = result?.isPartial ? await countMatches(query, context) : result && countByPath(result.matches);
  if (!result || !counts) throw await createNotDirectoryError(directory, context);
  // The listed paths must resolve from the shell's working directory.
  const { cwd } = context.shell;
  const prefix = isWithin(directory, cwd) ? posix.relative(cwd, directory) : directory;
  return formatMatchLines(result.matches, counts, query, prefix && posix.join(prefix, "/"));
}

function countByPath(matches: SearchMatch[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { path } of matches) counts.set(path, (counts.get(path) ?? 0) + 1);
  return counts;
}
