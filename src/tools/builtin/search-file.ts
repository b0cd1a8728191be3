import * as z from "zod";
import { formatCount } from "../../util/format.ts";
import { truncateAroundTerm } from "../search/report.ts";
import { defineTool, type FileContext, type FileTool } from "../tool.ts";
import { formatTruncatedList } from "../truncated-list.ts";
import { readOpenFile } from "../view/viewer.ts";
import { searchTermSchema } from "./search-dir.ts";

const MAX_LINES = 100;

export const createSearchFileTool = (): FileTool =>
  defineTool({
    name: "search_file",
    description: "Lists the lines of a file (default: the open one) that hold some literal text.",
    parameters: z.object({ search_term: searchTermSchema, file: z.string().optional() }),
    syntax: { positional: ["search_term", "file"] },
    async run({ search_term: term, file: path }, context: FileContext) {
      const file = await readOpenFile(context, path);
      const matchingLines = file.listLineNumbers().filter((line) => file.getLine(line).includes(term));
      if (matchingLines.length === 0) return { output: `No matches for "${term}" in ${file.path}.` };
      const formatMatch = (line: number) => `Line ${line}: ${truncateAroundTerm(file.getLine(line), term)}`;
      const report = [
        `Found ${formatCount(matchingLines.length, "match", "matches")} for "${term}" in ${file.path}`,
        ...formatTruncatedList(matchingLines, MAX_LINES, formatMatch, "Narrow the search."),
      ];
      return { output: report.join("\n") };
    },
  });
