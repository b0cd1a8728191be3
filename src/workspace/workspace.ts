import { SandboxError } from "../sandbox/backend.ts";
import type { Deployment } from "../sandbox/deployment.ts";
import { openSandbox, type Sandbox } from "../sandbox/open.ts";
import { quoteShell } from "../sandbox/quote.ts";
import type { Shell } from "../sandbox/shell.ts";
import type { CredentialOptions } from "./credentials.ts";
import { completeHostCopy, type HostCopy, prepareHostCopy } from "./host-copy.ts";
import type { SetUp } from "./set-up.ts";
import { Snapshots } from "./snapshots.ts";
import { commitStartingState } from "./starting-commit.ts";
import { Store } from "./store.ts";
import { configureUvOffline } from "./uv.ts";

/** A host directory, of which the agent gets a private copy, or one that is already in the sandbox. */
export type RepositorySource = { hostPath: string } | { sandboxPath: string };

/** Installs tools in the sandbox. */
export interface Installer {
  needsNetwork: boolean;
  run(sandbox: Sandbox, root: string): Promise<void>;
}

export interface WorkspaceRequest extends CredentialOptions {
  deployment: Deployment;
  repository: RepositorySource;
  /** Exported in the model's shell. */
  variables?: Record<string, string>;
  setUp?: SetUp;
  /** They run after set-up, and are never cached. */
  installers?: Installer[];
  /**
   * Resets a benchmark's repository to its base state, before set-up. The grader repeats both, so the patch is
   * against the files after set-up.
   * `externalGitDirectories` are the sandbox's copies of git directories that lie outside `root`.
   */
  prepareRepository?(shell: Shell, root: string, externalGitDirectories: string[]): Promise<void>;
  signal: AbortSignal;
}

/** A repository inside a sandbox. */
export interface Workspace {
  sandbox: Sandbox;
  shell: Shell;
  root: string;
  snapshots: Snapshots;
  close(): Promise<void>;
}

export async function openWorkspace(request: WorkspaceRequest): Promise<Workspace> {
  const { deployment, repository, setUp, installers = [], prepareRepository, signal } = request;
  const setUpCommands = setUp?.commands ?? [];
  const startOnline = setUpCommands.length > 0 || installers.some(({ needsNetwork }) => needsNetwork);
  const copy =
    "hostPath" in repository
      ? prepareHostCopy(repository.hostPath, { ...request, setUpCommands, rewritesHistory: Boolean(prepareRepository) })
      : undefined;
  const directories = copy?.checkout.directories ?? [];
  const sandbox = await openSandbox({ deployment, directories, copy: copy?.options, startOnline, signal });

  try {
    const root = "sandboxPath" in repository ? repository.sandboxPath : sandbox.prefix + directories[0];
    if (copy) await completeHostCopy(sandbox, copy);
    if (copy?.branch) sandbox.facts.branch = copy.branch;
    await enterRepository(sandbox, root, request.variables ?? {});
    await prepareRepository?.(
      sandbox.shell,
      root,
      directories.slice(1).map((path) => sandbox.prefix + path),
    );

    const store = new Store(sandbox, root);
    const createSnapshots = () => Snapshots.create(store, copy?.snapshotOptions ?? {});
    const original = copy && !prepareRepository ? await createSnapshots() : undefined;
    const hasRunSetUp = await setUpEnvironment(sandbox, root, request, copy);
    if (hasRunSetUp) await original?.resetBaseline();
    if (original) await commitStartingState(store, sandbox.prefix, original.submodules);
    const snapshots = original ?? (await createSnapshots());
    return { sandbox, shell: sandbox.shell, root, snapshots, close: sandbox.close };
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}

/** Relocates environments, runs set-up and the installer, then turns the network off. Returns whether any file may have changed. */
async function setUpEnvironment(
  sandbox: Sandbox,
  root: string,
  request: WorkspaceRequest,
  copy?: HostCopy,
): Promise<boolean> {
  const { deployment, setUp, installers = [], signal } = request;
  if (copy && sandbox.prefix) await (await import("./relocate.ts")).relocateEnvironments(sandbox, copy.checkout.root);
  if (setUp?.commands.length) await (await import("./set-up-cache.ts")).runCachedSetUp(sandbox, root, setUp, signal);
  for (const installer of installers) await installer.run(sandbox, root);
  if (setUp?.commands.length || installers.length) {
    await sandbox.goOffline();
    await sandbox.shell.setDefaultCwd(root);
  }
  const isOffline = !deployment.network && sandbox.backend !== "none";
  const uvProjects = (isOffline && copy?.uvProjects.map((path) => sandbox.prefix + path)) || [];
  if (uvProjects.length > 0) await configureUvOffline(sandbox.shell, uvProjects, signal);
  return Boolean(sandbox.prefix || setUp?.commands.length || installers.length || uvProjects.length);
}

async function enterRepository(sandbox: Sandbox, root: string, variables: Record<string, string>): Promise<void> {
  const exports = Object.entries(variables).map(([name, value]) => `export ${quoteShell(name)}=${quoteShell(value)}`);
  const script = [`cd ${quoteShell(root)} || exit`, ...exports, "type -P python python3 || :"].join("\n");
  const { exitCode, output } = await sandbox.shell.run(script, { seconds: 60, maxBytes: 4096 });
  if (exitCode !== 0) throw new SandboxError(`The repository is not at ${root} in the sandbox: ${output.trim()}`);
  if (output) sandbox.facts.python = output.split("\n", 1).join("");
  await sandbox.shell.setDefaultCwd(root);
}
