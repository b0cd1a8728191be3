import type { Readable, Writable } from "node:stream";
import type { Deployment } from "./deployment.ts";

/** The sandbox failed or could not start. Never used for an error of the model. */
export class SandboxError extends Error {
  override name = "SandboxError";
}

/** A byte stream to a bash that reads its commands from standard input. */
export interface BashStream {
  stdin: Writable;
  stdout: Readable;
  /** Resolves with the exit reason when bash has exited. Never rejects. */
  closed: Promise<string>;
  /** Terminates bash and its descendants, and releases the stream's resources. Never rejects. */
  close(): Promise<void>;
}

export const BASH = ["bash", "--noprofile", "--norc", "-s"];

/** How long `BashStream.close` waits for bash to exit. */
export const EXIT_TIMEOUT_MS = 10_000;

/** Includes bash, git and common compilers. */
export const DEFAULT_IMAGE = "docker.io/library/python:3.12";

/** How to copy a request's `directories`. Paths are absolute. */
export interface CopyOptions {
  /** Paths that must not be copied. */
  omitted?: string[];
  /** Large ignored directories, which a backend may mount copy-on-write instead. */
  mountable?: string[];
  /** Git object directories, which a backend may share read-only instead. */
  objectDirectories?: string[];
  /** The path, through a symbolic link, by which the user named the repository. */
  alias?: string;
}

export interface MachineRequest {
  deployment: Deployment;
  /** Host directories to copy into the sandbox. The first is the repository. */
  directories: string[];
  copy?: CopyOptions;
  /** Whether the first stream may reach the network. */
  network: boolean;
  signal: AbortSignal;
}

/** A running execution environment. Only `stream` is required; the other members are optional capabilities. */
export interface Machine {
  stream: BashStream;
  /** Set if the backend has already copied `directories`, each to this prefix plus its host path. */
  prefix?: string;
  /** A writable directory for the supervisor's files. Defaults to $TMPDIR or /tmp. */
  temporaryDirectory?: string;
  /** The path of ripgrep in the sandbox, if the backend provides it. */
  ripgrep?: string;
  /** True if the shell starts with the user's toolchains active, so that no rc file is sourced. */
  activated?: boolean;
  /** True if the machine outlives the task, whose files must then stay in `Shell.directory`. */
  shared?: boolean;
  /** True if the sandbox has a dedicated cgroup, so that its OOM kill count applies to this task only. */
  ownsCgroup?: boolean;
  /** For a memory limit that the host enforces: whether it has killed a process since the last call. */
  takeOomKill?(): boolean;
  /** True if all processes and files are destroyed with the machine, so that the supervisor can skip cleanup. */
  ephemeral?: boolean;
  /** Lists the absolute paths in copy-on-write mounts that may have been written or deleted. */
  listMountChanges?(): string[];
  /** Recorded in the log, such as the image's digest. */
  facts?: Record<string, string>;
  /**
   * Returns a stream, possibly the current one, to the same files with the network disabled. Required for `--setup`.
   */
  goOffline?(): Promise<BashStream>;
  /** Returns a host command that runs `command` in the machine with separate stdin, which doubles upload speed. */
  buildExecCommand?(command: string[]): string[];
  /** Releases resources that outlive `stream`. Called once, after `stream` is closed. */
  dispose?(): Promise<void>;
}

/** A container, image, Pod or directory whose owning run has exited. */
export interface OrphanedResource {
  kind: string;
  name: string;
  remove(): Promise<unknown>;
}

export type Backend = (request: MachineRequest) => Promise<Machine>;
