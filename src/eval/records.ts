import { extname } from "node:path";
import type { ZodError } from "zod";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { parseJson, readUserFile, readUserText } from "../util/files.ts";
import { exceedsExpandedSize } from "../util/size.ts";
import { MAX_YAML_MEGABYTES, parseYaml } from "../util/yaml.ts";

const MAX_MEGABYTES = 500;
const MAX_DECODED_MEGABYTES = 1000;
const MAX_RECORDS = 1_000_000;
// JSON and JSONL often have each other's extension: Hugging Face's `to_json`, for example, writes JSONL.
const JSON_ARRAY_START = /^\s*\[\s*\{/;
const JSON_LINES_START = /^\s*\{.*\}[ \t]*[\r\n]\s*\{/;

/** `read` throws for a line that is invalid JSON, so the caller decides whether to skip the record or fail. */
export interface FileRecord {
  /** 1-based: the line number in a JSONL file, otherwise the record's position. */
  number: number;
  /** Set when the file is a map from ids to records. */
  key?: string;
  read(): unknown;
}

/** Reads records from parquet, JSONL, JSON or YAML. `description` names the file in error messages. */
export async function readRecords(path: string, description: string): Promise<FileRecord[]> {
  const extension = extname(path).toLowerCase();
  if (extension === ".parquet") return parseParquet(readUserFile(path, description, MAX_MEGABYTES), path, description);
  if ([".yaml", ".yml"].includes(extension))
    return toRecords(parseYaml(readUserText(path, description, MAX_YAML_MEGABYTES), path), path);
  const hasLinesExtension = [".jsonl", ".ndjson"].includes(extension);
  if (!hasLinesExtension && ![".json", ".pred"].includes(extension))
    throw new UsageError(`The ${description} ${path} must end in .parquet, .jsonl, .json or .yaml.`);
  const text = readUserText(path, description, MAX_MEGABYTES);
  const isJsonLines = hasLinesExtension ? !JSON_ARRAY_START.test(text) : JSON_LINES_START.test(text);
  return isJsonLines ? splitJsonLines(text, path) : toRecords(parseJson(text, path), path);
}

/** Formats a Zod error, or any other error, on one line. */
export function formatRecordError(error: unknown): string {
  const { issues } = error as Partial<ZodError>;
  return issues?.map(({ path, message }) => [...path, message].join(": ")).join("; ") ?? getErrorMessage(error);
}

function checkRecordCount(recordCount: number, path: string): void {
  if (recordCount > MAX_RECORDS)
    throw new UsageError(`${path} is over the limit of ${MAX_RECORDS.toLocaleString("en")} rows.`);
}

function splitJsonLines(text: string, path: string): FileRecord[] {
  const records: FileRecord[] = [];
  let number = 0;
  for (const [, line = ""] of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    number++;
    if (line.trim()) checkRecordCount(records.push({ number, read: () => JSON.parse(line) }), path);
  }
  return records;
}

function toRecords(table: unknown, path: string): FileRecord[] {
  if (typeof table !== "object" || table === null) throw new UsageError(`${path} must contain a list of records.`);
  if ("instance_id" in table) return [{ number: 1, read: () => table }];
  checkRecordCount((Array.isArray(table) ? table : Object.keys(table)).length, path);
  return Object.entries(table).map(([key, record], index) => ({
    number: index + 1,
    key: Array.isArray(table) ? undefined : key,
    read: () => record,
  }));
}

/** `path` and `description` are used only in error messages. */
export async function parseParquet(bytes: Buffer, path: string, description: string): Promise<FileRecord[]> {
  const [{ parquetMetadata, parquetReadObjects }, { compressors }] = await Promise.all([
    import("hyparquet"),
    import("hyparquet-compressors"),
  ]);
  const file = new Uint8Array(bytes).buffer;
  const maxSize = MAX_DECODED_MEGABYTES * 2 ** 20;
  const sizeMessage = `decoded, it is over the limit of ${MAX_DECODED_MEGABYTES} MB`;
  try {
    const metadata = parquetMetadata(file);
    checkRecordCount(Number(metadata.num_rows), "it");
    // Compression and run-length encoding show in the metadata. Each decoded value takes at least an 8-byte array slot.
    const declaredSize = metadata.row_groups
      .flatMap(({ columns }) => columns.flatMap((column) => column.meta_data ?? []))
      .reduce((size, column) => size + Number(column.total_uncompressed_size) + 8 * Number(column.num_values), 0);
    if (declaredSize > maxSize) throw new Error(sizeMessage);
    const rows = await parquetReadObjects({ file, metadata, compressors });
    // Dictionary encoding does not show there: any number of rows can share one long string.
    if (exceedsExpandedSize(rows, maxSize)) throw new Error(sizeMessage);
    return toRecords(rows, path);
  } catch (error) {
    throw new UsageError(`Cannot read the ${description} ${path}: ${getErrorMessage(error)}`);
  }
}
