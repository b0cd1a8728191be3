import { type ChildProcess, spawn } from "node:child_process";
import { tmpdir } from "node:os";
import pLimit from "p-limit";
import { MAX_PARSE_SECONDS } from "../languages.ts";

export interface ParserProcess<Request, Reply> {
  /** Spawns the process, which does not keep the event loop alive. */
  start(): void;
  /** Rejects if the parser throws, crashes or times out. The next request spawns a new process. */
  request(request: Request): Promise<Reply>;
}

const CHILD_ENV = {
  // The parser needs no preloaded modules or certificates, and they are slow to load.
  NODE_OPTIONS: undefined,
  NODE_EXTRA_CA_CERTS: undefined,
  // Wasm compilation allocates and frees 20 MB blocks. These stop glibc from returning them to the kernel.
  MALLOC_TRIM_THRESHOLD_: String(64 << 20),
  MALLOC_MMAP_THRESHOLD_: String(32 << 20),
};

/**
 * Runs a parser in a child process, so that it loads concurrently and a native stack overflow cannot end the run.
 * `getSetupSource` returns the body of an async CommonJS function that returns the request handler.
 */
export function createParserProcess<Request extends object, Reply>(
  getSetupSource: () => string,
): ParserProcess<Request, Reply> {
  let child: ChildProcess | undefined;
  const enqueue = pLimit(1);

  function start(): ChildProcess {
    if (!child?.connected || child.killed) child = spawnParser(getSetupSource());
    return child;
  }

  return { start, request: (request) => enqueue(() => sendRequest<Reply>(start(), request)) };
}

function spawnParser(setupSource: string): ChildProcess {
  const program = `(async () => { ${setupSource} })().then((handle) => process.on("message", (m) => process.send(handle(m))))`;
  const child = spawn(process.execPath, ["--expose-gc", "--eval", program], {
    cwd: tmpdir(),
    env: { ...process.env, ...CHILD_ENV },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    serialization: "advanced",
  });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  child.once("close", () => process.off("exit", kill)).on("error", kill);
  child.unref();
  child.channel?.unref();
  return child;
}

function sendRequest<Reply>(child: ChildProcess, request: object): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => child.kill("SIGKILL"), MAX_PARSE_SECONDS * 1000);
    const onClose = () => {
      clearTimeout(timer);
      reject(new Error("its parser crashed or took too long"));
    };
    child.ref();
    child.once("close", onClose).once("message", (reply) => {
      clearTimeout(timer);
      child.off("close", onClose).unref();
      resolve(reply as Reply);
    });
    child.send(request);
  });
}
