import { stripVTControlCharacters } from "node:util";
import { type Machine, SandboxError } from "../backend.ts";
import type { Channel } from "./channel.ts";

export interface JobResult {
  /** Undefined while the command runs. */
  exitCode?: number;
  /** The output since the previous result. If it exceeds `maxBytes`, only its head and tail. */
  output: string;
  /** The sandbox path of the full output. */
  outputPath: string;
  isTruncated?: boolean;
  /** The working directory after the command has exited. */
  cwd?: string;
}

export interface WaitOptions {
  seconds: number;
  maxBytes: number;
  /** Ends the wait early. */
  signal?: AbortSignal;
}

/** The limit on a command's output file in the sandbox. */
export const MAX_SAVED_KIB = 32 * 1024;
/** Polling lets the host detect an abort, and the sandbox detect a disconnected host. */
const POLL_SECONDS = 0.25;
const EXIT_TIMEOUT_SECONDS = 1;
const REPLY_DEADLINE_MS = 120_000;
/** Keyed by the supervisor's flag. These failures print nothing, so a model would attribute them to the code. */
const RESOURCE_NOTICES = new Map([
  ["oom", "\n[The sandbox ran out of memory, so a process was killed. Use a smaller input or fewer parallel jobs.]\n"],
  ["full", "[The sandbox's disk was full when this command began, so any output was lost.]\n"],
]);

interface JobSpec extends Pick<Machine, "takeOomKill"> {
  id: string;
  path: string;
  /** The command, followed by the arguments of `tsugi_write_stubs`. */
  startArgs: string[];
  keepsState: boolean;
  /** Executes a stub call, which may arrive during any job's poll. */
  handleCall(callId: string): Promise<void>;
}

/** `fullOutput` is set if the output was small enough to include in the reply. */
type JobExit = Pick<JobResult, "exitCode" | "cwd"> & { fullOutput?: Buffer };

/** A model command that runs in a separate process group. */
export class Job {
  readonly #channel: Channel;
  readonly #spec: JobSpec;
  readonly #resourceFlags = new Set<string>();
  #isLaunched = false;
  #outputOffset = 0;

  constructor(channel: Channel, spec: JobSpec) {
    this.#channel = channel;
    this.#spec = spec;
  }

  /** Starts the command. Otherwise the first poll does, so that a fast command needs only one request. */
  async launch(pollSeconds = ""): Promise<Buffer> {
    this.#isLaunched = true;
    const args = ["start", this.#spec.id, pollSeconds, ...this.#spec.startArgs];
    const { status, stdout, stderr } = await this.#channel.request(args, { deadlineMs: REPLY_DEADLINE_MS });
    if (status !== 0) throw new SandboxError(`Could not start a command: ${stderr}`);
    return stdout;
  }

  /** Waits up to `seconds` for the command to exit, and leaves it running on timeout. */
  async wait({ seconds, maxBytes, signal }: WaitOptions): Promise<JobResult> {
    return this.#buildResult(await this.#waitForExit(seconds, signal), maxBytes);
  }

  /** Waits up to `seconds` for the command to exit, and kills its process tree on timeout. */
  async finish({ seconds, maxBytes, signal }: WaitOptions): Promise<JobResult & { timedOut: boolean }> {
    const exit = await this.#waitForExit(seconds, signal);
    return { ...(await (exit ? this.#buildResult(exit, maxBytes) : this.stop(maxBytes))), timedOut: !exit };
  }

  /** Sends SIGINT to the command's process group, once, as Ctrl-C does. */
  async interrupt(): Promise<void> {
    await this.#channel.request(["signal_group", "INT", this.#spec.id]);
  }

  async stop(maxBytes: number): Promise<JobResult> {
    await this.#channel.request(["signal_job", "TERM", this.#spec.id]);
    await this.#waitForExit(EXIT_TIMEOUT_SECONDS);
    await this.#channel.request(["signal_job", "KILL", this.#spec.id]);
    return this.wait({ seconds: EXIT_TIMEOUT_SECONDS, maxBytes });
  }

  async #waitForExit(seconds: number, signal?: AbortSignal): Promise<JobExit | undefined> {
    const deadline = performance.now() + seconds * 1000;
    do {
      const pollSeconds = Math.max(0.001, Math.min(POLL_SECONDS, (deadline - performance.now()) / 1000));
      const stdout = await this.#poll(pollSeconds.toFixed(3));
      const [, callId] = /^running\0(call-\d+-\d+)$/.exec(stdout.toString("latin1", 0, 64)) ?? [];
      if (callId) await this.#spec.handleCall(callId);
      const [status = "", cwd, hasFullOutput] = stdout.toString().split("\0", 3);
      if (status === "running") continue;
      for (const flag of status.split(" ").slice(1)) this.#resourceFlags.add(flag);
      if (this.#spec.takeOomKill?.()) this.#resourceFlags.add("oom");
      const fullOutput = hasFullOutput ? stdout.subarray(stdout.lastIndexOf(0) + 1) : undefined;
      return { exitCode: Number.parseInt(status, 10), cwd, fullOutput };
    } while (performance.now() < deadline && !signal?.aborted);
    return undefined;
  }

  async #poll(pollSeconds: string): Promise<Buffer> {
    if (!this.#isLaunched) return this.launch(pollSeconds);
    const args = ["poll_job", this.#spec.id, pollSeconds, this.#spec.keepsState ? "keep" : ""];
    return (await this.#channel.request(args, { deadlineMs: REPLY_DEADLINE_MS })).stdout;
  }

  async #buildResult({ fullOutput, ...exit }: JobExit = {}, maxBytes: number): Promise<JobResult> {
    const result = await this.#readNewOutput(fullOutput, maxBytes);
    const notices = [...this.#resourceFlags].map((flag) => RESOURCE_NOTICES.get(flag));
    return { ...exit, ...result, output: result.output + notices.join(""), outputPath: `${this.#spec.path}.out` };
  }

  async #readNewOutput(fullOutput: Buffer | undefined, maxBytes: number): Promise<Omit<JobResult, "outputPath">> {
    const start = this.#outputOffset;
    if (fullOutput && fullOutput.length - start <= maxBytes) {
      this.#outputOffset = fullOutput.length;
      return { output: this.#decodeOutput(fullOutput.subarray(start)) };
    }

    // Requesting less than `MAX_SAVED_KIB` ensures that output over that limit is always reported as truncated.
    const half = Math.floor(Math.min(maxBytes, (MAX_SAVED_KIB - 1) * 1024) / 2);
    const { stdout } = await this.#channel.request(["read_output", this.#spec.id, String(start), String(half)]);
    const body = stdout.subarray(stdout.indexOf("\n") + 1);
    this.#outputOffset = Number.parseInt(stdout.toString("latin1", 0, 20), 10);
    const omitted = this.#outputOffset - start - body.length;
    if (omitted <= 0) return { output: this.#decodeOutput(body) };
    const amount = this.#outputOffset >= MAX_SAVED_KIB * 1024 ? `over ${omitted}` : omitted;
    const [head, tail] = [this.#decodeOutput(body.subarray(0, half)), this.#decodeOutput(body.subarray(half))];
    return { output: `${head}\n[... ${amount} bytes omitted ...]\n${tail}`, isTruncated: true };
  }

  /** Removes escape sequences, NULs and the path of the job's script. */
  #decodeOutput(bytes: Buffer): string {
    const text = stripVTControlCharacters(bytes.toString());
    return text.replaceAll("\0", "").replaceAll(`${this.#spec.path}.sh: `, "bash: ");
  }
}
