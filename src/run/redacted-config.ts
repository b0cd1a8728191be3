import { loadEnvironment } from "../config/environment.ts";
import type { Config } from "../config/schema.ts";
import { collectSecrets } from "../config/secrets.ts";
import type { RunStartedEvent } from "../events/events.ts";
import { REDACTION_MARKER } from "../events/redaction.ts";
import type { Env } from "../model/types.ts";
import { UsageError } from "../util/errors.ts";
import { signConfig } from "./config-signature.ts";

const MAX_CANDIDATE_COUNT = 5000;

/**
 * The run's configuration as it was before redaction, if the secrets in the current environment reproduce its
 * signature. A log without `unredactedSeal` has that signature in `seal`.
 */
export function restoreConfig({ config, seal, unredactedSeal = seal }: RunStartedEvent, env?: Env): Config | undefined {
  const stored = config as Config;
  if (!unredactedSeal) return undefined;
  if (signConfig(stored) === unredactedSeal) return stored;
  const [prefix = "", ...suffixes] = JSON.stringify(stored).split(REDACTION_MARKER);
  if (suffixes.length === 0) return undefined;

  const secrets = collectSecrets(stored, env ?? loadEnvironment(stored.env_var_path));
  const values = [...secrets.map((secret) => JSON.stringify(secret).slice(1, -1)), REDACTION_MARKER];
  // Above `MAX_CANDIDATE_COUNT` combinations, only those with the same value in every position are tried.
  const candidates =
    values.length ** suffixes.length > MAX_CANDIDATE_COUNT
      ? values.map((value) => [prefix, ...suffixes].join(value))
      : suffixes.reduce(
          (prefixes, suffix) => prefixes.flatMap((start) => values.map((value) => start + value + suffix)),
          [prefix],
        );
  const json = candidates.find((candidate) => signConfig(JSON.parse(candidate)) === unredactedSeal);
  return json && JSON.parse(json);
}

/** Throws if a setting contains the redaction marker, except `problem_statement`, which is always sent redacted. */
export function assertNoRedactedSetting(value: unknown, key = ""): void {
  if (key === "problem_statement") return;
  if (typeof value === "string" && value.includes(REDACTION_MARKER)) {
    throw new UsageError(
      `The log stores ${key} with a credential redacted, and the environment no longer has that credential. ` +
        `Set its variable as it was for the run, or pass ${key} again with a flag or --config.`,
    );
  }
  if (typeof value !== "object" || value === null) return;
  for (const [name, item] of Object.entries(value)) {
    assertNoRedactedSetting(item, Array.isArray(value) ? key : key ? `${key}.${name}` : name);
  }
}
