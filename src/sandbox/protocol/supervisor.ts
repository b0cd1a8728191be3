import { createRandomId } from "../../util/random.ts";
import type { Machine } from "../backend.ts";
import { quoteShell } from "../quote.ts";
import { loadShellScript } from "../script.ts";
import { Channel } from "./channel.ts";
import { MAX_SAVED_KIB } from "./job.ts";

const SUPERVISOR_SCRIPTS = ["state", "tools", "output", "jobs", "stubs", "main"];

/** Sends `shell/supervisor/` to the machine's bash, and waits up to `seconds` for the path of its private directory. */
export async function startSupervisor(machine: Machine, seconds: number) {
  const { stream, temporaryDirectory = "", ownsCgroup = false, ephemeral = false } = machine;
  const token = createRandomId();
  const channel = new Channel(stream, token);
  const settings = {
    token,
    parent: quoteShell(temporaryDirectory),
    output_kib: MAX_SAVED_KIB,
    owns_cgroup: ownsCgroup,
    ephemeral,
  };
  const assignments = Object.entries(settings).map(([name, value]) => `tsugi_${name}=${value}\n`);
  const supervisor = SUPERVISOR_SCRIPTS.map((name) => loadShellScript(`supervisor/${name}`));
  stream.stdin.write(assignments.join("") + wrapInBlockRead(supervisor.join("")));
  // The first reply absorbs any login banner.
  const [, directoryReply] = await Promise.all([
    channel.request(["get_directory"], { deadlineMs: seconds * 1000 }),
    channel.request(["get_directory"]),
  ]);
  return { channel, directory: directoryReply.stdout.toString() };
}

/** Bash reads commands from a pipe one byte at a time. `read -N`, which bash 3.2 lacks, reads in blocks. */
function wrapInBlockRead(code: string): string {
  const buildRead = (flags: string) => `IFS= read -r ${flags} ${code.length} tsugi_code`;
  return `${buildRead("-N")} 2>/dev/null || ${buildRead("-d '' -n")}; eval "unset tsugi_code; $tsugi_code"\n${code}`;
}
