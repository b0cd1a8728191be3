const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** npm and some terminals deliver one Ctrl-C twice. */
const DEBOUNCE_MS = 500;

/** Returns a signal that the first Ctrl-C aborts, for a graceful shutdown. A second Ctrl-C exits the process. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  let firstSignalTime = 0;
  for (const name of SIGNALS) {
    process.on(name, () => {
      if (controller.signal.aborted && performance.now() - firstSignalTime > DEBOUNCE_MS) process.exit(1);
      firstSignalTime ||= performance.now();
      controller.abort();
    });
  }
  return controller.signal;
}
