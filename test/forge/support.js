import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { callBash, callTool, runCli, serveScript } from "../support/cli.js";
import { startForge } from "../support/forge.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { git } from "../support/repositories.js";

export const BRANCH = "tsugi/issue-7";
export const FILES = { "total.txt": "41\n", "test.sh": "grep -q 42 total.txt\n" };
export const writeAction = (path, text) => callBash(`mkdir -p "$(dirname '${path}')"; echo '${text}' > '${path}'`);
export const submitAction = (text = "The total was one short.") => callTool("submit", {}, { text });
export const FIX_SCRIPT = [writeAction("total.txt", "42"), submitAction()];

/** Unsets the CI variables, because the tests may themselves run in CI. */
export const UNSET_CI_ENV = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^(GITHUB|GITLAB|GH|CI|TRIGGER)_/.test(name))
    .map((name) => [name, undefined]),
);

/** Starts a mock forge whose `tsugi` method runs the built CLI against it with a scripted model. */
export async function startForgeProject(kind, files = FILES) {
  const forge = await startForge(kind, files);
  return Object.assign(forge, {
    showFile: (path, branch = BRANCH) => git(forge.bare, "show", `${branch}:${path}`),
    listSubjects: (branch = BRANCH) => git(forge.bare, "log", "--format=%s", `trunk..${branch}`).split("\n"),
    async tsugi(args, script, { cwd = forge.directory(), env } = {}) {
      const [model, out] = [await serveScript(script), forge.directory()];
      const commonFlags = ["--sandbox", TEST_SANDBOX_TYPE, "--output-dir", out, ...model.flags];
      const variables = { ...UNSET_CI_ENV, ...forge.env, XDG_CACHE_HOME: join(forge.home, "cache"), ...env };
      const result = await runCli([args[0], ...commonFlags, ...args.slice(1)], { cwd, env: variables });
      const prompts = model.requests.map(({ body }) => body.messages.map(({ content }) => content).join("\n"));
      return { ...result, out, prompts };
    },
  });
}

export function readAllFiles(directory) {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("\n");
}
