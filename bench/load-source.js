// Importing this module registers a loader hook, after which `await import("../src/….ts")` works.
import { readFileSync } from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";
import { transform } from "esbuild";

if (isMainThread) register(import.meta.url);

export async function load(url, context, nextLoad) {
  if (!url.endsWith(".ts")) return nextLoad(url, context);
  const { code } = await transform(readFileSync(new URL(url), "utf8"), { loader: "ts", target: "node20.19" });
  return { format: "module", source: code, shortCircuit: true };
}
