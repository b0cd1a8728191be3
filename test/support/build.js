import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildPackage } from "../../scripts/build.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
// npm rewrites node_modules/.package-lock.json whenever it changes an installed package.
const INPUT_FILES = ["package.json", "node_modules/.package-lock.json", "tsconfig.json", "scripts/build.js"];
// `buildPackage` deletes this file, so any other build invalidates it.
const HASH_FILE = join(ROOT, "dist/.input-hash");

function hashBuildInputs() {
  const sources = readdirSync(join(ROOT, "src"), { recursive: true }).map((name) => join("src", name));
  const hash = createHash("sha256");
  for (const name of [...INPUT_FILES, ...sources.sort()]) {
    const stats = statSync(join(ROOT, name), { throwIfNoEntry: false });
    if (stats?.isFile()) hash.update(`${name}\0${stats.size}\0`).update(readFileSync(join(ROOT, name)));
  }
  return hash.digest("hex");
}

/** Vitest's global set-up: builds `dist` unless it was built from the current inputs. */
export async function setup() {
  const inputHash = hashBuildInputs();
  if (existsSync(HASH_FILE) && readFileSync(HASH_FILE, "utf8") === inputHash) return;
  await buildPackage();
  writeFileSync(HASH_FILE, inputHash);
}
