import { isUtf8 } from "node:buffer";
import { SandboxError } from "../sandbox/backend.ts";
import { escapeGlob } from "../util/format.ts";
import { findMovedFiles, listExcludedWrites } from "./excluded-files.ts";
import { findCoveringPath, findMarkedDirectories, GENERATED_PATTERNS } from "./generated-files.ts";
import {
  decodePath,
  encodePath,
  formatIndex,
  type IndexEntry,
  isRegularFile,
  joinPaths,
  MODE,
  parseIndex,
  parseStatus,
  splitPaths,
} from "./git-output.ts";
import type { Store } from "./store.ts";

const MAX_NEW_FILE_BLOCKS = (64 * 1024 * 1024) / 512;
const PATCH_OPTIONS = ["-r", "--patch", "--binary"];
/** Git skips these names, which Windows resolves to `.git`, without failing. */
const RESERVED_PATH = /(^|[/\\])(git~1|\.git)[. ]*([/\\:]|$)/i;
/** The timestamp file of the scan that took the baseline. */
const BASELINE_TIME = "baseline-time";

export interface SnapshotOptions {
  /** Directories that are excluded even if no ignore pattern in the sandbox matches them. */
  ignoredDirectories?: string[];
  /** Files whose content differs from the user's, so that no change to them may enter the patch. */
  maskedFiles?: string[];
}

/**
 * Records the repository's files, and computes the patch. The *original* tree has the files before set-up, and the
 * *baseline* those that the agent starts with. The patch is the change since the baseline, applied to the original.
 */
export class Snapshots {
  /** As of the last checkpoint. */
  patch: Buffer = Buffer.alloc(0);
  /** The submodule entries of all repositories, each parent before its children. */
  readonly submodules: IndexEntry[] = [];
  readonly #store: Store;
  readonly #masked: Set<string>;
  #original = "";
  #baseline = "";
  /** The original with the patch applied. Set only if set-up changed a recorded file. */
  #patchedTree?: string;
  /** Paths that are, or have been, in the store's index. */
  readonly #tracked = new Set<string>();
  /** Paths that existed at the baseline but are not in it. They stay excluded even if the agent edits `.gitignore`. */
  #preexisting = new Set<string>();
  /** The other excluded paths of the last scan. */
  #excluded: string[] = [];
  #lastScanTime = BASELINE_TIME;
  /** Set while the index may have changes that `patch` lacks, as after a failed checkpoint. */
  #isPatchStale = false;
  /** Set if `withFilteredPatch` could not restore the files, so that they no longer match `patch`. */
  #restoreError?: unknown;

  private constructor(store: Store, maskedFiles: string[]) {
    this.#store = store;
    this.#masked = new Set(maskedFiles.map(encodePath));
  }

  /** Records the current files as both the original and the baseline. */
  static async create(
    store: Store,
    { ignoredDirectories = [], maskedFiles = [] }: SnapshotOptions,
  ): Promise<Snapshots> {
    const snapshots = new Snapshots(store, maskedFiles);
    const patterns = ignoredDirectories.map((path) => `/${escapeGlob(path).replaceAll("\n", "?")}/`);
    await store.load();
    await store.run(["tsugi_create_store", [...GENERATED_PATTERNS, ...patterns].join("\n")]);
    await snapshots.#importIndexes();
    await snapshots.#recordBaseline();
    snapshots.#original = snapshots.#baseline;
    return snapshots;
  }

  /** Records the current files as the baseline, after set-up. The original stays. */
  async resetBaseline(): Promise<void> {
    await this.#store.load();
    await this.#invalidateTouchedFiles();
    for (const paths of [this.#preexisting, this.#masked]) {
      const removed = await this.#store.selectPaths(["tsugi_select_missing"], paths);
      for (const path of removed.flatMap((name) => [name, `${name}/`])) paths.delete(path);
    }
    await this.#recordBaseline();
  }

  /** The new paths that the last scan excluded from the patch. `listLeftOut` is complete, but slower. */
  get newlyExcluded(): string[] {
    return this.#excluded.map(decodePath);
  }

  /** Whether changes to this relative path are excluded from the patch, as of the last checkpoint. */
  isExcluded(path: string): boolean {
    const encoded = encodePath(path);
    if (this.#tracked.has(encoded)) return this.#masked.has(encoded);
    return findCoveringPath(encoded, new Set([...this.#preexisting, ...this.#excluded])) !== undefined;
  }

  /** Lists every write that is not in the patch, as of the last checkpoint. */
  async listLeftOut(): Promise<string[]> {
    const written = await listExcludedWrites(
      this.#store,
      new Set([...this.#preexisting, ...this.#masked]),
      BASELINE_TIME,
    );
    return [...new Set([...this.#excluded, ...written])].filter((path) => !this.#isInPatch(path)).map(decodePath);
  }

  /** Updates `patch`. `editedPath` is the only file that changed, if that is known. */
  async checkpoint(editedPath?: string): Promise<void> {
    const { patch } = this;
    if (editedPath !== undefined && this.#isInPatch(encodePath(editedPath))) {
      await this.#stage([encodePath(editedPath)]);
      await this.#updatePatch();
    }
    // An edit through a symbolic link changes another path.
    if (this.patch.equals(patch)) await this.#scanAndUpdatePatch();
  }

  /** Like `checkpoint`, and also detects a change that kept the file's size and modification time. */
  async fullCheckpoint(): Promise<void> {
    await this.#invalidateTouchedFiles();
    await this.#scanAndUpdatePatch();
  }

  /** Resets the files to the baseline plus `patch`. Returns git's message if the patch does not apply. */
  async restore(patch: Buffer): Promise<string | undefined> {
    await this.fullCheckpoint();
    let tree = this.#baseline;
    if (patch.length > 0) {
      const patched = await this.#applyToTree(this.#original, patch);
      // Format 1 logs also hold patches against the baseline.
      const result = "tree" in patched ? patched : await this.#applyToTree(this.#baseline, patch);
      if ("error" in result) return result.error;
      tree = "tree" in patched ? await this.#rebase(result.tree, this.#original, this.#baseline) : result.tree;
    }
    const { status, stderr } = await this.#store.tryRun(["tsugi_check_out", tree]);
    if (status !== 0) return stderr;
    for (const { after } of await this.#store.diffTrees(this.#baseline, tree)) this.#tracked.add(after.path);
    await this.#updatePatch();
    return undefined;
  }

  /** Calls `action` while the files have only `filter(patch)` applied. Its changes to them are discarded. */
  async withFilteredPatch<T>(filter: (patch: Buffer) => Promise<Buffer>, action: () => Promise<T>): Promise<T> {
    const restoreOrThrow = async (patch: Buffer) => {
      const message = await this.restore(patch);
      if (message !== undefined) throw new SandboxError(`Could not restore the repository's files: ${message}`);
    };
    await this.fullCheckpoint();
    const { patch } = this;
    const [preexisting, excluded] = [this.#preexisting, this.#excluded];
    // Without the patch's `.gitignore`, these paths would be recorded as writes of `action`, and then deleted.
    this.#preexisting = new Set([...preexisting, ...excluded]);
    try {
      await restoreOrThrow(await filter(patch));
      return await action();
    } finally {
      await restoreOrThrow(patch).catch((error) => {
        [this.patch, this.#restoreError] = [patch, error];
        throw error;
      });
      [this.#preexisting, this.#excluded] = [preexisting, [...excluded, ...this.#excluded]];
    }
  }

  /** Returns the content of this relative path at the baseline, if it was a file. */
  async readBaselineFile(path: string): Promise<Buffer | undefined> {
    const { status, stdout } = await this.#store.tryRun(["tsugi_git", "cat-file", "blob", `${this.#baseline}:${path}`]);
    return status === 0 ? stdout : undefined;
  }

  /** The patch for formats that hold only text. If it is not UTF-8, each file in it gets binary hunks. */
  async createTextPatch(): Promise<string> {
    if (isUtf8(this.patch)) return this.patch.toString();
    return (await this.#store.run(["tsugi_git", "-c", "diff.tsugi.binary=true", ...this.#getDiffCommand()])).toString();
  }

  /** Returns a patch that creates the original version of each file that `patch` changes: the base for a merge. */
  async createBasePatch(): Promise<Buffer> {
    const store = this.#store;
    const patched = this.#patchedTree ?? (await store.readId(["tsugi_git", "write-tree"]));
    const originals = (await store.diffTrees(this.#original, patched)).map(({ before }) => before);
    const emptyTree = await store.readId(["tsugi_git", "mktree"]);
    return store.run([
      "tsugi_git",
      "diff-tree",
      ...PATCH_OPTIONS,
      emptyTree,
      await store.buildTree(undefined, originals),
    ]);
  }

  #isInPatch(path: string): boolean {
    return this.#tracked.has(path) && !this.#masked.has(path);
  }

  /**
   * Adds every tracked file, ignored ones included. The entries have no stat data, so the next scan hashes each file,
   * and finds those that differ from their blob because of filters or uncommitted changes.
   */
  async #importIndexes(): Promise<void> {
    const entries = await this.#store.listTracked("");
    const files = entries.filter(({ mode }) => mode !== MODE.submodule);
    await this.#store.run(["tsugi_git", "update-index", "-z", "--index-info"], formatIndex(files));
    for (const { path } of files) this.#tracked.add(path);

    this.submodules.push(...entries.filter(({ mode }) => mode === MODE.submodule));
    for (const { path } of this.submodules) {
      const nested = await this.#store.listTracked(`${path}/`);
      this.submodules.push(...nested.filter(({ mode }) => mode === MODE.submodule));
      await this.#stage(nested.filter(({ mode }) => mode !== MODE.submodule).map((entry) => entry.path));
    }
  }

  async #recordBaseline(): Promise<void> {
    const { deleted, changed, excluded } = await this.#scan(BASELINE_TIME);
    await this.#stage(changed, deleted);
    this.#preexisting = new Set([...this.#preexisting, ...excluded]);
    this.#baseline = await this.#store.readId(["tsugi_set_baseline"]);
    this.#isPatchStale = false;
  }

  /** Git compares change times in whole seconds, so it can miss a change that keeps the size and modification time. */
  async #invalidateTouchedFiles(): Promise<void> {
    const newerPredicate = ["-cnewer", `${this.#store.directory}/${BASELINE_TIME}`];
    const touched = new Set(
      await this.#store.selectPaths(["tsugi_find", "-prune", ...newerPredicate, "-print0"], this.#tracked),
    );
    if (touched.size === 0) return;
    const entries = parseIndex((await this.#store.tryRun(["tsugi_git", "ls-files", "-sz"])).stdout);
    const unverified = entries.filter(({ path }) => touched.has(path));
    // This fails on a full disk, which leaves git's own comparison.
    await this.#store.tryRun(["tsugi_git", "update-index", "-z", "--index-info"], formatIndex(unverified));
  }

  async #scanAndUpdatePatch(): Promise<void> {
    if (this.#restoreError) throw this.#restoreError;
    const previousScanTime = this.#lastScanTime;
    this.#lastScanTime = previousScanTime === "scan-time-1" ? "scan-time-2" : "scan-time-1";
    const scan = await this.#scan(this.#lastScanTime);
    const isUnmasked = (path: string) => !this.#masked.has(path);
    const [changed, deleted] = [scan.changed.filter(isUnmasked), scan.deleted.filter(isUnmasked)];
    const knownExcluded = new Set([...this.#preexisting, ...this.#excluded]);
    this.#excluded = scan.excluded.filter((path) => !findCoveringPath(path, this.#preexisting));
    if (changed.length + deleted.length === 0 && !this.#isPatchStale) return;

    await this.#stage(changed, deleted);
    if (deleted.length > 0) {
      const excluded = {
        old: [...knownExcluded],
        new: this.#excluded.filter((path) => !findCoveringPath(path, knownExcluded)),
      };
      const moved = await findMovedFiles(this.#store, new Set(deleted), excluded, previousScanTime);
      await this.#stage(moved.filter(isUnmasked));
    }
    await this.#updatePatch();
  }

  /** Compares the files with the index. `excluded` has the ignored, generated, oversized and unreadable new paths. */
  async #scan(timestampFile: string): Promise<{ changed: string[]; deleted: string[]; excluded: string[] }> {
    const status = parseStatus(await this.#store.run(["tsugi_scan", timestampFile]));
    const untracked = status.untracked.filter((path) => !findCoveringPath(path, this.#preexisting));
    const candidates = await this.#expandNestedRepositories(untracked);
    const marked = new Set(findMarkedDirectories(candidates));
    const unmarked = candidates.filter((path) => !findCoveringPath(path, marked));
    const unstorable = new Set(
      await this.#store.selectPaths(["tsugi_select_unstorable", String(MAX_NEW_FILE_BLOCKS)], unmarked),
    );
    for (const path of unmarked) if (RESERVED_PATH.test(path)) unstorable.add(path);
    return {
      changed: [...status.modified, ...unmarked.filter((path) => !unstorable.has(path))],
      deleted: status.deleted,
      excluded: [...status.ignored, ...marked, ...unstorable],
    };
  }

  async #expandNestedRepositories(paths: string[]): Promise<string[]> {
    const files = paths.filter((path) => !path.endsWith("/"));
    for (const nested of paths.filter((path) => path.endsWith("/"))) {
      const { stdout } = await this.#store.tryRun(["tsugi_list_nested", decodePath(nested)]);
      const nestedFiles = await this.#expandNestedRepositories(splitPaths(stdout).map((path) => nested + path));
      for (const file of nestedFiles) files.push(file);
    }
    return files;
  }

  async #stage(changed: string[], deleted: string[] = []): Promise<void> {
    this.#isPatchStale = true;
    // Without `--force-remove`, git refuses a path whose parent is now a symbolic link.
    if (deleted.length > 0) {
      await this.#store.run(["tsugi_git", "update-index", "--force-remove", "-z", "--stdin"], joinPaths(deleted));
    }
    if (changed.length > 0) await this.#store.run(["tsugi_stage"], joinPaths(changed));
    for (const path of changed) this.#tracked.add(path);
  }

  async #updatePatch(): Promise<void> {
    if (this.#original !== this.#baseline) {
      const tree = await this.#store.readId(["tsugi_git", "write-tree"]);
      this.#patchedTree = await this.#rebase(tree, this.#baseline, this.#original);
    }
    this.patch = await this.#store.run(["tsugi_git", ...this.#getDiffCommand()]);
    this.#isPatchStale = false;
  }

  #getDiffCommand(): string[] {
    return this.#patchedTree
      ? ["diff-tree", ...PATCH_OPTIONS, this.#original, this.#patchedTree]
      : ["diff-index", "--cached", ...PATCH_OPTIONS, "HEAD"];
  }

  async #applyToTree(base: string, patch: Buffer): Promise<{ tree: string } | { error: string }> {
    await this.#store.run(["tsugi_git_temporary", "read-tree", base]);
    const applied = await this.#store.tryRun(
      ["tsugi_git_temporary", "apply", "--cached", "--whitespace=nowarn"],
      patch,
    );
    if (applied.status !== 0) return { error: applied.stderr };
    return { tree: await this.#store.readId(["tsugi_git_temporary", "write-tree"]) };
  }

  /** Returns the tree `onto` with the change from `from` to `tree` applied. That change wins any conflict. */
  async #rebase(tree: string, from: string, onto: string): Promise<string> {
    if (from === onto) return tree;
    const upstream = new Map((await this.#store.diffTrees(from, onto)).map(({ after }) => [after.path, after]));
    const entries: IndexEntry[] = [];
    for (const { before, after } of await this.#store.diffTrees(from, tree)) {
      const upstreamEntry = upstream.get(after.path);
      if (upstreamEntry && [before, after, upstreamEntry].every(isRegularFile)) {
        const id = await this.#store.readId(["tsugi_merge_blobs", before.id, upstreamEntry.id, after.id]);
        entries.push({ path: after.path, id, mode: after.mode === before.mode ? upstreamEntry.mode : after.mode });
      } else {
        entries.push(after);
      }
    }
    return this.#store.buildTree(onto, entries);
  }
}
