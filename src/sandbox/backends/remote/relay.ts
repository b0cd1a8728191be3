import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { getErrorMessage } from "../../../util/errors.ts";
import { createRandomId } from "../../../util/random.ts";
import { retry } from "../../../util/retry.ts";
import { type BashStream, EXIT_TIMEOUT_MS, SandboxError } from "../../backend.ts";
import { loadShellScript } from "../../script.ts";

/** Runs `command` remotely and waits for it to exit. */
export type RemoteExecutor = (command: string[]) => Promise<{ status: number; stdout: string; stderr: string }>;

const LEASE_SECONDS = 300;
const MAX_POLL_DELAY_MS = 2000;
const RETRY_DELAYS_MS = [200, 1000, 3000];
const EXITED_STATUS = 3;
/** In base64, these stay under Linux's 128 KiB for one argument and macOS's 1 MiB for all. */
const MAX_ARG_BYTES = 96_000;
const MAX_EXCHANGE_BYTES = 6 * MAX_ARG_BYTES;

/** Emulates a byte stream to `command` with separate requests. `shell/relay.sh` is the remote side. */
export async function openRelay(execute: RemoteExecutor, command: string[]): Promise<BashStream> {
  const prefix = ["bash", "-c", loadShellScript("relay"), "relay", createRandomId()];
  const callRelay = (...args: (string | number)[]) => execute([...prefix, ...args.map(String)]);
  const opened = await callRelay("open", LEASE_SECONDS, ...command);
  if (opened.status !== 0) throw new SandboxError(`The sandbox could not start: ${opened.stderr.trim()}`);

  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  let pendingInput = Buffer.alloc(0);
  let exitDeadline = Infinity;
  let pollDelay = new AbortController();
  stdin.on("data", (chunk: Buffer) => {
    pendingInput = Buffer.concat([pendingInput, chunk]);
    pollDelay.abort();
  });

  async function runExchangeLoop(): Promise<string> {
    let offset = 0;
    let lastActive = performance.now();
    for (let sequence = 1; performance.now() < exitDeadline; sequence++) {
      pollDelay = new AbortController();
      const input = pendingInput.subarray(0, MAX_EXCHANGE_BYTES);
      pendingInput = pendingInput.subarray(input.length);
      const reply = await retryExchange(() => callRelay("exchange", sequence, offset, ...toBase64Args(input)));
      if (reply.status !== 0)
        return reply.stderr.trim() || (reply.status === EXITED_STATUS ? "bash ended" : "the relay failed");
      const output = Buffer.from(reply.stdout, "base64");
      offset += output.length;
      stdout.write(output);

      if (input.length + output.length > 0) lastActive = performance.now();
      // A delay proportional to the idle time increases a reply's latency by at most that proportion.
      const delayMs = Math.min(MAX_POLL_DELAY_MS, (performance.now() - lastActive) / 4);
      if (pendingInput.length === 0) await sleep(delayMs, undefined, { signal: pollDelay.signal }).catch(() => {});
    }
    return `bash did not exit within ${EXIT_TIMEOUT_MS} ms`;
  }

  const closed = runExchangeLoop().catch(getErrorMessage);
  async function close(): Promise<void> {
    exitDeadline = performance.now() + EXIT_TIMEOUT_MS;
    await callRelay("close").catch(() => {});
    pollDelay.abort();
    await closed;
    await callRelay("remove").catch(() => {});
  }
  return { stdin, stdout, closed, close };
}

/** An exchange is idempotent: input has a sequence number, and output is requested by offset. */
function retryExchange<T>(attempt: () => Promise<T>): Promise<T> {
  return retry(attempt, ({ status }, retryCount) => (status === "rejected" ? RETRY_DELAYS_MS[retryCount] : undefined));
}

function toBase64Args(bytes: Buffer): string[] {
  return Array.from({ length: Math.ceil(bytes.length / MAX_ARG_BYTES) }, (_, index) =>
    bytes.toString("base64", index * MAX_ARG_BYTES, (index + 1) * MAX_ARG_BYTES),
  );
}
