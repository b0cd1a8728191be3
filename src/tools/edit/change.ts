import { isUtf8 } from "node:buffer";
import { TextFile } from "../text-file.ts";
import { Mistake } from "../tool.ts";
import { formatLineRangeError } from "../view/window.ts";

export const NON_UTF8_ADVICE =
  "Its non-ASCII bytes are shown as \ufffd. Edit only the ASCII text around them, or use a script that reads and writes the file's encoding.";

/** Replaces the bytes from offset `from` up to offset `to` with `text`. */
export interface TextChange {
  from: number;
  to: number;
  text: string;
}

/** Applies a change for any editor. Converts the line endings of `text` to the file's ending at `from`. */
export function applyChange(file: TextFile, change: TextChange): TextFile {
  return applyChanges(file, [change]);
}

/** Like `applyChange`, in one pass. `changes` are in ascending order and do not overlap. */
export function applyChanges(file: TextFile, changes: TextChange[]): TextFile {
  if (!isUtf8(file.bytes)) for (const change of changes) checkEncodingIndependent(file, change);
  const parts = changes.flatMap(({ from, text }, index) => [
    file.bytes.subarray(changes[index - 1]?.to ?? 0, from),
    Buffer.from(text.replace(/\r?\n/g, () => file.getLineEnding(file.getLineNumber(from)))),
  ]);
  return new TextFile(file.path, Buffer.concat([...parts, file.bytes.subarray(changes.at(-1)?.to ?? 0)]));
}

/** The encoding of `file` is unknown, so throws unless the change is correct in any ASCII-compatible encoding. */
function checkEncodingIndependent(file: TextFile, { from, to, text }: TextChange): void {
  const prefix = `Nothing was changed: ${file.path} is not UTF-8`;
  const [character] = /\P{ASCII}/u.exec(text) ?? [];
  if (character) {
    throw new Mistake(
      `${prefix}, and the new text holds the non-ASCII character "${character}", which would be written as UTF-8. ${NON_UTF8_ADVICE}`,
    );
  }
  // In Shift-JIS, GBK, GB18030 and Big5, a byte from 0x30 up that follows a non-ASCII byte can be a trail byte.
  const maySplitCharacter = (offset: number) =>
    offset > file.getLineOffset(1) && (file.bytes[offset - 1] ?? 0) >= 0x80 && (file.bytes[offset] ?? 0) >= 0x30;
  const offset = [from, to].find(maySplitCharacter);
  if (offset !== undefined) {
    throw new Mistake(
      `${prefix}, and the match at line ${file.getLineNumber(offset)} may start or end inside a multi-byte character. ${NON_UTF8_ADVICE}`,
    );
  }
}

/** Replaces lines `start` to `end`. Empty text deletes them, and an `end` just before `start` inserts. */
export function createLineChange(file: TextFile, start: number, end: number, text: string): TextChange {
  if (start > file.lineCount + 1) throw new Mistake(formatLineRangeError(file, start));
  if (end < start - 1) throw new Mistake(`The last line, ${end}, comes before the first, ${start}.`);
  const [from, to] = [file.getLineOffset(start), file.getLineOffset(end + 1)];
  if (text === "") return { from, to, text };

  const lines = text.replace(/\r?\n$/, "");
  const lacksFinalNewline = file.lineCount > 0 && to === file.bytes.length && file.bytes.at(-1) !== 0x0a;
  if (!lacksFinalNewline) return { from, to, text: `${lines}\n` };
  return { from, to, text: from === to ? `\n${lines}` : lines };
}
