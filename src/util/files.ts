import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { getSystemErrorMap } from "node:util";
import { getErrorMessage, UsageError } from "./errors.ts";

const MEGABYTE = 1024 * 1024;

/** Follows symbolic links. False if `path` is inaccessible. */
export function isFile(path: string): boolean {
  return fs.existsSync(path) && fs.statSync(path).isFile();
}

/** True for a pipe, socket or device, which may be readable only once. */
export function isStream(path: string): boolean {
  return fs.existsSync(path) && !isFile(path) && !fs.statSync(path).isDirectory();
}

/** Reads a user-specified file. `description`, such as "config file", appears in error messages. */
export function readUserFile(path: string, description: string, maxMegabytes = 16): Buffer {
  try {
    const bytes = readAtMost(path, maxMegabytes * MEGABYTE);
    if (!bytes) throw new Error(`it is over the limit of ${maxMegabytes} MB`);
    return bytes;
  } catch (error) {
    throw new UsageError(`Cannot read the ${description} ${path}: ${describeFileError(error)}`);
  }
}

/** Undefined if the content exceeds `maxBytes`. A pipe or device reports no size and may never reach EOF. */
function readAtMost(path: string, maxBytes: number): Buffer | undefined {
  const stats = fs.statSync(path);
  if (stats.isFile()) return stats.size > maxBytes ? undefined : fs.readFileSync(path);
  // Pages are committed only when written.
  const buffer = Buffer.allocUnsafe(maxBytes + 1);
  const descriptor = fs.openSync(path, "r");
  try {
    for (let size = 0; size <= maxBytes; ) {
      const bytesRead = fs.readSync(descriptor, buffer, size, buffer.length - size, null);
      if (bytesRead === 0) return buffer.subarray(0, size);
      size += bytesRead;
    }
    return undefined;
  } finally {
    fs.closeSync(descriptor);
  }
}

/** "no such file or directory", without the code, call and path that Node puts around it. */
export function describeFileError(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? getErrorMessage(error);
}

export function readUserText(path: string, description: string, maxMegabytes?: number): string {
  const bytes = readUserFile(path, description, maxMegabytes);
  if (!isUtf8(bytes))
    throw new UsageError(`Cannot read the ${description} ${path}: it is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes);
}

export function parseJson(text: string, path: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${path} is not valid JSON: ${getErrorMessage(error)}`);
  }
}

export const PRIVATE_FILE_MODE = 0o600;

/** Creates `path` and its missing parents for the owner only. An existing directory keeps its mode. */
export function createPrivateDirectory(path: string): void {
  fs.mkdirSync(path, { recursive: true, mode: 0o700 });
}

type FileContent = string | Uint8Array | Generator<string>;

/** `writeAtomically`, for a file that only its owner may read. */
export function writePrivateFile(path: string, content: FileContent): void {
  writeAtomically(path, content, PRIVATE_FILE_MODE);
}

/** Readers see the old or the new content, never a partial write, even after a crash. The umask applies to `mode`. */
export function writeAtomically(path: string, content: FileContent, mode = 0o666): void {
  const temporaryPath = `${path}.${randomBytes(4).toString("hex")}.tmp`;
  const descriptor = fs.openSync(temporaryPath, "wx", mode);
  try {
    try {
      const chunks = typeof content === "string" || content instanceof Uint8Array ? [content] : content;
      for (const chunk of chunks) fs.writeFileSync(descriptor, chunk);
    } finally {
      fs.closeSync(descriptor);
    }
    fs.renameSync(temporaryPath, path);
  } catch (error) {
    fs.rmSync(temporaryPath, { force: true });
    throw error;
  }
}
