import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage, UsageError } from "../util/errors.ts";

export interface BundleFile {
  /** Relative to the bundle. */
  path: string;
  bytes: Buffer;
  isProgram: boolean;
}

const IGNORED_NAMES = [".git", ".DS_Store", "__pycache__"];
const [MAX_ENTRIES, MAX_MEGABYTES] = [5000, 256];

/** Reads the files under `directory` recursively, sorted by path. */
export function readBundleFiles(directory: string): BundleFile[] {
  const files: BundleFile[] = [];
  const paths = [""];
  let totalBytes = 0;
  try {
    for (const path of paths) {
      const absolutePath = join(directory, path);
      const stat = statSync(absolutePath);
      totalBytes += stat.size;
      if (paths.length > MAX_ENTRIES || totalBytes > MAX_MEGABYTES * 2 ** 20) {
        throw new Error(`it is over the limit of ${MAX_ENTRIES} files or ${MAX_MEGABYTES} MB`);
      }
      if (stat.isFile()) {
        const isProgram = path.startsWith("bin/") || (stat.mode & 0o100) > 0;
        files.push({ path, bytes: readFileSync(absolutePath), isProgram });
      } else if (stat.isDirectory()) {
        for (const name of readdirSync(absolutePath)) if (!IGNORED_NAMES.includes(name)) paths.push(join(path, name));
      }
    }
  } catch (error) {
    throw new UsageError(`Cannot read the bundle ${directory}: ${getErrorMessage(error)}`);
  }
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Decodes a text file without its BOM and CRLFs, which break bash. Returns undefined for a binary file. */
export function decodeText({ bytes }: BundleFile): string | undefined {
  return isUtf8(bytes) && !bytes.includes(0) ? new TextDecoder().decode(bytes).replaceAll("\r\n", "\n") : undefined;
}
