import { crc32 } from "node:zlib";
import { readTextFile, type TextFile } from "../text-file.ts";
import { type FileContext, Mistake } from "../tool.ts";
import { clampFirstLine, formatFileHeader, formatWindow, type WindowFormat } from "./window.ts";

/** The open file's path and window position. Content is not cached, because shell commands may change it. */
export class Viewer {
  path?: string;
  firstLine = 1;
  format: WindowFormat = formatWindow;
  readonly size: number;
  /** The paths whose outline has been shown. */
  readonly outlined = new Set<string>();
  /** A checksum of each file as it was last shown. */
  readonly #checksums = new Map<string, number>();
  /** The displayed line range, when it is not a full window. */
  #excerpt?: [first: number, last: number];

  constructor(size: number) {
    this.size = size;
  }

  /** Opens `file` with the window starting at line `first`, clamped to the file. */
  show(file: TextFile, first: number): string {
    this.#open(file, first);
    return this.format(file, this.firstLine, Math.min(this.firstLine + this.size - 1, file.lineCount));
  }

  showLine(file: TextFile, line: number): string {
    // Positions `line` a sixth of the way down the window, to show the preceding context.
    return this.show(file, line - Math.min(Math.ceil(this.size / 6), this.size - 1));
  }

  /** Shows lines `from` to `to`, limited to the window size. */
  showExcerpt(file: TextFile, from: number, to: number): string {
    const first = Math.max(from, 1);
    this.#open(file, first);
    this.#excerpt = [first, Math.min(to, first + this.size - 1, file.lineCount)];
    return this.format(file, ...this.#excerpt);
  }

  /** Opens `file` and returns only its header. */
  openUnseen(file: TextFile): string {
    this.#open(file, 1);
    this.#excerpt = [1, 0];
    return formatFileHeader(file);
  }

  /** Shows the window adjacent to the displayed lines, repeating `overlap` of them. */
  scroll(file: TextFile, direction: "up" | "down", overlap: number): string {
    const [first, last] = this.#excerpt ?? [this.firstLine, this.firstLine + this.size - 1];
    const overlapCount = Math.min(overlap, this.size - 1);
    return this.show(file, direction === "down" ? last + 1 - overlapCount : first - this.size + overlapCount);
  }

  hasChanged(file: TextFile): boolean {
    return this.#checksums.has(file.path) && this.#checksums.get(file.path) !== crc32(file.bytes);
  }

  #open(file: TextFile, first: number): void {
    this.path = file.path;
    this.firstLine = clampFirstLine(first, this.size, file.lineCount);
    this.#checksums.set(file.path, crc32(file.bytes));
    this.#excerpt = undefined;
  }
}

/** Reads `requestedPath`, or the open file by default. */
export async function readOpenFile(context: FileContext, requestedPath?: string): Promise<TextFile> {
  const path = requestedPath || context.viewer.path;
  if (!path) throw new Mistake("No file is open. First use the open command, with the path of a file.");
  return readTextFile(await context.resolve(path), context);
}
