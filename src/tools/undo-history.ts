/** The state before a change: one file's bytes (`before` is absent for a new file), or the whole patch. */
export type UndoEntry = { path: string; before?: Buffer } | { patch: Buffer };

const MAX_BYTES = 32 * 1024 * 1024;
const MAX_ENTRIES = 50;

const getByteLength = (entry: UndoEntry) => ("patch" in entry ? entry.patch : entry.before)?.length ?? 0;

/** A stack bounded by `MAX_ENTRIES` and `MAX_BYTES`. The newest entry is always kept. */
export class UndoHistory {
  readonly #entries: UndoEntry[] = [];

  push(entry: UndoEntry): void {
    const entries = this.#entries;
    entries.push(entry);
    const isOverLimit = () =>
      entries.length > MAX_ENTRIES || entries.reduce((sum, item) => sum + getByteLength(item), 0) > MAX_BYTES;
    while (entries.length > 1 && isOverLimit()) entries.shift();
  }

  pop(): UndoEntry | undefined {
    return this.#entries.pop();
  }
}
