import { type Definition, findDefinitions } from "../../syntax/index.ts";
import { detectLanguage } from "../../syntax/languages.ts";
import type { TextFile } from "../text-file.ts";
import type { TextChange } from "./change.ts";

const DEFINITION_HEADER = /^[ \t]*(?:async[ \t]+)?(?:def|class)[ \t]/m;

/** In Python, an under-indented method becomes the parent of the following ones, with no lint error. */
export async function reportReparenting(before: TextFile, after: TextFile, change: TextChange): Promise<string[]> {
  if (detectLanguage(before.path) !== "python" || !DEFINITION_HEADER.test(change.text)) return [];
  const getOutline = ({ path, bytes }: TextFile) => findDefinitions(path, bytes.toString());
  const [oldDefinitions, newDefinitions] = await Promise.all([getOutline(before), getOutline(after)]);
  const previous = oldDefinitions.find(({ line }) => before.getLineOffset(line) >= change.to);
  const moved =
    previous && newDefinitions.find(({ line }) => line === previous.line + after.lineCount - before.lineCount);
  if (!previous || !moved || moved.name === previous.name) return [];
  // If the old parent no longer exists, the edit renamed it.
  const isParent = ({ name }: Definition) => previous.name.slice(0, previous.name.lastIndexOf(".")) === name;
  if (!newDefinitions.some(isParent)) return [];
  return [`It turned ${previous.name} into ${moved.name}. If you did not mean that, check your indentation.`];
}
