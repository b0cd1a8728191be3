import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { listModels } from "../../config/attempts.ts";
import type { Config } from "../../config/schema.ts";
import type { RunStartedEvent } from "../../events/events.ts";
import { REDACTION_MARKER } from "../../events/redaction.ts";
import { generateOutputPath } from "../../run/files.ts";
import { UsageError } from "../../util/errors.ts";
import { escapeRegExp } from "../../util/format.ts";
import { isMap } from "../../util/merge.ts";

/** Keys of `agent` that may change when a batch is resumed. */
const IGNORED_KEYS = new Set(["name", "api_base", "api_key", "total_cost_limit", "retry", "delay", "idle_timeout"]);

/** Keys of `agent` that the first release's batches lack. Those batches must still be found and continued. */
const ADDED_KEYS = new Set(["report_left_out"]);

/** Returns the settings that determine the agent's behaviour. */
export function getExperiment(model: string, config: unknown): object {
  const agent = JSON.stringify((config as Config).agent, (key, value) => {
    if (key === "demonstrations") return value.map((path: string) => basename(path));
    return IGNORED_KEYS.has(key) ? undefined : value;
  });
  const [, ...otherModels] = listModels(config as Config).map(({ name }) => name);
  return { model, otherModels, agent: JSON.parse(agent) };
}

const computeDigest = (value: unknown) => createHash("sha256").update(JSON.stringify(value)).digest("hex");

/** The path is a function of `label` and `identity`, so repeating a command resumes it. */
export function getStableDirectory(label: string, ...identity: unknown[]): string {
  const name = `${label.replace(/[^\w.-]+/g, "-").slice(0, 100)}-${computeDigest(identity).slice(0, 8)}`;
  return join(dirname(generateOutputPath()), name);
}

/** The default directory of a batch: the one that was named without `ADDED_KEYS`, if it exists. */
export function findBatchDirectory(label: string, identity: unknown): string {
  const originalIdentity = JSON.stringify(identity, (key, value) => (ADDED_KEYS.has(key) ? undefined : value));
  const originalDirectory = getStableDirectory(label, JSON.parse(originalIdentity));
  return existsSync(originalDirectory) ? originalDirectory : getStableDirectory(label, identity);
}

/** Throws if `stored` ran with settings other than `current`: one score must not mix two experiments. */
export function checkSameExperiment(stored: RunStartedEvent, current: object, directory: string): void {
  const key = findDifferingKey(getExperiment(stored.model, stored.config), current);
  if (!key) return;
  throw new UsageError(
    `${directory} contains runs, such as ${stored.id}, with a different ${key.join(".")}. ` +
      "Choose another --output-dir, or pass --redo-existing.",
  );
}

/** A redaction marker in `stored` matches any text. */
function matchesStoredValue(stored: unknown, value: unknown): boolean {
  const segments = JSON.stringify(stored ?? null).split(REDACTION_MARKER);
  if (segments.length === 1) return isDeepStrictEqual(stored, value);
  return new RegExp(`^${segments.map(escapeRegExp).join(".+")}$`).test(JSON.stringify(value ?? null));
}

function findDifferingKey(stored: unknown, current: unknown): string[] | undefined {
  if (!isMap(stored) || !isMap(current)) return matchesStoredValue(stored, current) ? undefined : [];
  for (const key of Object.keys({ ...stored, ...current })) {
    if (ADDED_KEYS.has(key) && !(key in stored)) continue;
    const nestedKey = findDifferingKey(stored[key], current[key]);
    if (nestedKey) return [key, ...nestedKey];
  }
  return undefined;
}
