import { boolYaml11Tag, floatYaml11Tag, loadAll, NOT_RESOLVED, YAML11_SCHEMA } from "js-yaml";
import { getErrorMessage, UsageError } from "./errors.ts";
import { exceedsExpandedSize } from "./size.ts";

/** Parsing takes up to 25 times the text's size in memory. */
export const MAX_YAML_MEGABYTES = 64;
const MAX_YAML_BYTES = MAX_YAML_MEGABYTES * 2 ** 20;
const MAX_ALIAS_EXPANSION = 1000;

/** YAML 1.1 as PyYAML reads it: `10_000` is a number, but `y` and `n` stay text. `1e-3` is a number too. */
const SCHEMA = YAML11_SCHEMA.withTags(
  {
    ...boolYaml11Tag,
    resolve: (text, ...rest) => (text.length > 1 ? boolYaml11Tag.resolve(text, ...rest) : NOT_RESOLVED),
  },
  {
    ...floatYaml11Tag,
    resolve: (text, ...rest) =>
      /^[-+]?(\d+(\.\d*)?|\.\d+)e[-+]?\d+$/i.test(text) ? Number(text) : floatYaml11Tag.resolve(text, ...rest),
  },
);

/**
 * Returns null for an empty document. Uses js-yaml, since the `yaml` package takes quadratic time in the number of keys,
 * aliases and errors.
 */
export function parseYaml(text: string, source: string): unknown {
  if (Buffer.byteLength(text) > MAX_YAML_BYTES)
    throw new UsageError(`${source} is over the limit of ${MAX_YAML_MEGABYTES} MB for YAML. Convert it to JSON.`);
  let documents: unknown[];
  try {
    documents = loadAll(text, { schema: SCHEMA, maxTotalMergeKeys: Math.max(text.length, 10_000) });
  } catch (error) {
    throw new UsageError(`${source} is not valid YAML: ${getErrorMessage(error)}`);
  }
  if (documents.length > 1)
    throw new UsageError(`${source} holds ${documents.length} YAML documents, separated by "---". Expected one.`);
  const [document = null] = documents;
  if (exceedsExpandedSize(document, Math.min(text.length * MAX_ALIAS_EXPANSION, MAX_YAML_BYTES))) {
    throw new UsageError(
      `The aliases in ${source} expand it past the limit of ${MAX_ALIAS_EXPANSION} times its size or ${MAX_YAML_MEGABYTES} MB.`,
    );
  }
  return document;
}
