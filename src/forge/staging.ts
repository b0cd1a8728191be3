import { existsSync } from "node:fs";
import { copyFile, mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { type GitOptions, runHostGit, tryHostGit } from "./git.ts";
import { type WorkingTreePatch, writeStoredPatch } from "./stored-patch.ts";
import type { Server } from "./types.ts";

const BOT_NAME = "Tsugi";
const BOT_EMAIL = "tsugi@noreply.invalid";
const FROM_SCRATCH_TRAILER = "Tsugi-Attempt: from-scratch";

type Remote = { url: string; server: Server };
export type Staging = Awaited<ReturnType<typeof openStaging>>;

/**
 * Creates a bare repository in `directory` with `checkout`'s object store as an alternate. Patches are committed
 * here without writing their files to disk or using the checkout's refs, index, config or hooks.
 */
export async function openStaging(directory: string, checkout: string, remote: Remote, signal: AbortSignal) {
  const runGit = (args: string[], { env, input }: GitOptions = {}) =>
    runHostGit(directory, args, { server: remote.server, signal, env: { GIT_DIR: directory, ...env }, input });
  const resolveGitPath = async (name: string) =>
    resolve(checkout, await runHostGit(checkout, ["rev-parse", "--git-path", name]));

  await mkdir(directory);
  const format = await runHostGit(checkout, ["rev-parse", "--show-object-format"]);
  await runGit(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
  await writeFile(join(directory, "objects/info/alternates"), `${await resolveGitPath("objects")}\n`);
  const shallowFile = await resolveGitPath("shallow");
  if (existsSync(shallowFile)) await copyFile(shallowFile, join(directory, "shallow"));

  /** Updates the remote `branch` to `commit` only if it is at `expected` (undefined: only if it does not exist). */
  async function push(commit: string, branch: string, expected: string | undefined, ...flags: string[]): Promise<void> {
    const ref = `refs/heads/${branch}`;
    const lease = `--force-with-lease=${ref}:${expected ?? ""}`;
    await runGit(["push", "--quiet", lease, ...flags, "--", remote.url, `${commit}:${ref}`]);
  }

  return {
    /** Fetches `branch` and returns its head commit, or undefined if the remote has no such branch. */
    async fetch(branch: string): Promise<string | undefined> {
      const ref = `refs/heads/${branch}`;
      const remoteRefs = await runGit(["ls-remote", "--", remote.url, ref]);
      if (!remoteRefs.split("\n").some((line) => line.endsWith(`\t${ref}`))) return undefined;
      await runGit(["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--", remote.url, `+${ref}:${ref}`]);
      return runGit(["rev-parse", ref]);
    },

    async contains(head: string, commit: string): Promise<boolean> {
      return (await tryHostGit(directory, ["--git-dir=.", "merge-base", "--is-ancestor", commit, head])) !== undefined;
    },

    /** Whether `commit` is a from-scratch attempt by Tsugi that has not been amended. */
    async isUntouchedAttempt(commit: string): Promise<boolean> {
      const object = await runGit(["cat-file", "commit", commit]);
      return object.includes(`\ncommitter ${BOT_NAME} <${BOT_EMAIL}>`) && object.endsWith(`\n${FROM_SCRATCH_TRAILER}`);
    },

    async commit(change: WorkingTreePatch, parent: string, message: string, fromScratch: boolean) {
      await runGit(["read-tree", parent]);
      await runGit(["apply", "--cached", "--whitespace=nowarn", await writeStoredPatch(directory, checkout, change)]);
      const tree = await runGit(["write-tree"]);
      const id = await runGit(["commit-tree", "--no-gpg-sign", "-p", parent, tree], {
        input: fromScratch ? `${message}\n\n${FROM_SCRATCH_TRAILER}\n` : `${message}\n`,
        env: {
          GIT_AUTHOR_NAME: process.env.GIT_AUTHOR_NAME || BOT_NAME,
          GIT_AUTHOR_EMAIL: process.env.GIT_AUTHOR_EMAIL || BOT_EMAIL,
          GIT_COMMITTER_NAME: BOT_NAME,
          GIT_COMMITTER_EMAIL: BOT_EMAIL,
        },
      });
      // The changed paths come from git, because the model can influence the patch's headers.
      const changedPaths = await runGit(["diff-tree", "-r", "-z", "--name-only", "--no-renames", parent, id]);
      return { id, paths: changedPaths.split("\0").filter(Boolean) };
    },

    push,

    /** Uses a dry-run push, because the API reports no `permissions` for a CI job's token. */
    async requirePushAccess(commit: string, branch: string, expected: string | undefined): Promise<void> {
      await push(commit, branch, expected, "--dry-run").catch((error) => {
        throw new UsageError(`Cannot push to ${remote.url}; --open-pr needs write access. ${getErrorMessage(error)}`);
      });
    },
  };
}
