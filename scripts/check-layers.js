import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** A directory may import from itself and from the layers listed above it. */
const LAYERS = [
  ["util"],
  ["sandbox"],
  ["workspace"],
  ["model"],
  ["syntax"],
  ["checks"],
  ["events"],
  ["tools"],
  ["agent"],
  ["bundles"],
  ["config"],
  ["strategies"],
  ["forge"],
  ["run"],
  ["eval", "setup"],
  ["index.ts"],
  ["integrations", "inspector"],
  ["cli"],
];

const sourceRoot = process.argv[2] ?? "src";
const getTopDirectory = (path) => relative(sourceRoot, path).split(sep)[0];
const getLayerIndex = (path) => LAYERS.findIndex((layer) => layer.includes(getTopDirectory(path)));

function findViolations(file) {
  if (getLayerIndex(file) < 0) return [`${file} is in no layer`];
  const imports = readFileSync(file, "utf8").matchAll(/(?:from|import)\s*\(?\s*"(\.[^"]*)"/g);
  return Array.from(imports, ([, path]) => join(dirname(file), path))
    .filter(
      (target) => getTopDirectory(target) !== getTopDirectory(file) && getLayerIndex(target) >= getLayerIndex(file),
    )
    .map((target) => `${file} must not import ${target}`);
}

const files = readdirSync(sourceRoot, { recursive: true }).filter((file) => file.endsWith(".ts"));
const violations =
  files.length > 0
    ? files.flatMap((file) => findViolations(join(sourceRoot, file)))
    : [`${sourceRoot} contains no .ts files`];
console.log(violations.join("\n") || `${files.length} files have no layer violations`);
process.exitCode = violations.length > 0 ? 1 : 0;
