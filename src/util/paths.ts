import { homedir } from "node:os";
import { join } from "node:path";
import { escapeRegExp } from "./format.ts";

/** Matches the absolute `path` in text, except as a prefix or suffix of a longer name. */
export function buildPathPattern(path: string): RegExp {
  return new RegExp(`(?<![\\w./-])${escapeRegExp(path)}(?![\\w.-])`, "g");
}

/** Both paths are absolute and normalised. A directory is within itself. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.endsWith("/") ? directory : `${directory}/`);
}

/** The cache directory for `kind`. Its content can be regenerated or downloaded again. */
export function getCacheDirectory(kind: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tsugi", kind);
}

/** Drops each path that is inside another of `paths`. */
export function dropNestedPaths(paths: string[]): string[] {
  return paths.filter((path) => !paths.some((outer) => outer !== path && isWithin(path, outer)));
}
