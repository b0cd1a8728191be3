import { SandboxError } from "../sandbox/backend.ts";
import type { Sandbox } from "../sandbox/open.ts";
import { requireStdout } from "../sandbox/shell.ts";
import {
  decodePath,
  formatIndex,
  type IndexEntry,
  joinPaths,
  MODE,
  parseIndex,
  parseRawDiff,
  splitPaths,
  type TreeChange,
} from "./git-output.ts";

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

export class DiskFullError extends SandboxError {}

/** The host-side client of `shell/workspace.sh`. Paths are relative to the repository, and encoded as in `git-output.ts`. */
export class Store {
  readonly directory: string;
  readonly #sandbox: Sandbox;
  readonly #root: string;

  constructor(sandbox: Sandbox, root: string) {
    this.directory = `${sandbox.stateDirectory}/git`;
    this.#sandbox = sandbox;
    this.#root = root;
  }

  /** Defines the script's functions in the sandbox's current shell. */
  load(): Promise<void> {
    return this.#sandbox.shell.loadScript("workspace", ["tsugi_use_repository", this.#root, this.directory]);
  }

  /** Throws a `SandboxError` if `command` fails. */
  async run(command: string[], payload?: Buffer): Promise<Buffer> {
    const frame = await this.#sandbox.shell.exec(command, { payload, maxBytes: MAX_OUTPUT_BYTES });
    // On a full disk, the error message cannot be written either.
    if (frame.status !== 0 && /^$|No space left|quota exceeded/.test(frame.stderr)) {
      throw new DiskFullError("The sandbox's disk is full, so the latest changes are not in the patch.");
    }
    return requireStdout(frame, "record the repository's files");
  }

  /** Returns the status and output of a command that may fail. */
  tryRun(command: string[], payload?: Buffer) {
    return this.#sandbox.shell.exec(command, { payload });
  }

  /** Runs a command that prints one object id. */
  async readId(command: string[]): Promise<string> {
    return (await this.run(command)).toString().trim();
  }

  /** Runs a command that reads `paths` and prints paths. The `./` prefix keeps `find` from reading one as an option. */
  async selectPaths(command: string[], paths: Iterable<string>): Promise<string[]> {
    const payload = joinPaths(Array.from(paths, (path) => `./${path.replace(/\/$/, "")}`));
    if (payload.length === 0) return [];
    return splitPaths((await this.tryRun(command, payload)).stdout).map((path) => path.slice("./".length));
  }

  /** Lists the index of the repository at `directory`, which is empty or ends in a slash, with full paths. */
  async listTracked(directory: string): Promise<IndexEntry[]> {
    const { stdout } = await this.tryRun(["tsugi_list_tracked", decodePath(directory)]);
    return parseIndex(stdout).map((entry) => ({ ...entry, path: directory + entry.path }));
  }

  async diffTrees(from: string, to: string): Promise<TreeChange[]> {
    return parseRawDiff(await this.run(["tsugi_git", "diff-tree", "-r", "-z", from, to]));
  }

  /** Returns the id of the tree that has `entries` written over `base`, or over an empty tree. */
  async buildTree(base: string | undefined, entries: IndexEntry[]): Promise<string> {
    await this.run(["tsugi_git_temporary", "read-tree", base ?? "--empty"]);
    // Deletions come first, since a file may replace a directory or the reverse.
    const ordered = entries.toSorted((a, b) => Number(b.mode === MODE.absent) - Number(a.mode === MODE.absent));
    await this.run(["tsugi_git_temporary", "update-index", "-z", "--index-info"], formatIndex(ordered));
    return this.readId(["tsugi_git_temporary", "write-tree"]);
  }
}
