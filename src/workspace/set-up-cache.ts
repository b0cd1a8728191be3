import { createHash } from "node:crypto";
import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SandboxError } from "../sandbox/backend.ts";
import type { Sandbox } from "../sandbox/open.ts";
import type { Shell } from "../sandbox/shell.ts";
import { receiveFile, sendFile } from "../sandbox/upload.ts";
import { getErrorMessage } from "../util/errors.ts";
import { getCacheDirectory } from "../util/paths.ts";
import { encodePath, joinPaths } from "./git-output.ts";
import { runSetUp, type SetUp } from "./set-up.ts";

const MAX_ENTRIES = 4;
const MAX_BYTES = 4 * 1024 ** 3;
/** Downloads and the host's toolchains can change while the cache key does not. */
const MAX_AGE_MS = 7 * 24 * 3600 * 1000;
const RECORDED_FILES = ["files", "deleted"];

/**
 * Runs `setUp`, or restores the files and shell variables that it produced earlier. An entry is saved before the model
 * acts, and is extracted only in a sandbox.
 */
export async function runCachedSetUp(sandbox: Sandbox, root: string, setUp: SetUp, signal: AbortSignal): Promise<void> {
  const { shell } = sandbox;
  const key = await computeCacheKey(sandbox, root, setUp);
  if (!key) return runSetUp(shell, setUp, signal);

  const entry = join(getCacheDirectory("set-up"), key);
  if (isFresh(entry) && (await restoreEntry(shell, entry))) {
    sandbox.facts.set_up = "from the cache";
  } else {
    const { output: home } = await shell.run('printf %s "$HOME"', { seconds: 60, maxBytes: 4096 });
    await shell.exec(["tsugi_start_recording", home]);
    await runSetUp(shell, setUp, signal);
    sandbox.facts.set_up = await saveEntry(sandbox, home, entry).catch(
      (error) => `not cached: ${getErrorMessage(error)}`,
    );
  }
  await shell.exec(["rm", "-rf", getRecordDirectory(shell)]);
}

/** Undefined if set-up cannot be cached. With a `prefix`, the copy's path changes each run and host files may be shared. */
async function computeCacheKey({ shell, backend, prefix, facts }: Sandbox, root: string, { commands, cache }: SetUp) {
  if (!cache || prefix) return undefined;
  await shell.loadScript("set-up-cache", ["tsugi_use_set_up_cache", root, getRecordDirectory(shell)]);
  const { status, stdout } = await shell.exec(["tsugi_hash_set_up_inputs", ...cache.inputs]);
  if (status !== 0) return undefined;
  const variables = (await shell.getState()).toString().replace(/^declare \S+ HOSTNAME=.*$/m, "");
  const inputs = [backend, facts.image_id, root, commands, variables, stdout.toString()];
  return createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 32);
}

/** Removes a damaged `entry`. Returns false if that happened before any file changed, so that set-up can still run. */
async function restoreEntry(shell: Shell, entry: string): Promise<boolean> {
  let isExtracting = false;
  try {
    const state = await readFile(join(entry, "state"));
    for (const name of RECORDED_FILES) {
      await sendFile(shell, createReadStream(join(entry, name)), `${getRecordDirectory(shell)}/${name}`);
    }
    await shell.execOrThrow("verify the archive", ["tsugi_verify_set_up"]);
    isExtracting = true;
    await shell.execOrThrow("extract the archive", ["tsugi_replay_set_up"]);
    await shell.setState(state);
    return true;
  } catch (error) {
    await rm(entry, { recursive: true, force: true });
    if (!isExtracting) return false;
    throw new SandboxError(
      `The set-up cache entry ${entry} failed and was removed; run again. ${getErrorMessage(error)}`,
    );
  }
}

async function saveEntry({ shell, listMountChanges }: Sandbox, home: string, entry: string): Promise<string> {
  const payload = joinPaths((listMountChanges?.() ?? []).map(encodePath));
  const { status, stdout, stderr } = await shell.exec(["tsugi_finish_recording", home], { payload });
  if (status !== 0) throw new Error(stderr || "it changes files that git tracks");
  if (Number(stdout.toString()) > MAX_BYTES) throw new Error("its result is over the limit of 4 GB");

  await mkdir(getCacheDirectory("set-up"), { recursive: true, mode: 0o700 });
  const temporaryDirectory = await mkdtemp(`${entry}.`);
  try {
    for (const name of RECORDED_FILES) {
      await writeFile(join(temporaryDirectory, name), receiveFile(shell, `${getRecordDirectory(shell)}/${name}`));
    }
    await writeFile(join(temporaryDirectory, "state"), await shell.getState());
    await evictEntries();
    // A concurrent run may have created `entry`, and may be reading it.
    if (!existsSync(entry)) await rename(temporaryDirectory, entry);
    return "cached for later runs";
  } finally {
    await rm(temporaryDirectory, { recursive: true, force: true });
  }
}

/** Keeps `MAX_ENTRIES - 1` entries. A temporary directory, whose name has a dot, is removed only once it expires. */
async function evictEntries(): Promise<void> {
  const directory = getCacheDirectory("set-up");
  const names = readdirSync(directory).sort((a, b) => getAgeMs(join(directory, a)) - getAgeMs(join(directory, b)));
  const evictedNames = names.filter((name) => !name.includes(".")).slice(MAX_ENTRIES - 1);
  for (const name of names.filter((entry) => evictedNames.includes(entry) || !isFresh(join(directory, entry)))) {
    await rm(join(directory, name), { recursive: true, force: true });
  }
}

const getRecordDirectory = (shell: Shell) => `${shell.directory}/set-up`;
const isFresh = (entry: string) => getAgeMs(entry) < MAX_AGE_MS;
const getAgeMs = (path: string) => Date.now() - (existsSync(path) ? statSync(path).mtimeMs : 0);
