import { resolve } from "node:path";
import { stringify } from "yaml";
import { mergeRepositoryConfig } from "../config/repository.ts";
import type { Config } from "../config/schema.ts";
import { omitSecrets } from "../config/secrets.ts";
import { type RunRequest, resolveSettings } from "../run/resolve.ts";
import { findRepositoryRoot } from "../workspace/checkout.ts";

/** The output is valid input for `--config`. */
export function printConfig(config: Config, asJson?: boolean): void {
  const printable = omitSecrets(config);
  process.stdout.write(
    asJson ? `${JSON.stringify(printable)}\n` : stringify(printable, { version: "1.1", lineWidth: 0 }),
  );
}

/** Prints the configuration of `tsugi run`, with the local repository's settings. It contacts no forge. */
export async function printRunConfig(flags: RunRequest & { json?: boolean }): Promise<void> {
  const { options, config } = await resolveSettings({ ...flags, trustLog: true });
  const { path, repo_name } = config.env.repo;
  const directory = resolve(path ?? ".");
  const root = path || !repo_name ? (findRepositoryRoot(directory) ?? directory) : undefined;
  printConfig(root ? await mergeRepositoryConfig(config, options, root) : config, flags.json);
}
