import { type Machine, SandboxError } from "./backend.ts";
import { type Channel, getPayloadArgs, type RequestOptions } from "./protocol/channel.ts";
import type { Frame } from "./protocol/frame.ts";
import { Job, type JobResult, type WaitOptions } from "./protocol/job.ts";
import { type HostCommand, Stubs } from "./protocol/stubs.ts";
import { startSupervisor } from "./protocol/supervisor.ts";
import { quoteShell } from "./quote.ts";
import { loadShellScript } from "./script.ts";

export type FileRead =
  | { kind: "file"; bytes: Buffer }
  | { kind: "missing" | "directory" | "special" | "too-large" }
  | { kind: "unreadable"; reason: string };

export const MAX_FILE_BYTES = 32 * 1024 * 1024;
/** The exit codes of `tsugi_read`. */
const READ_STATUSES: Record<number, "missing" | "directory" | "special"> = {
  80: "missing",
  81: "directory",
  82: "special",
};
const KEYWORD = /^ *(if|then|else|elif|fi|case|esac|for|select|while|until|do|done|in|function|time|coproc)\b/;

/** The host side of the shell protocol. It runs the model's commands and, separately, the tools' I/O. */
export class Shell {
  /** A private directory in the sandbox, removed when the shell exits. */
  readonly directory: string;
  /** The working directory of the model's next command. */
  cwd = "/";
  readonly #channel: Channel;
  readonly #stubs: Stubs;
  readonly #takeOomKill: Machine["takeOomKill"];
  #jobCount = 0;

  private constructor(channel: Channel, directory: string, takeOomKill: Machine["takeOomKill"]) {
    this.#channel = channel;
    this.#takeOomKill = takeOomKill;
    this.#stubs = new Stubs(channel);
    this.directory = directory;
  }

  static async open(machine: Machine, seconds: number): Promise<Shell> {
    const { channel, directory } = await startSupervisor(machine, seconds);
    return new Shell(channel, directory, machine.takeOomKill);
  }

  /** For the model's temporary files. */
  get scratchDirectory(): string {
    return `${this.directory}/scratch`;
  }

  /** Defines the `tsugi_*` functions of `shell/NAME.sh` for `exec`, then runs `initCommand`. */
  async loadScript(name: string, initCommand: string[] = []): Promise<void> {
    const definitions = `${loadShellScript(name)}\n${initCommand.map(quoteShell).join(" ")}`;
    requireStdout(await this.#channel.request(["define", definitions]), `load ${name}.sh`);
  }

  /** Runs a program or a loaded function for a tool, independently of the model's shell state. */
  exec(command: string[], options: RequestOptions = {}): Promise<Frame> {
    return this.#channel.request(["exec", ...getPayloadArgs(options.payload), ...command], options);
  }

  /** Runs `exec` in `directory`. Undefined if `cd` fails. */
  async execIn(directory: string, command: string[], options?: RequestOptions): Promise<Frame | undefined> {
    const frame = await this.exec(["tsugi_exec_in", directory, ...command], options);
    return READ_STATUSES[frame.status] === "missing" ? undefined : frame;
  }

  /** Returns the stdout of `exec`, or throws a `SandboxError` that starts with "Could not `purpose`". */
  async execOrThrow(purpose: string, command: string[], options?: RequestOptions): Promise<Buffer> {
    return requireStdout(await this.exec(command, options), purpose);
  }

  /** `path` is absolute. */
  async read(path: string): Promise<FileRead> {
    const { status, stdout, stderr } = await this.#channel.request(["read", path, String(MAX_FILE_BYTES + 1)]);
    if (status === 0) return stdout.length > MAX_FILE_BYTES ? { kind: "too-large" } : { kind: "file", bytes: stdout };
    const kind = READ_STATUSES[status];
    return kind ? { kind } : { kind: "unreadable", reason: stripLocation(stderr) };
  }

  /**
   * Creates missing parents. On failure, returns the error message and restores `previous`, if given; otherwise the
   * file may be incomplete.
   */
  async write(path: string, content: Uint8Array | string, previous?: Uint8Array): Promise<string | undefined> {
    const payload = Buffer.from(content);
    const { status, stderr } = await this.#channel.request(["write", ...getPayloadArgs(payload), path], { payload });
    if (status === 0) return undefined;
    if (previous) await this.write(path, previous);
    // On a full disk, the error message cannot be stored either.
    return stripLocation(stderr) || "the disk is probably full";
  }

  /** Like `write`, but throws a `SandboxError` on failure. */
  async writeOrThrow(path: string, content: Uint8Array | string): Promise<void> {
    const errorMessage = await this.write(path, content);
    if (errorMessage) throw new SandboxError(`Could not write ${path} in the sandbox: ${errorMessage}`);
  }

  /** Returns bash's syntax error for `command`, if any, without running it. */
  async checkSyntax(command: string): Promise<string | undefined> {
    if (isSimpleCommandLine(command)) return undefined;
    const { status, stderr } = await this.exec(["tsugi_check_syntax", command]);
    if (status === 0) return undefined;
    const errorLines = stderr.split("\n").filter((line) => !line.includes("return 0; {"));
    return errorLines.map(stripLocation).join("\n");
  }

  /** Runs a model command. Its working directory, variables, functions and aliases persist to the next command. */
  async run(command: string, options: WaitOptions): Promise<JobResult & { timedOut: boolean }> {
    const result = await this.#createJob(command, true).finish(options);
    this.cwd = result.cwd ?? this.cwd;
    return result;
  }

  /** Starts a model command in the current shell state, and discards its changes to that state. */
  async start(command: string): Promise<Job> {
    const job = this.#createJob(command, false);
    await job.launch();
    return job;
  }

  /** Deletes the stored text, output and variables of all earlier commands from the sandbox. */
  async deleteJobFiles(): Promise<void> {
    await this.exec(["bash", "-c", 'rm -f "$0"/jobs/*', this.directory]);
  }

  /** Adds a stub to the model's PATH for each command that `listCommands` returns, now or later. */
  registerCommands(listCommands: () => HostCommand[]): void {
    this.#stubs.providers.push(listCommands);
  }

  /** Changes to `directory`, which also becomes the fallback when the working directory is deleted. */
  async setDefaultCwd(directory: string): Promise<void> {
    await this.#channel.request(["set_home", directory]);
    this.cwd = directory;
  }

  /** Serializes the model's variables, functions and aliases for `setState`. */
  async getState(): Promise<Buffer> {
    return (await this.#channel.request(["get_state"])).stdout;
  }

  async setState(payload: Buffer): Promise<void> {
    await this.#channel.request(["set_state", ...getPayloadArgs(payload)], { payload });
  }

  #createJob(command: string, keepsState: boolean): Job {
    const id = String(++this.#jobCount);
    const handleCall = (callId: string) => this.#stubs.handleCall(callId, this);
    const startArgs = [command, ...this.#stubs.takePendingStubs()];
    const path = `${this.directory}/jobs/${id}`;
    return new Job(this.#channel, { id, path, startArgs, keepsState, handleCall, takeOomKill: this.#takeOomKill });
  }
}

/** Returns the frame's stdout. Throws if `status` is non-zero or the output is truncated. */
export function requireStdout({ status, stdout, stderr, truncated }: Frame, purpose: string): Buffer {
  if (status !== 0) throw new SandboxError(`Could not ${purpose}: ${stderr || `exit code ${status}`}`);
  const megabytes = Math.round(stdout.length / 2 ** 20);
  if (truncated) throw new SandboxError(`Could not ${purpose}: it is over the limit of ${megabytes} MB`);
  return stdout;
}

/** Bash prefixes its errors with a supervisor line number, which is irrelevant to the reader. */
function stripLocation(message: string): string {
  return message.replace(/^\w+: (eval: )?line \d+: /, "");
}

/** True for one line of plain arguments, balanced quotes and operators with no keyword, which needs no syntax check. */
function isSimpleCommandLine(command: string): boolean {
  const unquoted = command.replace(/'[^'\n]*'|"[^"$`\\\n]*"| 2>&1/g, "_");
  const isSimple = (part: string) => /^ *[\w./][\w ./:=,@%+*-]*$/.test(part) && !KEYWORD.test(part);
  return unquoted.split(/&&|\|\|?|;/).every(isSimple);
}
