import { describe, expect, test } from "vitest";
import { quoteShell } from "../../src/sandbox/quote.ts";
import { openTestSandbox } from "../engines/helpers.js";
import { hasBubblewrap } from "../support/host.js";

const NOTICE = expect.stringContaining("ran out of memory");
const buildPythonCommand = (code) => `python3 -c ${quoteShell(`import mmap, os, subprocess, time\n${code}`)}`;
const buildAllocation = (mebibytes) => buildPythonCommand(`data = b"x" * (${mebibytes} << 20); time.sleep(20)`);

describe.runIf(hasBubblewrap)("the memory limit under bubblewrap", () => {
  test("kills the process that exceeds it, reports that once, and still applies after going offline", async () => {
    const { sandbox, run } = await openTestSandbox({ type: "auto", memory_mib: 100 }, { startOnline: true });
    expect(sandbox.backend).toBe("bwrap");
    expect(await run(buildAllocation(150))).toMatchObject({ exitCode: 137, output: NOTICE });
    expect((await run("echo next")).output).toBe("next\n");
    await sandbox.goOffline();
    expect(await run(`${buildAllocation(150)} | cat`)).toMatchObject({ exitCode: 0, output: NOTICE });
  });

  test("applies to the sum of all processes, orphans included, and kills only the largest", async () => {
    const { run, getOutput } = await openTestSandbox({ type: "bwrap", memory_mib: 120 });
    await run(`(setsid ${buildAllocation(40)} & echo $! >/tmp/pid)`);
    expect(await run(buildAllocation(90))).toMatchObject({ exitCode: 137, output: NOTICE });
    expect(await getOutput("kill $(cat /tmp/pid) && echo alive")).toBe("alive\n");
  });

  test.each([
    ["reserved address space", `node -e 'new WebAssembly.Memory({ initial: 16000 }); setTimeout(() => {}, 500)'`],
    ["pages shared after fork", buildPythonCommand('data = b"x" * (60 << 20); os.fork(); os.fork(); time.sleep(1)')],
    ["vfork", buildPythonCommand('data = b"x" * (70 << 20)\nfor _ in range(500): subprocess.run("true")')],
  ])("does not count %s", async (_, command) => {
    const { run } = await openTestSandbox({ type: "bwrap", memory_mib: 120 });
    expect(await run(command)).toMatchObject({ exitCode: 0, output: "" });
  });

  test("is backed by a raised oom_score_adj", async () => {
    const { getOutput } = await openTestSandbox({ type: "bwrap" });
    expect(Number(await getOutput("cat /proc/self/oom_score_adj"))).toBeGreaterThanOrEqual(500);
  });
});
