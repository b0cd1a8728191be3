import { existsSync, readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tryCall } from "../../util/errors.ts";

// Enforces a memory limit on a bubblewrap process tree without a cgroup, which an ordinary user may be unable to create.
// It counts memory in use. An rlimit would count reserved address space, and so break V8, the JVM, Go and ASan.

/** The assumed maximum allocation rate, 4 GiB/s. The next poll is due before the limit can be reached at that rate. */
const MAX_KIB_PER_MS = 4096;
const MIN_POLL_MS = 50;
const MAX_POLL_MS = 1000;

interface ProcessUsage {
  pid: number;
  usedKiB: number;
  /** False for bubblewrap's own two processes and the supervisor. */
  isCommand: boolean;
}

/** False on a kernel built without CONFIG_PROC_CHILDREN. */
export function canWatchMemory(): boolean {
  return existsSync(`/proc/self/task/${process.pid}/children`);
}

/**
 * Until `closed` resolves, kills the largest command process under `rootPid` whenever the tree uses more than
 * `limitMiB`. Calls `onKill` for each kill.
 */
export function watchMemory(
  rootPid: number,
  limitMiB: number,
  closed: Promise<unknown>,
  onKill: (pid: number) => void,
) {
  const limitKiB = limitMiB * 1024;
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;
  /** A killed process takes time to release its memory, and must not cause a second kill meanwhile. */
  let killedPids: number[] = [];

  function schedulePoll(usedKiB: number, minimumMs: number): void {
    const delayMs = Math.max(minimumMs, Math.min(MAX_POLL_MS, (limitKiB - usedKiB) / MAX_KIB_PER_MS));
    if (!isClosed) timer = setTimeout(pollUsage, delayMs).unref();
  }

  async function pollUsage(): Promise<void> {
    const startTime = performance.now();
    const tree = listProcessTree(rootPid);
    killedPids = killedPids.filter((pid) => tree.some((usage) => usage.pid === pid));
    let usages = tree.filter(({ pid }) => !killedPids.includes(pid));
    // Resident sizes are cheap to read, but count pages shared after a fork once for each process.
    if (sumUsage(usages) > limitKiB) usages = await Promise.all(usages.map(readProportionalUsage));
    if (sumUsage(usages) <= limitKiB) {
      return schedulePoll(sumUsage(usages), Math.max(MIN_POLL_MS, 4 * (performance.now() - startTime)));
    }
    const [largest] = usages.filter(({ isCommand }) => isCommand).sort((a, b) => b.usedKiB - a.usedKiB);
    if (largest && !isClosed && killDescendant(rootPid, largest.pid)) {
      killedPids.push(largest.pid);
      onKill(largest.pid);
    }
    schedulePoll(limitKiB, MIN_POLL_MS);
  }

  schedulePoll(0, MIN_POLL_MS);
  void closed.then(() => {
    isClosed = true;
    clearTimeout(timer);
  });
}

/** Lists the tree again first, because `pid` may have exited and been reused since it was measured. */
function killDescendant(rootPid: number, pid: number): boolean {
  const isDescendant = listProcessTree(rootPid).some((usage) => usage.pid === pid);
  return isDescendant && Boolean(tryCall(() => process.kill(pid, "SIGKILL")));
}

/** Orphans stay in the tree, because bubblewrap's init process adopts them. */
function listProcessTree(pid: number, depth = 0, parentSizes = ""): ProcessUsage[] {
  const status = readProcessFile(`/proc/${pid}/status`);
  // Between vfork and exec, a child reports its parent's address space as its own.
  const sizes = status.match(/^(VmSize|RssAnon|RssFile):.*/gm)?.join() ?? "";
  const usedKiB = sizes === parentSizes ? 0 : sumFields(status, /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm);
  const isSupervisor = depth === 2 && /^NSpid:.*\s2$/m.test(status);
  const descendants = listChildren(pid).flatMap((child) => listProcessTree(child, depth + 1, sizes));
  return [{ pid, usedKiB, isCommand: depth >= 2 && !isSupervisor }, ...descendants];
}

function listChildren(pid: number): number[] {
  const threadIds = tryCall(() => readdirSync(`/proc/${pid}/task`)) ?? [];
  const lists = threadIds.map((id) => readProcessFile(`/proc/${pid}/task/${id}/children`));
  return lists.join(" ").split(" ").filter(Boolean).map(Number);
}

/** Keeps the resident size if the kernel does not report the proportional one, or denies access to it. */
async function readProportionalUsage(usage: ProcessUsage): Promise<ProcessUsage> {
  const rollup = await readFile(`/proc/${usage.pid}/smaps_rollup`, "latin1").catch(({ code }) =>
    code === "EACCES" ? "" : "Pss_Anon: 0",
  );
  if (!rollup.includes("Pss_Anon:")) return usage;
  const proportionalKiB = sumFields(rollup, /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)/gm);
  return { ...usage, usedKiB: Math.min(usage.usedKiB, proportionalKiB) };
}

/** Empty if the process has exited. */
const readProcessFile = (path: string) => tryCall(() => readFileSync(path, "utf8")) ?? "";

function sumFields(text: string, pattern: RegExp): number {
  return [...text.matchAll(pattern)].reduce((sum, [, value]) => sum + Number(value), 0);
}

function sumUsage(usages: ProcessUsage[]): number {
  return usages.reduce((sum, { usedKiB }) => sum + usedKiB, 0);
}
