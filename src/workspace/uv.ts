import { quoteShell } from "../sandbox/quote.ts";
import type { Shell } from "../sandbox/shell.ts";

const SYNC_TIMEOUT_SECONDS = 300;

/**
 * Makes `uv run` work in the offline copy. uv rebuilds an editable project whose `pyproject.toml` has a new change
 * time, as every copy does, and that needs a build backend from the network. Where the rebuild fails offline,
 * `UV_NO_SYNC` makes uv use the environment as it is.
 */
export async function configureUvOffline(shell: Shell, projects: string[], signal: AbortSignal): Promise<void> {
  const script = `if type -P uv; then
  export UV_OFFLINE=1
  for project in ${projects.map(quoteShell).join(" ")}; do
    [[ ! -d $project/.venv ]] || (cd "$project" && uv run --frozen true) || export UV_NO_SYNC=1
  done
  unset project
fi`;
  await shell.run(script, { seconds: SYNC_TIMEOUT_SECONDS, maxBytes: 0, signal });
}
