import { formatCount } from "../util/format.ts";

const CACHE_PATH =
  /(^|\/)(__pycache__|\.(\w+_cache|cache|vite(-temp)?|hypothesis|eslintcache|gradle|DS_Store))(\/|$)|\.(py[co]|tsbuildinfo)$/;
const BUILD_OUTPUT_PATH = /(^|\/)(target|coverage|[^/]+\.egg-info)\/|\.(class|o|so|log|coverage)$/;
const MAX_NAMED_PATHS = 5;

/** Ignore patterns for files that building or testing generates. The repository's own ignore files take precedence. */
export const GENERATED_PATTERNS = `
__pycache__/ *.py[co] *.egg-info/ .eggs/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ .venv/
.coverage .coverage.* .ipynb_checkpoints/ node_modules/ .eslintcache *.tsbuildinfo .gradle/ *.class *.o
**/target/debug/ **/target/release/ .DS_Store nohup.out`
  .trim()
  .split(/\s/);

/** A directory that holds one of these files is a virtual environment or a cache, whatever its name. */
export const MARKER_FILES = ["pyvenv.cfg", "CACHEDIR.TAG"];

export const isCachePath = (path: string): boolean => CACHE_PATH.test(path);
export const isGeneratedPath = (path: string): boolean => CACHE_PATH.test(path) || BUILD_OUTPUT_PATH.test(path);

/** Returns the directories, each with a trailing slash, in which `paths` has one of `MARKER_FILES`. */
export function findMarkedDirectories(paths: string[]): string[] {
  const markers = paths.filter((path) => MARKER_FILES.some((name) => path.endsWith(`/${name}`)));
  return markers.map((path) => path.slice(0, path.lastIndexOf("/") + 1));
}

/** Returns the member of `paths` that is `path` or, with a trailing slash, one of its ancestors. */
export function findCoveringPath(path: string, paths: ReadonlySet<string>): string | undefined {
  for (let end = path.indexOf("/") + 1; end > 0; end = path.indexOf("/", end) + 1) {
    if (paths.has(path.slice(0, end))) return path.slice(0, end);
  }
  return paths.has(path) ? path : undefined;
}

/** Names up to `maxNamed` paths. Caches are only counted, so that source files stand out. */
export function formatLeftOutPaths(paths: string[], maxNamed = MAX_NAMED_PATHS): string {
  const nonCachePaths = paths.filter((path) => !isCachePath(path));
  const [unnamedCount, cacheCount] = [nonCachePaths.length - maxNamed, paths.length - nonCachePaths.length];
  const counts = [unnamedCount > 0 && `${unnamedCount} more`, cacheCount > 0 && formatCount(cacheCount, "cache")];
  return [...nonCachePaths.slice(0, maxNamed), ...counts.filter(Boolean)].join(", ");
}
