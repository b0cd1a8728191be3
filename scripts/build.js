import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const manifest = JSON.parse(readFileSync(`${root}/package.json`, "utf8"));

/** These contain WebAssembly or native code, or resolve their own files. Other packages load faster bundled. */
const EXTERNAL_PACKAGES = [
  "@anthropic-ai/sandbox-runtime",
  "@astral-sh/ruff-wasm-nodejs",
  "jsonc-parser",
  "minijinja-js",
  "oxc-parser",
  "web-tree-sitter",
  ...Object.keys(manifest.peerDependencies ?? {}),
];

/** The provider packages import all of zod, whose translations are half of its size. */
const englishOnlyPlugin = {
  name: "english-only",
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    })),
};

const commonOptions = { absWorkingDir: root, outdir: "dist", bundle: true, format: "esm", logLevel: "warning" };

/** The library and the CLI share chunks, which are loaded on first import. */
const nodeBundle = {
  ...commonOptions,
  entryPoints: { index: "src/index.ts", cli: "src/cli/start.ts" },
  platform: "node",
  target: "node20.19",
  external: EXTERNAL_PACKAGES,
  plugins: [englishOnlyPlugin],
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  // Bundled CommonJS packages still require Node's own modules.
  banner: {
    js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
  },
};

const inspectorBundle = {
  ...commonOptions,
  entryPoints: ["src/inspector/client/main.ts", "src/inspector/client/style.css"],
  outdir: "dist/inspector",
};

/** Replaces everything in `dist` except `dist/types`, which tsc writes. */
export async function buildPackage() {
  mkdirSync(`${root}/dist`, { recursive: true });
  for (const name of readdirSync(`${root}/dist`))
    if (name !== "types") rmSync(`${root}/dist/${name}`, { recursive: true, force: true });
  await Promise.all([nodeBundle, inspectorBundle].map((options) => build(options)));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildPackage();
