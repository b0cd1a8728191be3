import { createInterface } from "node:readline";

/** Resolves to the next line of standard input, or undefined at EOF. Rejects if `signal` aborts. */
export type LineReader = (prompt: string, signal: AbortSignal) => Promise<string | undefined>;

export function openLineReader(): LineReader {
  // `terminal: false` avoids raw mode, so Ctrl-C still raises SIGINT.
  const reader = createInterface({ input: process.stdin, terminal: false });
  const lines = reader[Symbol.asyncIterator]();
  const close = () => reader.close();
  // Between reads, an open stdin must not keep the process alive.
  const setStdinRef = (method: "ref" | "unref") => process.stdin.destroyed || process.stdin[method]?.();
  setStdinRef("unref");
  return async (prompt, signal) => {
    if (process.stdin.isTTY) process.stderr.write(prompt);
    signal.addEventListener("abort", close);
    setStdinRef("ref");
    const { value } = await lines.next();
    setStdinRef("unref");
    signal.removeEventListener("abort", close);
    signal.throwIfAborted();
    return value;
  };
}
