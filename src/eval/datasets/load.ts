import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { checkIssueSize } from "../../config/task.ts";
import { UsageError } from "../../util/errors.ts";
import { suggestClosest } from "../../util/suggest.ts";
import type { Instance } from "../instance.ts";
import { formatRecordError, parseParquet, readRecords } from "../records.ts";
import { DATASET_NAMES, downloadDataset, isDatasetName } from "./hub.ts";
import { parseHumanEvalFixRow } from "./humanevalfix.ts";
import { parseSweBenchRow } from "./swe-bench.ts";

export interface Dataset {
  instances: Instance[];
  /** One error message per skipped row. */
  badRows: string[];
  /** Hash of the files' bytes, which identifies the dataset revision. */
  sha256: string;
}

/** `source` is a file path or the name of a Hugging Face dataset. */
export async function loadDataset(source: string, split = "test", signal?: AbortSignal): Promise<Dataset> {
  const instances = new Map<string, Instance>();
  const badRows = [];
  const hash = createHash("sha256");
  for await (const { records, bytes } of readDatasetFiles(source, split, signal)) {
    for (const { number, read } of records) {
      try {
        const instance = parseInstance(read(), dirname(source));
        checkIssueSize(instance.problem);
        if (instances.has(instance.id)) throw new Error(`duplicate instance id ${instance.id}`);
        instances.set(instance.id, instance);
      } catch (error) {
        badRows.push(`${source}, row ${number}: ${formatRecordError(error)}`);
      }
    }
    hash.update(bytes);
  }
  if (instances.size === 0)
    throw new UsageError([`${source} contains no valid instance.`, ...badRows.slice(0, 5)].join("\n"));
  return { instances: [...instances.values()], badRows, sha256: hash.digest("hex") };
}

async function* readDatasetFiles(source: string, split: string, signal?: AbortSignal) {
  // An output directory often has its dataset's name, and must not shadow the dataset.
  const isFile = existsSync(source) && !statSync(source).isDirectory();
  if (isFile || /\.(parquet|jsonl?|ya?ml)$/i.test(source)) {
    yield { records: await readRecords(source, "instances file"), bytes: readFileSync(source) };
  } else if (isDatasetName(source)) {
    for await (const { path, bytes } of downloadDataset(source, split, signal))
      yield { records: await parseParquet(bytes, path, "instances file"), bytes };
  } else {
    throw new UsageError(`${source} is neither a file nor a dataset name.${suggestClosest(source, DATASET_NAMES)}`);
  }
}

function parseInstance(row: unknown, directory: string): Instance {
  if (typeof row !== "object" || row === null) throw new Error("the row is not an object");
  // Parquet files, and exports from them, represent a missing value as null.
  const columns = Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
  return "buggy_solution" in columns ? parseHumanEvalFixRow(columns) : parseSweBenchRow(columns, directory);
}
