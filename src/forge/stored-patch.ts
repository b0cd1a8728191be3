import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../util/errors.ts";
import type { FileState } from "../workspace/apply/file-state.ts";
import { readPatchedFiles } from "../workspace/apply/patched-files.ts";
import { decodePath, formatIndex, type IndexEntry, isRegularFile } from "../workspace/git-output.ts";
import { runHostGit } from "./git.ts";

export interface WorkingTreePatch {
  patch: Buffer;
  basePatch?: Buffer;
  /** The commit that was checked out. */
  start: string;
}

/**
 * Converts a patch against the working tree into one against the stored blobs, applying `checkout`'s clean filters
 * and line-ending conversion. Returns the patch file's path. Objects are written to the bare repository `staging`.
 */
export async function writeStoredPatch(
  staging: string,
  checkout: string,
  { patch, basePatch, start }: WorkingTreePatch,
): Promise<string> {
  const directory = await mkdtemp(join(staging, "patch-"));
  const env = { GIT_OBJECT_DIRECTORY: join(staging, "objects"), GIT_INDEX_FILE: join(directory, "trees") };
  // A split index would be written to the checkout's git directory.
  const runGit = (args: string[], input?: Buffer) =>
    runHostGit(checkout, ["-c", "core.splitIndex=false", ...args], { env, input });
  const storeBlob = (state: FileState, path?: string) =>
    runGit(
      ["hash-object", "-w", "--stdin", ...(path && isRegularFile(state) ? [`--path=${path}`] : [])],
      state.content,
    );

  const [baseEntries, resultEntries]: [IndexEntry[], IndexEntry[]] = [[], []];
  for (const { path, base, result } of readPatchedFiles(directory, checkout, patch, basePatch)) {
    const name = decodePath(path);
    const storedId = await runGit(["rev-parse", "--verify", "--quiet", `${start}:${name}`]).catch(() => undefined);
    // Git does not normalise a file that was committed with CRLF line endings.
    const isVerbatim = base && storedId === (await storeBlob(base));
    if (result && !isVerbatim && (await runGit(["check-attr", "filter", "--", name])).endsWith(": lfs")) {
      throw new UsageError(`The patch was not pushed, as Tsugi cannot upload the Git LFS file ${name}.`);
    }
    if (base && storedId) baseEntries.push({ path, mode: base.mode, id: storedId });
    if (result)
      resultEntries.push({ path, mode: result.mode, id: await storeBlob(result, isVerbatim ? undefined : name) });
  }

  const trees: string[] = [];
  for (const entries of [baseEntries, resultEntries]) {
    await runGit(["read-tree", "--empty"]);
    await runGit(["update-index", "-z", "--index-info"], formatIndex(entries));
    trees.push(await runGit(["write-tree"]));
  }
  const output = join(directory, "stored.patch");
  await runGit(["diff-tree", "-r", "--patch", "--binary", `--output=${output}`, ...trees]);
  return output;
}
