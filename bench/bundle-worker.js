import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** Bundles `entry` and returns the output path. Timed code uses this, because load-source.js would slow its imports. */
export async function bundleWorker(entry, { packages = "external" } = {}) {
  // The output must be inside this package, so that Node resolves the package and its dependencies.
  const parent = fileURLToPath(new URL(".bundles", import.meta.url));
  mkdirSync(parent, { recursive: true });
  const outdir = mkdtempSync(join(parent, "bench-"));
  process.once("exit", () => rmSync(outdir, { recursive: true, force: true }));
  await build({
    entryPoints: { worker: fileURLToPath(new URL(entry, import.meta.url)) },
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    packages,
    // Bundled CommonJS packages still require Node's built-in modules.
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  });
  return join(outdir, "worker.mjs");
}
