import { readFileSync } from "node:fs";
import { SandboxError } from "../../sandbox/backend.ts";
import type { Job, JobResult, WaitOptions } from "../../sandbox/protocol/job.ts";
import { quoteShell } from "../../sandbox/quote.ts";
import type { Shell } from "../../sandbox/shell.ts";
import { UsageError } from "../../util/errors.ts";
import { getPackagePath } from "../../util/package.ts";

/** A tool exposed to Python. `body` names the parameter that its stub reads from stdin. */
export interface PythonFunction {
  name: string;
  parameters: string[];
  body: string | null;
}

interface CellResult extends JobResult {
  timedOut: boolean;
  /** The interpreter exited, so its variables are undefined. */
  isStateLost: boolean;
}

export type Interpreter = (code: string, options: WaitOptions) => Promise<CellResult>;

const FIND_PYTHON = `for candidate in python python3; do
  "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 5))' 2>/dev/null && type -P "$candidate" && break
done`;
const CRASH_EXIT_CODE = 99;
/** Each cell is a separate job, so command output limits apply. If Python dies, the `done` FIFO closes empty. */
const RUN_CELL = `rm -f out done && mkfifo out done || exit
cat out & echo >requests; read -r code <done; exit "\${code:-${CRASH_EXIT_CODE}}"`;
const INTERRUPT_GRACE_SECONDS = 3;

/** The client of `shell/codeact.py`. Starts Python on the first cell, and restarts it if it has exited. */
export async function openInterpreter(shell: Shell, functions: PythonFunction[]): Promise<Interpreter> {
  const directory = `${shell.directory}/python`;
  const writeFile = async (name: string, content: string) => {
    const writeError = await shell.write(`${directory}/${name}`, content);
    if (writeError) throw new SandboxError(`Could not write to the interpreter: ${writeError}`);
  };
  const python = (await shell.run(FIND_PYTHON, { seconds: 60, maxBytes: 4096 })).output.trim();
  if (!python) throw new UsageError("--config codeact needs Python 3.5 or later in the sandbox, which has none.");
  await writeFile("codeact.py", readFileSync(getPackagePath("shell", "codeact.py"), "utf8"));
  await writeFile("tools.json", JSON.stringify(functions));
  await shell.execOrThrow("start the interpreter", ["mkfifo", `${directory}/requests`]);

  let pythonJob: Job | undefined;
  const hasExited = async (job: Job) => (await job.wait({ seconds: 0, maxBytes: 0 })).exitCode !== undefined;
  // -B: cached bytecode would hide an edit made within the same second. -u: buffered output would leak between cells.
  const startPython = () =>
    shell.start(`exec ${quoteShell(python)} -u -B ${quoteShell(`${directory}/codeact.py`)} ${quoteShell(directory)}`);

  return async (code, options) => {
    const hadExited = pythonJob !== undefined && (await hasExited(pythonJob));
    if (!pythonJob || hadExited) pythonJob = await startPython();
    await writeFile("cell.py", code);
    const cell = await shell.start(`cd ${quoteShell(directory)} && ${RUN_CELL}`);
    const result = await cell.wait(options);
    const timedOut = result.exitCode === undefined;
    // SIGINT preserves the variables. The interpreter is killed only if the cell ignores it.
    if (timedOut) await pythonJob.interrupt();
    const finalResult = timedOut ? await cell.finish({ seconds: INTERRUPT_GRACE_SECONDS, maxBytes: 2000 }) : undefined;
    const isStateLost = Boolean(finalResult?.timedOut) || (finalResult ?? result).exitCode === CRASH_EXIT_CODE;
    if (isStateLost) {
      await pythonJob.stop(0);
      pythonJob = undefined;
    }
    const output = result.output + (finalResult?.output ?? "");
    return { ...result, output, timedOut, isStateLost: isStateLost || hadExited };
  };
}
