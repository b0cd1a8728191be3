import { statSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { CopyOptions } from "../sandbox/backend.ts";
import type { Sandbox } from "../sandbox/open.ts";
import { isWithin } from "../util/paths.ts";
import { type Checkout, findCheckout, readBranch } from "./checkout.ts";
import { planCopy } from "./copy-plan.ts";
import { type CredentialOptions, maskCredentialFiles, stripGitCredentials } from "./credentials.ts";
import type { SnapshotOptions } from "./snapshots.ts";

/** The inputs for a sandbox's private copy of the user's checkout. */
export interface HostCopy {
  checkout: Checkout;
  branch?: string;
  options: CopyOptions;
  snapshotOptions: SnapshotOptions;
  uvProjects: string[];
  /** The content that the copy gets instead of the user's, by absolute path. */
  replacements: Map<string, Buffer>;
}

interface HostCopyRequest extends CredentialOptions {
  setUpCommands: string[];
  /** Set when the copy's history will be rewritten, so that no view of the user's git directory may remain. */
  rewritesHistory: boolean;
}

export function prepareHostCopy(hostPath: string, request: HostCopyRequest): HostCopy {
  const checkout = findCheckout(hostPath);
  const { root } = checkout;
  const { skippedPaths, largeDirectories, ignoredDirectories, gitDirectories, credentialFiles, uvProjects } =
    planCopy(checkout);
  const masked = maskCredentialFiles(root, credentialFiles, request);
  const replacements = new Map([...masked, ...stripGitCredentials(gitDirectories)]);
  const isInGitDirectory = (path: string) => gitDirectories.some((directory) => isWithin(path, directory));
  // A mount point cannot be removed or renamed.
  const isRemoved = (path: string) =>
    isInGitDirectory(path)
      ? request.rewritesHistory
      : request.setUpCommands.some((command) => /\b(rm|mv|rimraf)\b/.test(command) && command.includes(basename(path)));
  const toRelative = (path: string) => relative(root, path);
  return {
    checkout,
    branch: readBranch(checkout),
    options: {
      omitted: [...skippedPaths, ...replacements.keys()],
      mountable: largeDirectories.filter((path) => !isRemoved(path)),
      objectDirectories: request.rewritesHistory ? [] : gitDirectories.map((directory) => join(directory, "objects")),
      alias: findCheckoutAlias(hostPath, root),
    },
    snapshotOptions: {
      ignoredDirectories: ignoredDirectories.map(toRelative),
      maskedFiles: Array.from(masked.keys(), toRelative),
    },
    uvProjects,
    replacements,
  };
}

function findCheckoutAlias(hostPath: string, root: string): string | undefined {
  const path = resolve(hostPath);
  return path !== root && statSync(path).ino === statSync(root).ino ? path : undefined;
}

/** Writes the replaced files into the copy, and redirects `.git` and the alias path to it. */
export async function completeHostCopy(
  { shell, prefix }: Sandbox,
  { checkout, options, replacements }: HostCopy,
): Promise<void> {
  const { root, gitDirectory, directories } = checkout;
  for (const [path, payload] of replacements) {
    const mode = (statSync(path).mode & 0o777).toString(8);
    const command = ["bash", "-c", 'rm -f "$0" && cat >"$0" && chmod "$1" "$0"', prefix + path, mode];
    await shell.execOrThrow(`mask the credentials in ${path}`, command, { payload });
  }
  // At another path, a linked worktree must not keep pointing at the user's own git directory.
  if (prefix && directories.length > 1 && gitDirectory !== `${root}/.git`) {
    await shell.writeOrThrow(`${prefix}${root}/.git`, `gitdir: ${prefix}${gitDirectory}\n`);
  }
  // Editable installs and script shebangs hold the path through which the user created them.
  if (options.alias && !prefix) {
    await shell.exec([
      "bash",
      "-c",
      '[[ -e $1 ]] || { mkdir -p "$(dirname "$1")" && ln -s "$0" "$1"; }',
      root,
      options.alias,
    ]);
  }
}
