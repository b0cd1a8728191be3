import { type Machine, type MachineRequest, SandboxError } from "./backend.ts";
import { withBackend } from "./choose.ts";
import { Shell } from "./shell.ts";
import { uploadDirectories } from "./upload.ts";

export interface SandboxRequest extends Omit<MachineRequest, "network"> {
  /** Starts with the network on, until `goOffline`. */
  startOnline?: boolean;
}

export interface Sandbox extends Readonly<Pick<Machine, "ripgrep" | "listMountChanges">> {
  readonly backend: string;
  /** Replaced by `goOffline`. */
  shell: Shell;
  /** Each requested directory is at this prefix plus its host path. */
  readonly prefix: string;
  /** A private directory that, unlike the shell's, survives `goOffline`. It does not exist at first. */
  readonly stateDirectory: string;
  readonly facts: Record<string, string>;
  /** Applies the deployment's network policy. Files and shell variables persist; processes may not. */
  goOffline(): Promise<void>;
  close(): Promise<void>;
}

/** Images activate their environment in `.bashrc`, which only an interactive shell reads to the end. */
const SOURCE_BASHRC = `image_path=$PATH
eval "$(bash -ic '{ export -p; declare -f; } >&8' 8>&1 >/dev/null 2>&1)" 2>/dev/null
[[ :$PATH: == *:$image_path:* ]] || PATH=$PATH:$image_path
unset image_path; unset -f command_not_found_handle`;

export async function openSandbox(request: SandboxRequest): Promise<Sandbox> {
  const { deployment, directories, copy, startOnline = false, signal } = request;
  const seconds = deployment.startup_timeout;
  const network = deployment.network || startOnline;

  const { machine, backend, shell } = await withBackend(deployment, async (start, backend) => {
    const machine = await start({ deployment, directories, copy, network, signal });
    const shell = await withCloseOnFailure(machine, signal, () => Shell.open(machine, seconds));
    return { machine, backend, shell };
  });

  return withCloseOnFailure(machine, signal, async () => {
    if (!machine.activated) await shell.run(SOURCE_BASHRC, { seconds, maxBytes: 0, signal });
    const prefix = machine.prefix ?? (await uploadDirectories(shell, machine, directories, copy?.omitted ?? []));
    const sandbox: Sandbox = {
      backend,
      shell,
      prefix,
      ripgrep: machine.ripgrep,
      // On a shared machine, only the shell's directory is removed at the end.
      stateDirectory: `${shell.directory}${machine.shared ? "/" : "-"}state`,
      listMountChanges: machine.listMountChanges,
      facts: { ...machine.facts },
      async goOffline() {
        if (network === deployment.network) return;
        if (!machine.goOffline)
          throw new SandboxError(`The ${backend} sandbox cannot turn its network off after set-up.`);
        const state = await sandbox.shell.getState();
        const stream = await machine.goOffline();
        if (stream === machine.stream) return;
        machine.stream = stream;
        sandbox.shell = await Shell.open(machine, seconds);
        await sandbox.shell.setState(state);
      },
      close: () => closeMachine(machine),
    };
    return sandbox;
  });
}

async function closeMachine(machine: Machine): Promise<void> {
  await machine.stream.close();
  await machine.dispose?.();
}

async function withCloseOnFailure<T>(machine: Machine, signal: AbortSignal, operation: () => Promise<T>): Promise<T> {
  const onAbort = () => void machine.stream.close();
  signal.addEventListener("abort", onAbort);
  try {
    return await operation();
  } catch (error) {
    await closeMachine(machine);
    signal.throwIfAborted();
    throw error;
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}
