import { posix } from "node:path";
import { MAX_FILE_BYTES } from "../sandbox/shell.ts";
import { listFiles, suggestPaths } from "./search/files.ts";
import { type FileContext, Mistake } from "./tool.ts";
import { formatTruncatedList } from "./truncated-list.ts";

const BYTE_ORDER_MARK = Buffer.from("\ufeff");
const MAX_LISTED_ENTRIES = 50;

/** A file's bytes with an index of line offsets. Line numbers are 1-based. */
export class TextFile {
  readonly path: string;
  readonly bytes: Buffer;
  /** The start offset of each line, then the file's length. Line 1 starts after any byte-order mark. */
  readonly #lineOffsets: number[];

  constructor(path: string, bytes: Buffer) {
    this.path = path;
    this.bytes = bytes;
    let start = bytes.subarray(0, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
    this.#lineOffsets = [start];
    // `String.indexOf` has much less overhead per call than `Buffer.indexOf`.
    const text = bytes.toString("latin1");
    while (start < bytes.length) {
      start = text.indexOf("\n", start) + 1 || bytes.length;
      this.#lineOffsets.push(start);
    }
  }

  get lineCount(): number {
    return this.#lineOffsets.length - 1;
  }

  /** Returns the file's length if `line` is past the last line. */
  getLineOffset(line: number): number {
    return this.#lineOffsets[line - 1] ?? this.bytes.length;
  }

  getLineNumber(offset: number): number {
    let [low, high] = [1, this.lineCount];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.getLineOffset(middle) <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Returns the existing line numbers from `first` to `last`, inclusive. */
  listLineNumbers(first = 1, last = this.lineCount): number[] {
    const start = Math.max(first, 1);
    return Array.from({ length: Math.min(last, this.lineCount) - start + 1 }, (_, index) => start + index);
  }

  /** For display only: invalid UTF-8 is decoded as U+FFFD. */
  getLine(lineNumber: number): string {
    return this.#getRawLine(lineNumber).replace(/\r?\n$/, "");
  }

  /** Returns the line ending of `line`, or of the previous line if it has none. */
  getLineEnding(line: number): string {
    const lineEnd = line < 1 ? 0 : this.getLineOffset(line + 1);
    const end = this.bytes[lineEnd - 1] === 0x0a ? lineEnd : this.getLineOffset(Math.max(1, this.lineCount));
    return this.bytes[end - 2] === 0x0d ? "\r\n" : "\n";
  }

  #getRawLine(line: number): string {
    return line < 1 ? "" : this.bytes.toString("utf8", this.getLineOffset(line), this.getLineOffset(line + 1));
  }
}

/** Reads the absolute `path`. Throws a `Mistake` with advice for the model if it is not a text file. */
export async function readTextFile(path: string, context: FileContext): Promise<TextFile> {
  const result = await context.shell.read(path);
  switch (result.kind) {
    case "file":
      if (!result.bytes.subarray(0, 8000).includes(0)) return new TextFile(path, result.bytes);
      throw new Mistake(
        `${path} is binary, or text in UTF-16 (${result.bytes.length} bytes). Use the shell to look at it.`,
      );
    case "missing":
      throw await createMissingPathError(path, context);
    case "directory":
      throw new Mistake(`${path} is a directory. It holds:\n${await listDirectory(path, context)}`);
    case "too-large":
      throw new Mistake(`${path} is over the limit of ${MAX_FILE_BYTES >> 20} MB. Use the shell, with head or grep.`);
    case "special":
      throw new Mistake(`${path} is a device, pipe or socket.`);
    case "unreadable":
      throw new Mistake(`Cannot read ${result.reason}`);
  }
}

/** On failure, the file keeps the `previous` content, or is removed if `previous` is undefined. */
export async function writeTextFile(
  { path, bytes }: TextFile,
  previous: TextFile | undefined,
  { shell }: FileContext,
): Promise<void> {
  const failure = await shell.write(path, bytes, previous?.bytes);
  if (!failure) return;
  if (!previous) await shell.exec(["rm", "-f", path]);
  throw new Mistake(`Cannot write ${path}: ${failure}`);
}

export async function createMissingPathError(path: string, context: FileContext): Promise<Mistake> {
  const { root, settings } = context;
  const files = settings.assists.suggest_paths ? await listFiles(root, context) : [];
  return new Mistake(`${path} does not exist.${suggestPaths(posix.relative(root, path), files ?? [], root)}`);
}

export async function createNotDirectoryError(path: string, context: FileContext): Promise<Mistake> {
  const { kind } = await context.shell.read(path);
  if (kind === "missing") return createMissingPathError(path, context);
  return new Mistake(kind === "directory" ? `Cannot enter ${path}.` : `${path} is a file, not a directory.`);
}

async function listDirectory(directory: string, { shell }: FileContext): Promise<string> {
  const names = (await shell.exec(["ls", "-Ap", directory])).stdout.toString().trimEnd().split("\n");
  return formatTruncatedList(names, MAX_LISTED_ENTRIES, String).join("\n") || "nothing";
}
