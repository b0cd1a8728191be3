import { inflateSync } from "node:zlib";
import { type FileDiff, parseFileDiffs } from "../workspace/patch.ts";
import { redactText, selectRedactableSecrets } from "./redaction.ts";

const BASE85_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BASE85_VALUES = Uint8Array.from({ length: 128 }, (_, code) => BASE85_DIGITS.indexOf(String.fromCharCode(code)));

/** Returns the paths to which `patch` adds one of `secrets`, in an added line, a binary hunk or a new filename. */
export function findCredentialPaths(patch: Buffer, secrets: readonly string[]): string[] {
  const credentials = selectRedactableSecrets(secrets);
  if (credentials.length === 0) return [];
  const diffs = parseFileDiffs(patch.toString("latin1")).filter((diff) => addsCredential(diff, credentials));
  return [...new Set(diffs.map(({ path }) => path))];
}

/** Returns `patch` without the diffs of `paths`. The other diffs keep their bytes. */
export function removeFileDiffs(patch: Buffer, paths: string[]): Buffer {
  if (paths.length === 0) return patch;
  const keptDiffs = parseFileDiffs(patch.toString("latin1")).filter(({ path }) => !paths.includes(path));
  return Buffer.from(keptDiffs.map(({ diff }) => diff).join(""), "latin1");
}

function addsCredential({ path, isNew, body }: FileDiff, credentials: string[]): boolean {
  const containsCredential = (text: string) => redactText(text, credentials) !== text;
  if (isNew && containsCredential(path)) return true;

  if (body.startsWith("GIT binary patch\n")) {
    // The second hunk reverses the first, so a credential in it was in the file before.
    const [newData, oldData] = body
      .slice(body.indexOf("\n") + 1)
      .split("\n\n", 2)
      .map(decodeBinaryHunk);
    const encodings = credentials.flatMap((text) => [Buffer.from(text), Buffer.from(text, "utf16le")]);
    return encodings.some((bytes) => newData?.includes(bytes) && !oldData?.includes(bytes));
  }
  const addedLines = body.split("\n").flatMap((line) => (line.startsWith("+") ? line.slice(1) : []));
  return containsCredential(Buffer.from(addedLines.join("\n"), "latin1").toString());
}

/** Returns a hunk's payload: the whole file for `literal`, the inserted bytes for `delta`. */
function decodeBinaryHunk(hunk: string): Buffer {
  const [kind = "", ...lines] = hunk.trimEnd().split("\n");
  if (lines.length === 0) return Buffer.alloc(0);
  // A line is a length character and groups of 5 digits. Only the last has padding, which zlib ignores.
  const compressed = Buffer.alloc(hunk.length);
  let offset = 0;
  for (const line of lines) {
    for (let index = 1; index < line.length; index += 5) {
      let group = 0;
      for (let digit = 0; digit < 5; digit++) group = group * 85 + (BASE85_VALUES[line.charCodeAt(index + digit)] ?? 0);
      offset = compressed.writeUInt32BE(group, offset);
    }
  }
  const data = inflateSync(compressed.subarray(0, offset));
  return kind.startsWith("delta") ? extractDeltaInserts(data) : data;
}

/** See "Deltified representation" in gitformat-pack(5). */
function extractDeltaInserts(delta: Buffer): Buffer {
  const inserts: Buffer[] = [];
  let offset = 0;
  // The source and target sizes come first, as variable-length integers.
  for (let sizeCount = 0; sizeCount < 2; ) if (delta.readUInt8(offset++) < 0x80) sizeCount++;
  while (offset < delta.length) {
    const opcode = delta.readUInt8(offset++);
    if (opcode < 0x80) {
      inserts.push(delta.subarray(offset, offset + opcode));
      offset += opcode;
    } else {
      // A copy has one operand byte for each of its 7 low bits that is set.
      for (let bit = 0; bit < 7; bit++) offset += (opcode >> bit) & 1;
    }
  }
  return Buffer.concat(inserts);
}
