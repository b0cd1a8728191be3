import { posix } from "node:path";
import * as z from "zod";
import { formatCount } from "../../util/format.ts";
import { isWithin } from "../../util/paths.ts";
import { listFiles, suggestPaths } from "../search/files.ts";
import { MAX_FILES } from "../search/report.ts";
import { createNotDirectoryError } from "../text-file.ts";
import { defineTool, type FileContext, type FileTool } from "../tool.ts";
import { formatTruncatedList } from "../truncated-list.ts";

export const createFindFileTool = (): FileTool =>
  defineTool({
    name: "find_file",
    description: "Finds files by name in a directory (default: the current one). * and ? are wildcards.",
    parameters: z.object({ file_name: z.string().min(1), dir: z.string().optional() }),
    syntax: { positional: ["file_name", "dir"] },
    async run({ file_name, dir }, context: FileContext) {
      const directory = await context.resolve(dir || ".");
      const files = await listFiles(directory, context);
      if (!files) throw await createNotDirectoryError(directory, context);
      const pattern = compileWildcard(file_name);
      const matches = files.filter((file) => pattern.test(file));
      if (matches.length === 0) {
        const hint = formatHint(file_name, files, directory, context);
        return { output: `No file named "${file_name}" in ${directory}.${hint}` };
      }
      const report = [
        `Found ${formatCount(matches.length, "file")} named "${file_name}" in ${directory}`,
        ...formatTruncatedList(matches, MAX_FILES, (file) => posix.join(directory, file), "Narrow the search."),
      ];
      return { output: report.join("\n") };
    },
  });

function formatHint(name: string, files: string[], directory: string, { root, settings }: FileContext): string {
  if (!settings.assists.suggest_paths) return "";
  const suggestion = suggestPaths(name, files, directory);
  if (suggestion) return suggestion;
  if (!isWithin(directory, root)) return ` The repository is at ${root}.`;
  const couldBeSymbol = /^\w+$/.test(name);
  return couldBeSymbol ? " This looks at names, and not inside files." : "";
}

/** Matches trailing path segments. Every `*` but the last is atomic, which prevents exponential backtracking. */
function compileWildcard(name: string): RegExp {
  const toRegexSource = (text: string) => text.replace(/[$()+.[\\\]^{|}]/g, "\\$&").replaceAll("?", "[^/]");
  const [first, ...others] = name
    .replace(/^(\.|\*\*)\//, "")
    .split(/\*+/)
    .map(toRegexSource);
  const last = others.pop();
  const middle = others.map((part, index) => `(?=([^/]*?${part}))\\${index + 1}(?:)`).join("");
  return new RegExp(`(?:^|/)${first}${middle}${last === undefined ? "" : `[^/]*${last}`}$`);
}
