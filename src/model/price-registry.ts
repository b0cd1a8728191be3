import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { createPrivateDirectory, readUserText, writePrivateFile } from "../util/files.ts";
import { fetchWithProxy } from "../util/http.ts";
import { isMap } from "../util/merge.ts";
import { getCacheDirectory } from "../util/paths.ts";
import type { Endpoint } from "./endpoint.ts";

// Price tables in LiteLLM's format: the user's own file, and the downloaded copy of LiteLLM's.

export type RegistryEntry = Record<string, number>;

export const REGISTRY_URL =
  "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";
const NUMERIC_KEYS = /cost_per_token|token_cost|max_input_tokens/;
const DOWNLOAD_TIMEOUT_MS = 60_000;

const getDownloadPath = () => join(getCacheDirectory("prices"), "litellm.json");

/** Reads the model's prices and context window from the file that `litellm_model_registry` names. */
export function readRegistryEntry(path: string, { name, id }: Endpoint): RegistryEntry | undefined {
  const text = readUserText(path, "model registry");
  try {
    const registry = z.record(z.string(), z.record(z.string(), z.unknown())).parse(JSON.parse(text));
    const entry = registry[name] ?? registry[id];
    return entry && z.record(z.string(), z.number().nonnegative()).parse(pickNumericFields(entry));
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : getErrorMessage(error);
    throw new UsageError(`Invalid litellm_model_registry ${path}: ${reason}`);
  }
}

/** Returns undefined if the downloaded table is missing or damaged, or has no price for the model. */
export function readDownloadedEntry({ prefix, id }: Endpoint): RegistryEntry | undefined {
  try {
    const registry = JSON.parse(readFileSync(getDownloadPath(), "utf8"));
    return toPricedEntry(registry[`${prefix}/${id}`] ?? registry[id]);
  } catch {
    return undefined;
  }
}

/** Stores the priced models of the table at `url`. A failure leaves the previous download in place. */
export async function downloadRegistry(url: string): Promise<{ path: string; modelCount: number }> {
  try {
    const response = await fetchWithProxy(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    const text = await response.text();
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const entries = Object.entries(JSON.parse(text) ?? {})
      .map(([name, entry]) => [name, toPricedEntry(entry)])
      .filter(([, entry]) => entry);
    if (entries.length === 0) throw new Error("no entry has input_cost_per_token and output_cost_per_token");
    const path = getDownloadPath();
    createPrivateDirectory(dirname(path));
    writePrivateFile(path, JSON.stringify(Object.fromEntries(entries)));
    return { path, modelCount: entries.length };
  } catch (error) {
    throw new UsageError(`Cannot update prices from ${url}: ${getErrorMessage(error)}`);
  }
}

function pickNumericFields(entry: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(entry).filter(([key]) => NUMERIC_KEYS.test(key)));
}

/** LiteLLM lists a model of unknown price at zero. */
function toPricedEntry(entry: unknown): RegistryEntry | undefined {
  const fields = pickNumericFields(isMap(entry) ? entry : {});
  const isValid = Object.values(fields).every((value) => Number.isFinite(value) && (value as number) >= 0);
  return isValid && fields.input_cost_per_token && fields.output_cost_per_token ? (fields as RegistryEntry) : undefined;
}
