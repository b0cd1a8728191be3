import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { isFile } from "../util/files.ts";
import { runGitSync } from "../util/git.ts";
import { isWithin } from "../util/paths.ts";
import type { CredentialFile } from "./copy-plan.ts";
import { parseObjects } from "./git-output.ts";
import { maskSecrets } from "./mask.ts";

export interface CredentialOptions {
  /** Values to mask in every credential file. */
  secrets?: string[];
  /** Further credential files, at any path. */
  keyFiles?: string[];
  /** Variable names, and paths relative to the repository, that reach the sandbox unmasked. */
  unmasked?: string[];
}

/** Returns the masked content of each credential file that holds an uncommitted secret, by absolute path. */
export function maskCredentialFiles(
  root: string,
  credentialFiles: CredentialFile[],
  options: CredentialOptions,
): Map<string, Buffer> {
  const { secrets = [], keyFiles = [], unmasked = [] } = options;
  const files = [...credentialFiles, ...keyFiles.map((path) => ({ path, repository: root }))]
    .filter(({ path }) => isFile(path) && !unmasked.includes(relative(root, path)))
    // The rules for a link's name apply to its target.
    .map(({ path, repository }) => ({ name: relative(root, path), path: realpathSync(path), repository }))
    .filter(({ path }) => isWithin(path, root));

  const masked = new Map<string, Buffer>();
  for (const repository of new Set(files.map((file) => file.repository))) {
    const repositoryFiles = files.filter((file) => file.repository === repository);
    const committed = readCommittedFiles(
      repository,
      repositoryFiles.map(({ path }) => path),
    );
    for (const [index, { name, path }] of repositoryFiles.entries()) {
      const content = masked.get(path) ?? readFileSync(path);
      const replacement = maskSecrets(name, content, { secrets, unmaskedNames: unmasked, committed: committed[index] });
      if (!replacement.equals(content)) masked.set(path, replacement);
    }
  }
  return masked;
}

function readCommittedFiles(repository: string, paths: string[]): (Buffer | undefined)[] {
  // A path outside the repository would end the batch, and a line break would start another request.
  const toRequest = (path: string) =>
    isWithin(path, repository) ? relative(repository, path).replaceAll("\n", "?") : "?";
  const requests = Buffer.from(paths.map((path) => `HEAD:${toRequest(path)}\n`).join(""));
  return parseObjects(runGitSync(repository, ["--git-dir=.git", "cat-file", "--batch"], requests).stdout);
}

/** Returns the content, without tokens, of each git file that holds one: CI checkouts add a header, and a remote URL may embed one. */
export function stripGitCredentials(gitDirectories: string[]): Map<string, Buffer> {
  const stripped = new Map<string, Buffer>();
  for (const path of gitDirectories.flatMap(listGitFilesWithUrls)) {
    if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) continue;
    const text = readFileSync(path, "latin1");
    const replacement = text
      .replace(/^[ \t]*(extraheader|helper|password)\s*=.*$/gim, "")
      .replace(/(https?:\/\/)[^/@\s]+@/g, "$1");
    if (replacement !== text) stripped.set(path, Buffer.from(replacement, "latin1"));
  }
  return stripped;
}

function listGitFilesWithUrls(gitDirectory: string): string[] {
  return ["config", "config.worktree", "credentials", "FETCH_HEAD", "logs/HEAD"].map((name) =>
    join(gitDirectory, name),
  );
}
