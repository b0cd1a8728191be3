import { loadShellScript } from "../script.ts";
import { type Channel, getPayloadArgs } from "./channel.ts";

/** A call that a program in the sandbox made to a stub. */
export interface StubCall {
  name: string;
  cwd: string;
  args: string[];
  input?: string;
}

/** A command that executes on the host, and that programs in the sandbox invoke through a stub on PATH. */
export interface HostCommand {
  name: string;
  /** If set, the command reads stdin unless this flag is passed. */
  inputFlag?: string;
  execute(call: StubCall): Promise<{ output: string; exitCode: number }>;
}

/** The host side of `shell/stub.sh`. */
export class Stubs {
  /** Each provider may return more commands later. */
  readonly providers: (() => HostCommand[])[] = [];
  readonly #channel: Channel;
  readonly #writtenNames = new Set<string>();

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Returns the `tsugi_write_stubs` arguments for stubs not yet written, to send with the next "start" request. */
  takePendingStubs(): string[] {
    const pending = this.#listCommands().filter(({ name }) => !this.#writtenNames.has(name));
    for (const { name } of pending) this.#writtenNames.add(name);
    const args = pending.flatMap(({ name, inputFlag = "" }) => [name, inputFlag]);
    return args.length > 0 ? [loadShellScript("stub"), ...args] : [];
  }

  /** Executes the stub call `id`, with `shell.cwd` set to the caller's working directory meanwhile. */
  async handleCall(id: string, shell: { cwd: string }): Promise<void> {
    const { status, stdout, truncated } = await this.#channel.request(["take_call", id]);
    if (status !== 0) return;
    const call = parseCall(stdout.toString());
    const command = truncated ? undefined : this.#listCommands().find(({ name }) => name === call.name);
    const errorResult = { output: truncated ? "The input is too large.\n" : "There is no such tool.\n", exitCode: 1 };
    const { cwd } = shell;
    shell.cwd = call.cwd;
    const { output, exitCode } = (await command?.execute(call)) ?? errorResult;
    shell.cwd = cwd;
    const payload = Buffer.from(output);
    await this.#channel.request(["reply_to_call", id, String(exitCode), ...getPayloadArgs(payload)], { payload });
  }

  #listCommands(): HostCommand[] {
    return this.providers.flatMap((listCommands) => listCommands());
  }
}

function parseCall(record: string): StubCall {
  const [fieldCount, ...fields] = record.split("\0");
  const [name = "", cwd = "/", ...words] = fields.slice(0, Number(fieldCount));
  const input = fields.slice(Number(fieldCount)).join("\0");
  return { name, cwd, args: words, input: input ? input.slice("+".length) : undefined };
}
