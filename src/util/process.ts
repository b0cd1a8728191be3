import { execFile } from "node:child_process";
import { Readable } from "node:stream";

/** Enough for a list of ten thousand Pods. */
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

export interface ProcessOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Uint8Array | Readable;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** Runs a host program without a shell and returns its stdout. `createError` receives text such as "failed: STDERR". */
export function runProcess(
  [program = "", ...args]: string[],
  { cwd, env, input, signal, timeoutMs }: ProcessOptions,
  createError: (failure: string) => Error,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { cwd, env, signal, timeout: timeoutMs, maxBuffer: MAX_OUTPUT_BYTES };
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (signal?.aborted) reject(signal.reason);
      else if (error.killed) reject(createError(`timed out after ${timeoutMs} ms. ${stderr}`.trim()));
      else reject(createError(`failed: ${stderr.trim() || error.message}`));
    });
    // The program may exit without reading its input, and its exit code reports why.
    const stdin = child.stdin?.on("error", () => {});
    if (stdin && input instanceof Readable) input.pipe(stdin);
    else stdin?.end(input);
  });
}
