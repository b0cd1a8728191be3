import pLimit from "p-limit";
import { createRandomId } from "../../util/random.ts";
import { type BashStream, SandboxError } from "../backend.ts";
import { quoteShell } from "../quote.ts";
import { createFrameReader, type Frame } from "./frame.ts";

export interface RequestOptions {
  payload?: Uint8Array;
  maxBytes?: number;
  /** If the reply takes longer, the channel fails permanently. */
  deadlineMs?: number;
}

const DEFAULT_MAX_BYTES = 64 * 1024 * 1024;
const DEFAULT_DEADLINE_MS = 600_000;
/** Bash cannot store NUL, and uses the other two as internal escape characters. */
const RESERVED_BYTES = [0x00, 0x01, 0x7f];
/** Up to this size, bash copies a payload faster than it can start `head`. */
const MAX_TEXT_BYTES = 48 * 1024;

/** The arguments of `tsugi_print_payload`: the length of `payload`, and whether a bash variable can store it. */
export function getPayloadArgs(payload: Uint8Array = new Uint8Array()): string[] {
  const isText = payload.length <= MAX_TEXT_BYTES && !RESERVED_BYTES.some((byte) => payload.includes(byte));
  return [String(payload.length), isText ? "text" : ""];
}

/**
 * Sends requests to the supervisor one at a time. After the stream fails, every request rejects with the same error.
 */
export class Channel {
  readonly #stream: BashStream;
  readonly #token: string;
  readonly #enqueue = pLimit(1);
  #pendingRequest?: { receive(chunk: Buffer): void; reject(error: Error): void };
  #failure?: SandboxError;

  constructor(stream: BashStream, token: string) {
    this.#stream = stream;
    this.#token = token;
    stream.stdout.on("data", (chunk: Buffer) => this.#pendingRequest?.receive(chunk));
    // `closed` reports a broken pipe, with its cause.
    stream.stdin.on("error", () => {});
    void stream.closed.then((reason) => this.#fail(new SandboxError(`The sandbox stopped: ${reason}`)));
  }

  request(args: string[], options: RequestOptions = {}): Promise<Frame> {
    return this.#enqueue(() => this.#send(args, options));
  }

  #send(args: string[], options: RequestOptions): Promise<Frame> {
    const { payload, maxBytes = DEFAULT_MAX_BYTES, deadlineMs = DEFAULT_DEADLINE_MS } = options;
    if (this.#failure) return Promise.reject(this.#failure);
    const nonce = `<${createRandomId()}>`;
    const readFrame = createFrameReader(nonce, maxBytes);
    const onTimeout = () => this.#fail(new SandboxError(`The sandbox did not answer within ${deadlineMs / 1000} s.`));
    const timer = setTimeout(onTimeout, deadlineMs);

    return new Promise<Frame>((resolve, reject) => {
      const receive = (chunk: Buffer) => {
        try {
          const frame = readFrame(chunk);
          if (frame) resolve(frame);
        } catch (error) {
          this.#fail(error as SandboxError);
        }
      };
      this.#pendingRequest = { receive, reject };
      const quoted = args.map(quoteShell).join(" ");
      const text = Buffer.from(`\n${this.#token} ${nonce} ${Buffer.byteLength(quoted)}\n${quoted}`);
      this.#stream.stdin.write(payload ? Buffer.concat([text, payload]) : text);
    }).finally(() => {
      clearTimeout(timer);
      this.#pendingRequest = undefined;
    });
  }

  #fail(error: SandboxError): void {
    this.#failure ??= error;
    this.#pendingRequest?.reject(this.#failure);
  }
}
