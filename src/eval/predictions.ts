import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { ARCHIVE_DIRECTORY } from "../run/files.ts";
import { UsageError } from "../util/errors.ts";
import { createPrivateDirectory, writePrivateFile } from "../util/files.ts";
import { formatRecordError, readRecords } from "./records.ts";

export const PREDICTIONS_FILE = "preds.json";

const predictionSchema = z.object({
  model_name_or_path: z.string().default("unnamed"),
  instance_id: z.coerce.string<string | number>().refine((id) => id !== "undefined", "is missing"),
  model_patch: z
    .string()
    .nullable()
    .transform((patch) => patch ?? ""),
});

export type Prediction = z.output<typeof predictionSchema>;

/** Reads a JSON map by id, a JSON list or JSONL. Throws on an invalid record: skipping it would change the score. */
export async function readPredictions(path: string): Promise<Prediction[]> {
  const predictions = new Map<string, Prediction>();
  for (const { number, key, read } of await readRecords(path, "predictions file")) {
    try {
      const prediction = predictionSchema.parse({ instance_id: key, ...(read() as object) });
      if (predictions.has(prediction.instance_id)) throw new Error(`duplicate id ${prediction.instance_id}`);
      predictions.set(prediction.instance_id, prediction);
    } catch (error) {
      throw new UsageError(`${path}, record ${number}: ${formatRecordError(error)}`);
    }
  }
  return [...predictions.values()];
}

/** Streams `predictions`, so that a batch never has all its patches in memory. */
export function writePredictions(path: string, predictions: Iterable<Prediction>): void {
  function* generateChunks() {
    let separator = "";
    yield "{";
    for (const prediction of predictions) {
      yield `${separator}\n  ${JSON.stringify(prediction.instance_id)}: ${JSON.stringify(prediction)}`;
      separator = ",";
    }
    yield "\n}\n";
  }
  writePrivateFile(path, generateChunks());
}

/** Merges the `.pred` files under `directories` into `output`, and returns the prediction count. */
export async function mergePredictions(directories: string[], output: string): Promise<number> {
  const merged = new Map<string, { prediction: Prediction; path: string }>();
  for (const path of directories.flatMap(findPredictionFiles)) {
    for (const prediction of await readPredictions(path)) {
      const previous = merged.get(prediction.instance_id);
      if (previous && previous.prediction.model_patch !== prediction.model_patch) {
        throw new UsageError(`${previous.path} and ${path} have different patches for ${prediction.instance_id}.`);
      }
      merged.set(prediction.instance_id, { prediction, path });
    }
  }
  if (merged.size === 0) throw new UsageError(`There are no predictions in ${directories.join(" or ")}.`);
  createPrivateDirectory(dirname(output));
  const predictions = Array.from(merged.values(), ({ prediction }) => prediction);
  writePredictions(output, predictions);
  return merged.size;
}

/** A run's `.pred` takes precedence over its attempts' in subdirectories. `preds.json` is the fallback. */
function findPredictionFiles(directory: string): string[] {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`${directory} is not a directory.`);
  const entries = readdirSync(directory, { withFileTypes: true });
  const toPaths = (selected: typeof entries) => selected.map(({ name }) => join(directory, name)).sort();
  const files = toPaths(entries.filter((entry) => entry.isFile() && entry.name.endsWith(".pred")));
  if (files.length > 0) return files;
  const subdirectories = toPaths(entries.filter((entry) => entry.isDirectory() && entry.name !== ARCHIVE_DIRECTORY));
  const nestedFiles = subdirectories.flatMap(findPredictionFiles);
  return nestedFiles.length > 0 ? nestedFiles : [join(directory, PREDICTIONS_FILE)].filter((path) => existsSync(path));
}
