import { runGitSync } from "../../util/git.ts";
import {
  decodePath,
  formatIndex,
  type IndexEntry,
  MODE,
  parseIndex,
  parseObjects,
  parseRawDiff,
  splitPaths,
} from "../git-output.ts";
import { type FileState, findBlockingAncestor, readFileState, toHostPath } from "./file-state.ts";

/** One file before and after the patch. A side is undefined where the file does not exist. */
export interface PatchedFile {
  path: string;
  base?: FileState;
  result?: FileState;
}

/**
 * Applies the patch in the index of a new bare repository in `workDirectory`. In the checkout, `git apply` would pass
 * the files through the user's filters and line-ending conversion.
 */
export function readPatchedFiles(
  workDirectory: string,
  root: string,
  patch: Buffer,
  basePatch?: Buffer,
): PatchedFile[] {
  function runGit(args: string[], input?: Uint8Array): Buffer {
    const settings = ["-c", "apply.ignoreWhitespace=no", "-c", "core.protectHFS=true"];
    const { status, stdout, stderr } = runGitSync(workDirectory, ["--git-dir=.", ...settings, ...args], input);
    if (status !== 0) throw new Error(stderr.toString().trim());
    return stdout;
  }
  const readId = (args: string[], input?: Uint8Array) => runGit(args, input).toString().trim();
  const applyToIndex = (input: Buffer) => runGit(["apply", "--cached", "--whitespace=nowarn"], input);

  // Binary hunks name their blobs by full id.
  const isSha256 = [patch, basePatch].some((diff) => /^index \w{64}\.\./m.test(diff?.toString("latin1") ?? ""));
  runGit(["init", "--quiet", "--bare", "--template=", `--object-format=${isSha256 ? "sha256" : "sha1"}`]);
  if (basePatch?.length) applyToIndex(basePatch);
  if (!basePatch) {
    const paths = splitPaths(runGit(["apply", "--numstat", "-z"], patch)).map((row) => row.replace(/^\S+\t\S+\t/, ""));
    const entries = paths.flatMap((path): IndexEntry[] => {
      const state = !findBlockingAncestor(root, path) && readFileState(toHostPath(root, path));
      return state ? [{ path, mode: state.mode, id: readId(["hash-object", "-w", "--stdin"], state.content) }] : [];
    });
    runGit(["update-index", "-z", "--index-info"], formatIndex(entries));
  }
  const baseTree = readId(["write-tree"]);
  applyToIndex(patch);
  const submodule = parseIndex(runGit(["ls-files", "-sz"])).find(({ mode }) => mode === MODE.submodule);
  if (submodule) throw new Error(`The patch sets the commit of the submodule ${decodePath(submodule.path)}.`);

  const changes = parseRawDiff(runGit(["diff-index", "--cached", "-z", baseTree]));
  const entries = changes.flatMap(({ before, after }) => [before, after]);
  const blobs = parseObjects(runGit(["cat-file", "--batch"], Buffer.from(entries.map(({ id }) => `${id}\n`).join(""))));
  const states = entries.map(({ mode }, index) => blobs[index] && { mode, content: blobs[index] });
  return changes.map(({ after }, index) => ({
    path: after.path,
    base: states[2 * index],
    result: states[2 * index + 1],
  }));
}
