import { lstatSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../util/errors.ts";
import { isMap } from "../util/merge.ts";
import { loadConfig, readConfigFile, readConfigSources } from "./load.ts";
import { buildConfig, type Options } from "./options.ts";
import type { Config, ConfigLayer } from "./schema.ts";

export const REPOSITORY_CONFIG_FILE = ".tsugi.yaml";

/**
 * A repository is untrusted, so it may set only how it is built and checked inside the sandbox: never isolation,
 * network access, the model, API keys, cost limits, or host files and variables.
 */
const ALLOWED_KEYS = [
  "env.deployment.image",
  "env.post_startup_commands",
  "env.post_startup_command_timeout",
  "env.setup_cache",
  "env.setup_inputs",
  "checks",
  "agent.tools.env_variables",
  "agent.tools.execution_timeout",
  "agent.tools.lint",
  "agent.tools.registry_variables.LINT_COMMAND",
];

/** Rebuilds `config` from `options`, merged over the settings of the repository at `root`. */
export async function mergeRepositoryConfig(config: Config, options: Options, root: string): Promise<Config> {
  const layer = options.repoConfig !== false && (await readRepositoryConfig(root));
  if (!layer) return config;
  // Warnings were already emitted when `config` was built.
  return buildConfig({ ...options, config: [layer, ...readConfigSources(options.config)], onWarning() {} });
}

async function readRepositoryConfig(root: string): Promise<ConfigLayer | undefined> {
  const path = join(root, REPOSITORY_CONFIG_FILE);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  // A symlink could point to any host file, whose contents an error message would quote.
  if (!stats.isFile()) throw new UsageError(`${path} must be a plain file.`);
  const layer = readConfigFile(path);
  const [forbiddenKey] = findForbiddenKeys(layer, "");
  if (forbiddenKey) {
    throw new UsageError(
      `${path} may not set ${forbiddenKey}. A repository may set only:\n  ${ALLOWED_KEYS.join("\n  ")}`,
    );
  }
  await loadConfig([layer], { subject: path });
  return layer;
}

function findForbiddenKeys(section: Record<string, unknown>, prefix: string): string[] {
  return Object.entries(section).flatMap(([name, value]) => {
    const key = prefix + name;
    const isAllowedPrefix = ALLOWED_KEYS.some((allowed) => allowed.startsWith(`${key}.`));
    if (ALLOWED_KEYS.includes(key) || (isAllowedPrefix && value === null)) return [];
    return isAllowedPrefix && isMap(value) ? findForbiddenKeys(value, `${key}.`) : [key];
  });
}
