import { UsageError } from "../util/errors.ts";
import { assertPackagesInstalled } from "../util/package.ts";
import { suggestClosest } from "../util/suggest.ts";
import { resolveApiKeys } from "./keys.ts";
import { PROVIDERS, type Provider } from "./providers.ts";
import type { ModelSettings } from "./settings.ts";
import type { Env } from "./types.ts";
import { getFirstValue } from "./variables.ts";

export interface Endpoint {
  name: string;
  prefix: string;
  provider: Provider;
  /** `name` without `prefix`. */
  id: string;
  /** Unset only for a cloud provider whose package derives the URL. */
  baseURL?: string;
  keys: string[];
  /** The provider whose list prices apply. */
  priceProviderId?: string;
}

const KEY_LOCATION_HINT = " in the environment or in .env. A .env that is committed to git is not read.";
const VENDOR_PATTERNS = { anthropic: /^claude-/, openai: /^(gpt-(?!oss)|chatgpt-|codex-|ft:|o\d)/, gemini: /^gemini-/ };

export function resolveEndpoint(settings: ModelSettings, env: Env): Endpoint {
  const name = settings.name ?? getDefaultModelName(env);
  const { prefix, id } = parseModelName(name);
  const namedProvider = PROVIDERS[prefix] as Provider;
  if (namedProvider.peer) assertPackagesInstalled(name, namedProvider.peer);

  const base = settings.api_base || getFirstValue(namedProvider.baseVariables, env) || namedProvider.defaultBase;
  if (!base && !namedProvider.derivesBaseUrl) {
    throw new UsageError(`${name} needs an API base URL. Pass --api-base or set ${namedProvider.baseVariables[0]}.`);
  }
  const baseURL = base && withVersionPath(base, namedProvider.versionPath);
  const hostProvider = Object.values(PROVIDERS).find(({ defaultBase }) => isSameHost(defaultBase, baseURL));
  const isCustomHost = !!namedProvider.defaultBase && !isSameHost(namedProvider.defaultBase, baseURL);
  const provider = prefix === "openai" && isCustomHost ? (PROVIDERS["openai/chat"] as Provider) : namedProvider;

  const keys = resolveApiKeys(settings.api_key, provider, env);
  if (keys.length === 0 && !isCustomHost) assertKeylessCredentials(name, provider, env);

  // Behind a gateway, the vendor's list price applies. A model of unknown vendor has no price.
  const isGateway = prefix === "litellm_proxy" || (prefix.startsWith("openai") && isCustomHost);
  const { priceProviderId } = (isGateway ? (hostProvider ?? PROVIDERS[detectVendor(id) ?? ""]) : provider) ?? {};
  return { name, prefix, provider, id, baseURL, keys, priceProviderId };
}

function assertKeylessCredentials(name: string, { keyVariables, keylessVariables }: Provider, env: Env): void {
  if (!keylessVariables) throw new UsageError(`${name} needs an API key. Set ${keyVariables[0]}${KEY_LOCATION_HINT}`);
  const unset = keylessVariables.filter((aliases) => !getFirstValue(aliases, env));
  const missing = unset.map(([variable]) => variable).join(" and ");
  if (missing) throw new UsageError(`${name} needs ${missing}, or a key in ${keyVariables[0]}.`);
}

function detectVendor(id: string): string | undefined {
  return Object.entries(VENDOR_PATTERNS).find(([, pattern]) => pattern.test(id))?.[0];
}

/** Also true for a subdomain of `defaultBase`, such as the regional eu.api.openai.com. */
function isSameHost(defaultBase?: string, base?: string): boolean {
  return !!defaultBase && !!base && `.${new URL(base).host}`.endsWith(`.${new URL(defaultBase).host}`);
}

export function getDefaultModelName(env: Env): string {
  const candidates = Object.entries(PROVIDERS).filter(([, provider]) => provider.defaultModel);
  const match = candidates.find(([, provider]) => getFirstValue(provider.keyVariables, env));
  if (match) return `${match[0]}/${match[1].defaultModel}`;
  const variables = candidates.map(([, provider]) => provider.keyVariables[0]).join(", ");
  throw new UsageError(`No model to use. Pass --model PROVIDER/NAME, or set one of ${variables}${KEY_LOCATION_HINT}`);
}

function parseModelName(name: string): { prefix: string; id: string } {
  const prefixes = Object.keys(PROVIDERS);
  const prefix = prefixes.findLast((candidate) => name.startsWith(`${candidate}/`));
  if (prefix && name === `${prefix}/`) throw new UsageError(`The model name ${name} needs a model after the provider.`);
  if (prefix) return { prefix, id: name.slice(prefix.length + 1) };
  if (name.includes("/")) {
    const [unknownPrefix = ""] = name.split("/");
    throw new UsageError(
      `Unknown model provider "${unknownPrefix}" in ${name}.${suggestClosest(unknownPrefix, prefixes)} ` +
        `For an OpenAI-compatible server, write openai/${name} and pass --api-base.`,
    );
  }
  const vendor = detectVendor(name);
  if (vendor) return { prefix: vendor, id: name };
  throw new UsageError(
    `Cannot tell which provider serves "${name}". Write PROVIDER/${name}, with one of: ${prefixes.join(", ")}.`,
  );
}

function withVersionPath(base: string, versionPath = ""): string {
  const url = URL.parse(base);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new UsageError(`The API base must be a URL that starts with http:// or https://, not "${base}".`);
  }
  const path = url.pathname.replace(/\/$/, "");
  url.pathname = path.endsWith(versionPath) ? path : path + versionPath;
  return url.href.replace(/\/$/, "");
}
