import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SandboxError } from "../sandbox/backend.ts";
import { withTempDirectory } from "../sandbox/backends/host.ts";
import { HOST_BACKENDS } from "../sandbox/choose.ts";
import type { Deployment } from "../sandbox/deployment.ts";
import { findProgram } from "../sandbox/process.ts";
import type { Shell } from "../sandbox/shell.ts";
import { UsageError } from "../util/errors.ts";
import type { RepositorySource } from "../workspace/workspace.ts";
import type { Instance, InstanceCode } from "./instance.ts";

/** The workspace options that put an instance's code at its base commit. */
interface InstanceWorkspace {
  deployment: Deployment;
  repository: RepositorySource;
  prepareRepository(shell: Shell, root: string): Promise<void>;
  /** Runs `prepareRepository`, then removes the git history that could leak the solution. */
  prepareForAgent(shell: Shell, root: string, externalGitDirectories: string[]): Promise<void>;
}

/** Used for both the agent and grading, so that the agent's patch applies in the grading sandbox. */
export async function withInstanceWorkspace<T>(
  { code, programs }: Instance,
  settings: Deployment,
  callback: (options: InstanceWorkspace) => Promise<T>,
): Promise<T> {
  const deployment = { ...settings, image: resolveImage(code, programs, settings) };
  const hasHistory = code.kind === "image" || (code.kind === "directory" && existsSync(join(code.path, ".git")));

  async function prepareRepository(shell: Shell, root: string): Promise<void> {
    for (const program of programs) {
      const { exitCode } = await shell.run(`command -v ${program}`, { seconds: 60, maxBytes: 0 });
      if (exitCode !== 0) throw new UsageError(`The sandbox has no ${program}. Install it, or use --sandbox docker.`);
    }
    await shell.loadScript("history");
    if (!hasHistory) await shell.execOrThrow("initialize the repository", ["tsugi_init_task_repository", root]);
    const baseCommit = code.kind === "files" ? undefined : code.baseCommit;
    if (baseCommit)
      await shell.execOrThrow("check out the base commit", ["tsugi_check_out", root, baseCommit, code.kind]);
  }

  async function prepareForAgent(shell: Shell, root: string, externalGitDirectories: string[]): Promise<void> {
    await prepareRepository(shell, root);
    if (!hasHistory) return;
    const command = ["tsugi_remove_later_commits", root, ...externalGitDirectories];
    const remaining = String(await shell.execOrThrow("remove later commits", command));
    if (remaining) throw new SandboxError(`A later commit is still in ${root}: ${remaining.split("\n", 1)}`);
  }

  const options = { deployment, prepareRepository, prepareForAgent };
  if (code.kind === "image") return callback({ ...options, repository: { sandboxPath: code.root } });
  if (code.kind === "directory" && hasHistory) return callback({ ...options, repository: { hostPath: code.path } });
  // The path appears in the prompt: small models miscopy a random one, and it would defeat prompt caching.
  const createRepository = async (parent: string) => ({ hostPath: writeCode(code, join(parent, "repo")) });
  const { hostPath, dispose } = await withTempDirectory(createRepository, "work");
  return callback({ ...options, repository: { hostPath } }).finally(dispose);
}

/** Throws if the sandbox `type` can run none of `instances`, or if all of them override `image`. */
export function checkDeployment(instances: Instance[], { type, image }: Deployment): void {
  if (instances.length === 0 || !instances.every(({ code }) => code.kind !== "files" && code.image)) return;
  if (image) throw new UsageError(`Every instance specifies an image, so --image ${image} would not be used.`);
  if (HOST_BACKENDS.includes(type))
    throw new UsageError(`The ${type} sandbox cannot run these instances' container images. Use --sandbox docker.`);
}

function resolveImage(code: InstanceCode, programs: string[], { type, image }: Deployment): string | null | undefined {
  if (code.kind !== "files") return code.image ?? image;
  const requiredPrograms = process.platform === "darwin" ? programs : [...programs, "bwrap"];
  const runsOnHost = type === "auto" ? requiredPrograms.every(findProgram) : HOST_BACKENDS.includes(type);
  return image ?? (runsOnHost ? undefined : code.image);
}

function writeCode(code: Exclude<InstanceCode, { kind: "image" }>, root: string): string {
  // Marks the repository root. Otherwise an enclosing repository, which may contain solutions, would be copied.
  mkdirSync(join(root, ".git"), { recursive: true });
  if (code.kind === "directory") cpSync(code.path, root, { recursive: true, verbatimSymlinks: true });
  for (const [path, text] of Object.entries(code.kind === "files" ? code.files : {})) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}
