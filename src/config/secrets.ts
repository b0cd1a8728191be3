import { collectModelSecrets, filterSecrets, SECRET_NAME_PATTERN } from "../model/keys.ts";
import type { Env } from "../model/types.ts";
import { isMap } from "../util/merge.ts";
import { listAgents, listModels } from "./attempts.ts";
import type { Config, ConfigLayer } from "./schema.ts";

/** A variable such as `SSH_AUTH_SOCK` or `KEY_FILE` locates a credential and is not one. */
const LOCATOR_NAME = /_(FILE|PATH|DIR|SOCK|HOST|NAME|USER|USERNAME)$/i;

/** The credentials of a run's models, of the environment, and among the variables passed to the sandbox. */
export function collectSecrets(config: Config, env: Env): string[] {
  const propagatedNames = listAgents(config).flatMap(({ tools }) => tools.propagate_env_variables);
  const secretNames = propagatedNames.filter((name) => SECRET_NAME_PATTERN.test(name) && !LOCATOR_NAME.test(name));
  const modelSecrets = listModels(config).flatMap((model) => collectModelSecrets(model, env));
  return filterSecrets([...modelSecrets, ...secretNames.map((name) => process.env[name] ?? "")]);
}

/** Returns a copy of `config` that is safe to print or store. `$VARIABLE` references are kept. */
export function omitSecrets(config: Config | ConfigLayer): unknown {
  const json = JSON.stringify(config, (key, value) => {
    if (key === "extra_headers" && isMap(value)) {
      return Object.fromEntries(Object.entries(value).filter(([name]) => !SECRET_NAME_PATTERN.test(name)));
    }
    if (typeof value !== "string") return value;
    if (/^(api_key|auth_token|authorization|x-api-key)$/i.test(key))
      return /^\$\w+(:::\$\w+)*$/.test(value) ? value : undefined;
    return key === "api_base" || key === "github_url" ? stripUrlCredentials(value) : value;
  });
  return JSON.parse(json);
}

export function stripUrlCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, "$1");
}

export function hasSecret(layer: ConfigLayer): boolean {
  return JSON.stringify(omitSecrets(layer)) !== JSON.stringify(layer);
}
