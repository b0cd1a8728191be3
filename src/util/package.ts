import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { UsageError } from "./errors.ts";

let root: string | undefined;

/** Resolves `parts` against the package root, both in the source tree and in the bundle. */
export function getPackagePath(...parts: string[]): string {
  root ??= dirname(createRequire(import.meta.url).resolve("tsugi/package.json"));
  return join(root, ...parts);
}

export function getPackageVersion(): string {
  return JSON.parse(readFileSync(getPackagePath("package.json"), "utf8")).version;
}

/** Throws unless the optional peer dependencies that `feature` needs are installed. Each of `specs` is `name@range`. */
export function assertPackagesInstalled(feature: string, ...specs: string[]): void {
  try {
    for (const spec of specs) createRequire(import.meta.url).resolve(spec.slice(0, spec.lastIndexOf("@")));
  } catch {
    const command = `npm install ${specs.join(" ")}`;
    throw new UsageError(`${feature} needs an optional package. Run: ${command} (with -g if Tsugi is global)`);
  }
}
