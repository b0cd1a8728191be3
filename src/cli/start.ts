#!/usr/bin/env node
import module from "node:module";
import { parseArgs } from "node:util";
import { getCacheDirectory } from "../util/paths.ts";

// Node 22.8+ only. It checksums each entry and ignores an unusable directory. Only later imports are cached.
(module as { enableCompileCache?(directory: string): unknown }).enableCompileCache?.(getCacheDirectory("compile"));

const args = process.argv.slice(2);
if (args[0] === "run") {
  // Preloads the Python linter on another core while the CLI and the config load.
  const { repo = "." } = parseArgs({ args, options: { repo: { type: "string" } }, strict: false }).values;
  import("../syntax/warm.ts").then(({ preloadProjectLinter }) => preloadProjectLinter(String(repo)));
}
// The hook runs twice per edit, so it skips loading the argument parser, which would dominate its run time.
if (args.join(" ") === "hook") import("../integrations/hook/stdio.ts").then(({ runHook }) => runHook());
else setImmediate(() => import("./main.ts"));
