import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { openTestSandbox } from "../engines/helpers.js";

function isRunning(pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

describe.runIf(process.platform === "linux")("with no PID namespace", () => {
  test.each([
    ["with its leader", "echo $$; exec sleep 60"],
    ["without its leader", "sleep 60 & echo $!"],
  ])("a reused group id %s is not signalled", async (_, command) => {
    const unrelated = spawn("sh", ["-c", command], { detached: true });
    const pid = Number(String(await once(unrelated.stdout, "data")));
    onTestFinished(() => isRunning(pid) && process.kill(pid));
    const { sandbox, close } = await openTestSandbox({ type: "none" });
    const job = await sandbox.shell.start("true");
    await job.wait({ seconds: 30, maxBytes: 0 });
    // Simulates reuse: the finished job's group id becomes that of the unrelated group.
    await sandbox.shell.loadScript("set-up-cache", ["eval", `tsugi_groups[1]=${unrelated.pid}`]);
    await job.interrupt();
    await job.stop(0);
    await close();
    expect(isRunning(pid)).toBe(true);
  });

  test("a finished command's children are killed at the end, even without the job's variable", async () => {
    const { getOutput, close } = await openTestSandbox({ type: "none" });
    const pid = Number(await getOutput("env -i sleep 60 & echo $!"));
    await getOutput("true");
    expect(isRunning(pid)).toBe(true);
    await close();
    await expect.poll(() => isRunning(pid), { timeout: 20_000 }).toBe(false);
  });
});
