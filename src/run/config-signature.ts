import { createHmac, randomBytes } from "node:crypto";
import { linkSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { createPrivateDirectory, writePrivateFile } from "../util/files.ts";
import { getRunsDirectory } from "./files.ts";

/** Returns an HMAC of `config` under the user's key, or undefined if the key cannot be stored (a read-only home). */
export function signConfig(config: unknown): string | undefined {
  const path = join(dirname(getRunsDirectory()), "seal-key");
  try {
    if (!hasKey(path)) createKey(path);
    return createHmac("sha256", readFileSync(path)).update(JSON.stringify(config)).digest("base64");
  } catch {
    return undefined;
  }
}

const hasKey = (path: string): boolean => Boolean(statSync(path, { throwIfNoEntry: false })?.size);

/** Concurrent first runs must agree on one key: `link` fails, where `rename` would replace the other run's key. */
function createKey(path: string): void {
  const temporaryPath = `${path}.${randomBytes(4).toString("hex")}`;
  createPrivateDirectory(dirname(path));
  writePrivateFile(temporaryPath, randomBytes(32));
  try {
    linkSync(temporaryPath, path);
  } catch {
    // The file system has no hard links, or the existing file is empty.
    if (!hasKey(path)) renameSync(temporaryPath, path);
  } finally {
    rmSync(temporaryPath, { force: true });
  }
}
