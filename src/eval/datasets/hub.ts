import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { createPrivateDirectory, readUserFile, writePrivateFile } from "../../util/files.ts";
import { fetchWithProxy } from "../../util/http.ts";
import { getCacheDirectory } from "../../util/paths.ts";
import { HUMANEVALFIX_LANGUAGES } from "./languages.ts";

const DOWNLOAD_TIMEOUT_MINUTES = 15;
const MAX_MEGABYTES = 500;

interface HubFile {
  /** Path of the cache entry. The file does not exist if the cache is not writable. */
  path: string;
  bytes: Buffer;
}

const defineSweBench = (suffix: string) => ({ repository: `SWE-bench/SWE-bench${suffix}`, directories: ["data"] });
const defineHumanEvalFix = (...directories: string[]) => ({ repository: "bigcode/humanevalpack", directories });

/** Each of `directories` contains `SPLIT-00000-of-00001.parquet`. */
const CATALOG = new Map<string, { repository: string; directories: string[] }>([
  ["full", defineSweBench("")],
  ["lite", defineSweBench("_Lite")],
  ["verified", defineSweBench("_Verified")],
  ["multilingual", defineSweBench("_Multilingual")],
  ["humanevalfix", defineHumanEvalFix(...HUMANEVALFIX_LANGUAGES)],
  ...HUMANEVALFIX_LANGUAGES.map((language) => [`humanevalfix-${language}`, defineHumanEvalFix(language)] as const),
]);

export const DATASET_NAMES = [...CATALOG.keys()];

const listingSchema = z.object({ siblings: z.array(z.object({ rfilename: z.string() })) });

/** Whether `name` is in the catalog or has the form of a Hugging Face repository, `OWNER/NAME`. */
export function isDatasetName(name: string): boolean {
  return CATALOG.has(toCatalogKey(name)) || /^\w[\w-]*\/\w[\w.-]*$/.test(name);
}

/** Yields the parquet files of `split`. They are cached, so later runs read the same rows, also offline. */
export async function* downloadDataset(name: string, split: string, signal?: AbortSignal): AsyncGenerator<HubFile> {
  const entry = CATALOG.get(toCatalogKey(name));
  const repository = entry?.repository ?? name;
  const files = entry?.directories.map((directory) => `${directory}/${split}-00000-of-00001.parquet`);
  for (const file of files ?? (await listSplitFiles(repository, split, signal))) {
    const urlPath = `datasets/${repository}/resolve/main/${file.split("/").map(encodeURIComponent).join("/")}`;
    yield await fetchCached(urlPath, validateParquet, signal);
  }
}

/** Normalizes `SWE-bench_Lite`, `swe-bench-lite` and `lite` to the same key. */
function toCatalogKey(name: string): string {
  const key = name.toLowerCase().replaceAll("_", "-");
  return key.replace(/^(swe-bench\/)?swe-?bench(-|$)/, "").replace(/javascript$/, "js") || "full";
}

async function listSplitFiles(repository: string, split: string, signal?: AbortSignal): Promise<string[]> {
  const parse = (bytes: Buffer) =>
    listingSchema.parse(JSON.parse(bytes.toString())).siblings.map((file) => file.rfilename);
  const files = parse((await fetchCached(`api/datasets/${repository}`, parse, signal)).bytes)
    .filter((file) => file.startsWith(`data/${split}-`) && file.endsWith(".parquet"))
    .sort();
  if (files.length === 0) throw new UsageError(`The dataset ${repository} has no data/${split}-*.parquet files.`);
  return files;
}

/** `validate` throws for a response body that must not be cached, such as a proxy's login page. */
async function fetchCached(
  urlPath: string,
  validate: (bytes: Buffer) => unknown,
  signal?: AbortSignal,
): Promise<HubFile> {
  const endpoint = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  if (!URL.canParse(endpoint)) throw new UsageError(`HF_ENDPOINT is not a URL: ${endpoint}`);
  const { host, origin } = new URL(endpoint);
  const path = join(getCacheDirectory("datasets"), encodeURIComponent(host), encodeURIComponent(urlPath));
  const cachedBytes = readCacheEntry(path, validate);
  if (cachedBytes) return { path, bytes: cachedBytes };
  try {
    const timeoutSignal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MINUTES * 60_000);
    const response = await fetchWithProxy(`${endpoint}/${urlPath}`, {
      signal: signal ? AbortSignal.any([signal, timeoutSignal]) : timeoutSignal,
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    if (!response.ok) throw new Error(`HTTP ${response.status}. Check the dataset name and --split`);
    if (bytes.length > MAX_MEGABYTES * 2 ** 20) throw new Error(`it is over the limit of ${MAX_MEGABYTES} MB`);
    validate(bytes);
    writeCacheEntry(path, bytes);
    return { path, bytes };
  } catch (error) {
    signal?.throwIfAborted();
    throw new UsageError(
      `Cannot download ${origin}/${urlPath}: ${getErrorMessage(error)}. Pass a file to --instances, or set HF_ENDPOINT to a mirror.`,
    );
  }
}

const computeChecksum = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");

/** Returns undefined if the entry at `path` is missing, unreadable, fails `validate` or differs from its checksum. */
function readCacheEntry(path: string, validate: (bytes: Buffer) => unknown): Buffer | undefined {
  try {
    const bytes = readUserFile(path, "cache entry", MAX_MEGABYTES);
    validate(bytes);
    if (!existsSync(`${path}.sha256`)) return bytes;
    return String(readUserFile(`${path}.sha256`, "checksum")) === computeChecksum(bytes) ? bytes : undefined;
  } catch {
    return undefined;
  }
}

function writeCacheEntry(path: string, bytes: Buffer): void {
  try {
    createPrivateDirectory(dirname(path));
    rmSync(path, { recursive: true, force: true });
    writePrivateFile(`${path}.sha256`, computeChecksum(bytes));
    writePrivateFile(path, bytes);
  } catch {
    // An unwritable cache only costs the next run a download.
  }
}

function validateParquet(bytes: Buffer): void {
  if (bytes.subarray(-4).toString() !== "PAR1") throw new Error("it is not a parquet file");
}
