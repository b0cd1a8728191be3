// Parsers for git's NUL-separated listings. Paths are Latin-1 strings, one character per byte, since a file name need not be UTF-8.

export const MODE = { absent: "000000", file: "100644", executable: "100755", symlink: "120000", submodule: "160000" };

export interface IndexEntry {
  mode: string;
  id: string;
  path: string;
}

/** The mode of a side on which the path does not exist is `MODE.absent`. */
export interface TreeChange {
  before: IndexEntry;
  after: IndexEntry;
}

export interface Status {
  modified: string[];
  deleted: string[];
  /** A nested repository appears as one path that ends in a slash. */
  untracked: string[];
  ignored: string[];
}

export function splitPaths(listing: Buffer): string[] {
  return listing.toString("latin1").split("\0").slice(0, -1);
}

export function joinPaths(paths: string[]): Buffer {
  return Buffer.from(paths.map((path) => `${path}\0`).join(""), "latin1");
}

export const decodePath = (path: string): string => Buffer.from(path, "latin1").toString();
export const encodePath = (path: string): string => Buffer.from(path).toString("latin1");
export const isRegularFile = ({ mode }: { mode: string }): boolean => mode.startsWith("100");

/** Parses `git status --porcelain -z` into the differences between the working tree and the index. */
export function parseStatus(listing: Buffer): Status {
  const status: Status = { modified: [], deleted: [], untracked: [], ignored: [] };
  const lists: Record<string, string[]> = { D: status.deleted, "?": status.untracked, "!": status.ignored };
  for (const entry of splitPaths(listing)) {
    if (entry[1] !== " ") (lists[entry[1] ?? ""] ?? status.modified).push(entry.slice(3));
  }
  return status;
}

/** Parses `git ls-files --stage -z`. */
export function parseIndex(listing: Buffer): IndexEntry[] {
  return splitPaths(listing).map((row) => {
    const [mode = "", id = ""] = row.split(" ", 2);
    return { mode, id, path: row.slice(row.indexOf("\t") + 1) };
  });
}

/** The input of `git update-index -z --index-info`. */
export function formatIndex(entries: IndexEntry[]): Buffer {
  return joinPaths(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
}

/** Parses `git diff-tree -r -z` and `git diff-index -z`. For a rename, the two sides have different paths. */
export function parseRawDiff(listing: Buffer): TreeChange[] {
  const fields = splitPaths(listing).values();
  return Array.from(fields, (header) => {
    const [oldMode = "", newMode = "", oldId = "", newId = "", status = ""] = header.slice(1).split(" ");
    const oldPath = fields.next().value ?? "";
    const newPath = status.startsWith("R") ? (fields.next().value ?? "") : oldPath;
    return { before: { mode: oldMode, id: oldId, path: oldPath }, after: { mode: newMode, id: newId, path: newPath } };
  });
}

/** Parses `git cat-file --batch`, with undefined for each missing object. */
export function parseObjects(output: Buffer): (Buffer | undefined)[] {
  const objects: (Buffer | undefined)[] = [];
  for (let offset = 0; offset < output.length; ) {
    const start = output.indexOf("\n", offset) + 1;
    const [, size] = /^\w+ \w+ (\d+)\n$/.exec(output.toString("latin1", offset, start)) ?? [];
    objects.push(size === undefined ? undefined : output.subarray(start, start + Number(size)));
    offset = size === undefined ? start : start + Number(size) + 1;
  }
  return objects;
}
