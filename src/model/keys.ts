import { UsageError } from "../util/errors.ts";
import { PROVIDERS, type Provider } from "./providers.ts";
import type { ModelSettings } from "./settings.ts";
import type { Env } from "./types.ts";
import { getFirstValue } from "./variables.ts";

function splitKeys(text: string | null | undefined): string[] {
  return (text ?? "").split(":::").flatMap((key) => key.trim() || []);
}

export function resolveApiKeys(setting: string | null | undefined, provider: Provider, env: Env): string[] {
  if (!setting) return splitKeys(getFirstValue(provider.keyVariables, env)).map(validateKey);
  return splitKeys(setting).flatMap((entry) => {
    if (!entry.startsWith("$")) return validateKey(entry);
    const keys = splitKeys(env[entry.slice(1)]);
    if (keys.length === 0) throw new UsageError(`api_key names the variable ${entry.slice(1)}, which is not set.`);
    return keys.map(validateKey);
  });
}

function validateKey(key: string): string {
  if (/^[ -~]+$/.test(key)) return key;
  throw new UsageError("The API key contains a line break or a non-ASCII character. Copy it again.");
}

const FORGE_TOKENS = ["GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "CI_JOB_TOKEN"];
const CLOUD_SECRETS = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/** A header or variable with such a name holds a credential. */
export const SECRET_NAME_PATTERN = /auth(?!or(?!i[sz]))|key|token(?!i[sz])|secret|passw/i;

const MIN_SECRET_LENGTH = 8;
/** Dummy keys for servers without authentication. */
const PLACEHOLDER =
  /^(anything|whatever|placeholder|lm-?studio|llama.?cpp|not.?(needed|used|required)|(api|dummy|fake|test).?key|your[a-z_-]*)$/i;

/** Longest first, and without placeholders such as "EMPTY": redacting those would corrupt code and patches. */
export function filterSecrets(values: string[]): string[] {
  const secrets = [...new Set(values)].filter((value) => value.length >= MIN_SECRET_LENGTH && !PLACEHOLDER.test(value));
  return secrets.sort((a, b) => b.length - a.length);
}

/** Every model credential in the settings or the environment, whether or not this run uses it; longest first. */
export function collectModelSecrets(settings: ModelSettings, env: Env): string[] {
  const endpoints = [settings, ...settings.fallbacks.filter((fallback) => typeof fallback !== "string")];
  const keyVariables = Object.values(PROVIDERS).flatMap((provider) => provider.keyVariables);
  const headers = Object.entries(settings.completion_kwargs.extra_headers ?? {});
  const secrets = [
    ...[...keyVariables, ...CLOUD_SECRETS, ...FORGE_TOKENS].map((variable) => env[variable]),
    ...endpoints.flatMap(({ api_key }) => splitKeys(api_key)).map((key) => (key[0] === "$" ? env[key.slice(1)] : key)),
    ...endpoints.map(({ api_base }) => URL.parse(api_base ?? "")?.password),
    ...headers.filter(([name]) => SECRET_NAME_PATTERN.test(name)).map(([, value]) => `${value}`.split(" ").at(-1)),
  ].flatMap(splitKeys);
  return filterSecrets(secrets);
}
