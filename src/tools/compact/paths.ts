import { posix } from "node:path";
import { isWithin } from "../../util/paths.ts";
import type { FileContext } from "../tool.ts";

/** Returns an absolute `path` relative to the repository root, if it is inside. */
export function formatPath(path: string, { root }: Pick<FileContext, "root">): string {
  return isWithin(path, root) ? posix.relative(root, path) || "." : path;
}
