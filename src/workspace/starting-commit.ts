import { decodePath, formatIndex, type IndexEntry } from "./git-output.ts";
import type { Store } from "./store.ts";

/**
 * Commits the baseline in the copy and its submodules, so that the agent's `git checkout .`, `git stash` and `git clean`
 * cannot remove the user's uncommitted work. `prefix` is the directory that holds the copy.
 */
export async function commitStartingState(store: Store, prefix: string, submodules: IndexEntry[]): Promise<void> {
  const paths = submodules.map(({ path }) => path);
  const gitPaths = paths.map((path) => `${path}/.git`);
  const missing = new Set(await store.selectPaths(["tsugi_select_missing"], gitPaths));
  const checkedOut = paths.filter((path) => !missing.has(`${path}/.git`));
  // A parent records its submodule's commit, so children come first.
  for (const path of checkedOut.toReversed())
    await store.run(["tsugi_commit_starting_state", prefix, decodePath(path)]);

  const isTopLevel = (path: string) => !paths.some((parent) => path.startsWith(`${parent}/`));
  const command = ["tsugi_commit_starting_state", prefix, ".", ...checkedOut.filter(isTopLevel).map(decodePath)];
  await store.run(command, formatIndex(submodules.filter(({ path }) => isTopLevel(path))));
}
