import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { getErrorMessage } from "../util/errors.ts";
import { escapeGlob } from "../util/format.ts";
import { dropNestedPaths } from "../util/paths.ts";
import { type Machine, SandboxError } from "./backend.ts";
import { runOnHost } from "./process.ts";
import type { Shell } from "./shell.ts";

const CHUNK_BYTES = 8 * 1024 * 1024;

/**
 * Copies the `requested` host directories into the sandbox without the `omitted` paths, and returns the prefix of their
 * new paths. The prefix is empty if the same paths can be created in the sandbox and the machine is not `shared`.
 */
export async function uploadDirectories(shell: Shell, machine: Machine, requested: string[], omitted: string[]) {
  if (requested.length === 0) return "";
  const directories = dropNestedPaths(requested);
  const createAll = ["bash", "-c", 'for path; do [ ! -e "$path" ] && mkdir -p "$path" || exit; done', "bash"];
  const usesHostPaths = !machine.shared && (await shell.exec([...createAll, ...directories])).status === 0;
  const prefix = usesHostPaths ? "" : `${shell.directory}/copy`;

  const archive = createArchive(directories, omitted);
  try {
    await extractArchive(shell, machine, archive.content, prefix);
  } catch (error) {
    // A corrupt archive also fails to extract, so an error of the host's tar takes precedence.
    await archive.abort();
    throw error;
  }
  await archive.finish();
  return prefix;
}

/** Streams a tar archive of `directories`. Both `finish` and `abort` throw if tar could not read them. */
function createArchive(directories: string[], omitted: string[]) {
  const excluded = omitted.map((path) => `--exclude=${escapeGlob(path.slice(1))}`);
  const tar = spawn("tar", ["-C", "/", "-cf", "-", ...excluded, "--", ...directories.map((path) => path.slice(1))], {
    // Otherwise macOS adds an AppleDouble "._" file for each file with extended attributes.
    env: { PATH: process.env.PATH, COPYFILE_DISABLE: "1" },
  });
  const failure = Promise.all([text(tar.stderr), once(tar, "close")]).then(([stderr, [status, signal]]) => {
    // Status 1 means that a file, such as the run's event log, changed while it was read.
    if (status === 0 || status === 1 || (tar.killed && signal === "SIGTERM")) return undefined;
    return stderr.trim() || `tar ended with ${signal ?? status}`;
  }, getErrorMessage);

  async function finish(): Promise<void> {
    tar.stdout.destroy();
    if (await failure) throw new SandboxError(`Could not read the repository: ${await failure}`);
  }
  function abort(): Promise<void> {
    if (tar.pid !== undefined) tar.kill();
    return finish();
  }
  return { content: tar.stdout, finish, abort };
}

async function extractArchive(shell: Shell, { buildExecCommand }: Machine, input: Readable, prefix: string) {
  const command = ["bash", "-c", 'mkdir -p "$0" && tar -C "$0" -xof "$1"', `${prefix}/`];
  if (buildExecCommand) return runOnHost(buildExecCommand([...command, "-"]), undefined, { input });
  const archivePath = `${shell.directory}/upload.tar`;
  await sendFile(shell, input, archivePath);
  await shell.execOrThrow("unpack the repository", [...command, archivePath]);
  await shell.exec(["rm", archivePath]);
}

/** Streams `content` to the new file `path` in the sandbox, in bounded memory. */
export async function sendFile(shell: Shell, content: AsyncIterable<Buffer>, path: string): Promise<void> {
  const append = (payload: Buffer) =>
    shell.execOrThrow("copy files into the sandbox", ["bash", "-c", 'cat >>"$0"', path], { payload });
  let pending: Buffer[] = [];
  let size = 0;
  for await (const chunk of content) {
    pending.push(chunk);
    size += chunk.length;
    if (size < CHUNK_BYTES) continue;
    await append(Buffer.concat(pending));
    [pending, size] = [[], 0];
  }
  await append(Buffer.concat(pending));
}

/** Reads a file of any size in the sandbox, in bounded memory. */
export async function* receiveFile(shell: Shell, path: string): AsyncGenerator<Buffer> {
  for (let index = 0; ; index++) {
    const command = ["dd", `if=${path}`, `bs=${CHUNK_BYTES}`, `skip=${index}`, "count=1"];
    const chunk = await shell.execOrThrow("copy files out of the sandbox", command);
    yield chunk;
    if (chunk.length < CHUNK_BYTES) return;
  }
}
