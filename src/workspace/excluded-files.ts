import { findCoveringPath, isCachePath } from "./generated-files.ts";
import { joinPaths, parseRawDiff, type TreeChange } from "./git-output.ts";
import type { Store } from "./store.ts";

// Finds writes to files that the store does not track. `excluded` holds files, and directories with a trailing slash.

/** A directory with more written paths is listed as a whole. */
const MAX_PATHS_PER_DIRECTORY = 5;
const MAX_MOVE_CANDIDATES = 2000;

/** Lists what was written or deleted under `excluded` since the store's `timestampFile` was written. */
export async function listExcludedWrites(
  store: Store,
  excluded: ReadonlySet<string>,
  timestampFile: string,
): Promise<string[]> {
  const newerPredicate = ["-cnewer", `${store.directory}/${timestampFile}`];
  const findWritten = (...predicate: string[]) => store.selectPaths(["tsugi_find", ...predicate], excluded);
  // A written directory is printed twice, which identifies it in a single walk.
  const rows = await findWritten(...newerPredicate, "-print0", "-type", "d", "-print0");
  const paths = rows.flatMap((path, index) => {
    if (path === rows[index - 1]) return [];
    return path === rows[index + 1] ? `${path}/` : path;
  });
  // A directory with no written descendant had an entry deleted.
  const parents = new Set(paths.map((path) => path.replace(/[^/]+\/?$/, "")));
  const groups = new Map<string, string[]>();
  for (const path of paths.filter((candidate) => !parents.has(candidate))) {
    const excludedRoot = findCoveringPath(path, excluded) ?? path;
    if (!groups.get(excludedRoot)?.push(path)) groups.set(excludedRoot, [path]);
  }
  const written = [...groups].flatMap(([excludedRoot, groupPaths]) => {
    const nonCachePaths = groupPaths.filter((path) => !isCachePath(path));
    if (nonCachePaths.length === 0) return groupPaths.slice(0, 1);
    return nonCachePaths.length > MAX_PATHS_PER_DIRECTORY ? excludedRoot : nonCachePaths;
  });
  return [...written, ...(await store.selectPaths(["tsugi_select_missing"], excluded))];
}

/**
 * Returns the files under `excluded` to which any of `deleted` was moved since `timestampFile` was written.
 * Without them the patch would delete a file that was only moved. `deleted` is already removed from the index.
 */
export async function findMovedFiles(
  store: Store,
  deleted: ReadonlySet<string>,
  excluded: { old: string[]; new: string[] },
  timestampFile: string,
): Promise<string[]> {
  const detectRenames = async (git: string, filter: string): Promise<TreeChange[]> => {
    const command = [git, "diff-index", "--cached", "-z", "-M", "-l0", `--diff-filter=${filter}`, "HEAD"];
    return parseRawDiff(await store.run(command));
  };
  const findFiles = (paths: string[], ...predicate: string[]) =>
    store.selectPaths(
      ["tsugi_find", "-name", ".git", "-prune", "-o", "!", "-type", "d", ...predicate, "-print0"],
      paths,
    );

  const newerPredicate = ["-cnewer", `${store.directory}/${timestampFile}`];
  // Moving a directory changes the times of that directory, not of the files in it.
  const movedDirectories = await store.selectPaths(
    ["tsugi_find", "-mindepth", "1", "-type", "d", ...newerPredicate, "-prune", "-print0"],
    excluded.old,
  );
  const foundPaths = [
    ...(await findFiles([...excluded.new, ...movedDirectories])),
    ...(await findFiles(excluded.old, ...newerPredicate)),
  ];
  let candidates = [...new Set(foundPaths)].filter((path) => !isCachePath(path));
  if (candidates.length === 0) return [];

  const removed = (await detectRenames("tsugi_git", "D")).filter(({ before }) => deleted.has(before.path));
  if (removed.length === 0) return [];
  if (candidates.length > MAX_MOVE_CANDIDATES) {
    const getBaseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
    const names = new Set(removed.map(({ before }) => getBaseName(before.path)));
    candidates = candidates.filter((path) => names.has(getBaseName(path)));
  }
  await store.buildTree(
    "HEAD",
    removed.map(({ after }) => after),
  );
  await store.tryRun(
    ["tsugi_git_temporary", "update-index", "--add", "--replace", "-z", "--stdin"],
    joinPaths(candidates),
  );
  return (await detectRenames("tsugi_git_temporary", "R")).map(({ after }) => after.path);
}
