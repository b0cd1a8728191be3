import { buildConfig, type Options } from "../config/options.ts";
import type { Config, ConfigLayer } from "../config/schema.ts";
import { UsageError } from "../util/errors.ts";
import { type Dataset, loadDataset } from "./datasets/load.ts";
import { type Selection, selectInstances } from "./datasets/select.ts";

/** The flags shared by `run-batch` and `grade`. Each maps to a config key. */
export interface DatasetOptions extends Omit<Options, "repo" | "issue" | "apply">, Selection {
  /** A dataset's name, or a file of instances. */
  instances?: string;
  split?: string;
  workers?: number;
  /** Repeats work that the output directory records as finished. */
  redoExisting?: boolean;
  /** Timeout for one instance's tests, in seconds. */
  testTimeout?: number;
}

export function loadDatasetConfig(options: DatasetOptions, overrides: ConfigLayer = {}): Promise<Config> {
  const { instances: source, split, filter, slice, shuffle, shard, testTimeout: test_timeout } = options;
  const flags: ConfigLayer = {
    instances: { source, split, filter, slice, shuffle, shard, test_timeout },
    num_workers: options.workers,
    redo_existing: options.redoExisting,
  };
  return buildConfig({ ...options, config: [...[options.config ?? []].flat(), flags, overrides] });
}

export interface SelectedDataset extends Dataset {
  source: string;
  split: string;
  /** The ids of all instances, selected or not. */
  allIds: Set<string>;
}

/** Loads the dataset named by the `instances` config keys and applies their selection. */
export async function loadInstances(
  { instances: settings }: Config,
  { onWarning, signal }: Pick<DatasetOptions, "onWarning"> & { signal?: AbortSignal },
): Promise<SelectedDataset> {
  const { type, path, path_override, dataset_name, subset } = settings;
  const source =
    settings.source ?? path ?? path_override ?? dataset_name ?? subset ?? (type === "swe_bench" ? "lite" : "");
  if (!source) throw new UsageError("--instances is required. Pass a dataset name or a file.");
  // With SWE-agent's config keys, SWE-agent's default split applies.
  const split = settings.split ?? (settings.source ? "test" : "dev");
  const dataset = await loadDataset(source, split, signal);
  for (const row of dataset.badRows) onWarning?.(`Skipped ${row}`);
  const allIds = new Set(dataset.instances.map(({ id }) => id));
  return { ...dataset, source, split, allIds, instances: selectInstances(dataset.instances, settings) };
}
