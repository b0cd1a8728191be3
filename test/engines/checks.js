import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { callBash, callTool, runCli, runScript } from "../support/cli.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";
import { openTestSandbox, POLL_OPTIONS, runProgram, startStalledRun } from "./helpers.js";

// Tests in addition to the conformance suite, grouped by backend capability.

/** For an engine that sets TSUGI_TEST_PEER. */
export function defineNetworkTests(settings) {
  const buildConnectCommand = () => `cat </dev/tcp/${process.env.TSUGI_TEST_PEER}`;

  test("the network is disabled unless `network` is set", async () => {
    expect(await (await openTestSandbox(settings)).getOutput(buildConnectCommand())).not.toContain("reached");
    expect(await (await openTestSandbox({ ...settings, network: true })).getOutput(buildConnectCommand())).toBe(
      "reached\n",
    );
  });

  test("set-up has the network, and the task then has its files but no network", async () => {
    const { sandbox, getOutput } = await openTestSandbox(settings, { startOnline: true });
    expect(await getOutput(`export KEPT=yes; ${buildConnectCommand()} | tee /fetched`)).toBe("reached\n");
    await sandbox.goOffline();
    expect(await getOutput(buildConnectCommand())).not.toContain("reached");
    expect(await getOutput("echo $KEPT; cat /fetched")).toBe("yes\nreached\n");
  });
}

/** For an engine that gives each sandbox a cgroup. */
export function defineMemoryTests(settings) {
  test("memory is limited by default", async () => {
    const { getOutput } = await openTestSandbox(settings);
    expect(await getOutput("cat /sys/fs/cgroup/memory/memory.limit_in_bytes")).toBe(`${8 * 2 ** 30}\n`);
  });

  test("an OOM kill is reported once, and the sandbox remains usable", async () => {
    const { run } = await openTestSandbox({ ...settings, memory_mib: 64 });
    const oomNotice = expect.stringContaining("ran out of memory");
    // The ulimit of 512 MiB bounds the allocation if the engine fails to apply memory_mib.
    const allocate = "(ulimit -v 524288 && exec tail /dev/zero)";
    expect(await run(allocate)).toMatchObject({ exitCode: 137, output: oomNotice });
    expect(await run(`${allocate} | cat`)).toMatchObject({ exitCode: 0, output: oomNotice });
    expect(await run("sh -c 'kill -9 $$'")).toMatchObject({
      exitCode: 137,
      output: expect.not.stringContaining("memory"),
    });
    expect((await run("echo fine")).output).toBe("fine\n");
  });
}

/** For a machine that serves many tasks. */
export function defineSharedMachineTests(settings) {
  test("tasks on a shared machine get separate copies, and leave no file or process", async () => {
    const large = randomBytes(3_000_000);
    const repo = writeFiles(createTemporaryDirectory(), { "a.txt": "one", large });
    const [first, second] = await Promise.all([1, 2].map(() => openTestSandbox(settings(), { directories: [repo] })));
    const [firstCopy, secondCopy] = [first, second].map(({ sandbox }) => sandbox.prefix + repo);
    expect((await first.sandbox.shell.read(`${firstCopy}/large`)).bytes.equals(large)).toBe(true);
    const pid = (await first.getOutput(`echo two >${firstCopy}/a.txt; sleep 999 & echo $!`)).trim();
    expect(await second.getOutput(`cat ${secondCopy}/a.txt ${firstCopy}/a.txt`)).toBe("onetwo\n");

    await first.close();
    const listRemaining = () => second.getOutput(`ls -d ${firstCopy} /proc/${pid} 2>/dev/null`);
    await expect.poll(listRemaining, POLL_OPTIONS).toBe("");
  });
}

/** For Docker and podman. */
export function defineContainerTests(settings) {
  const runEngine = (...args) => runProgram(settings.type, ...args);
  const listContainers = () => runEngine("ps", "--all", "--quiet");

  test("rg and test evidence work in an image that has neither rg nor Python", async () => {
    const fix = callTool("replace", { path: "a.txt", old_text: "bug", new_text: "fix" });
    const script = [callBash("rg -n bug"), { calls: [fix, callTool("submit", { test_command: "rg fix a.txt" })] }];
    const options = { sandbox: undefined, config: { env: { deployment: settings } } };
    const { outputs, evidence } = await runScript({ "a.txt": "bug\n" }, script, options);
    expect([outputs[0], evidence.result]).toEqual(["a.txt:1:bug", "fails-before"]);
  });

  test("a container is removed when its run is killed", async () => {
    const { killRun } = await startStalledRun(settings);
    expect(await listContainers()).not.toBe("");
    await killRun();
    await expect.poll(listContainers, POLL_OPTIONS).toBe("");
  });

  test("`tsugi clean` removes a dead run's container and image, and nothing else", async () => {
    const listImages = () => runEngine("images", "--all", "--quiet");
    const before = await listImages();
    const { killRun } = await startStalledRun(settings, ["--setup", "touch /made"]);
    const pausedId = await listContainers();
    await runEngine("pause", pausedId);
    const live = await openTestSandbox(settings);
    const unrelatedId = await runEngine(
      "create",
      "--name",
      "tsugi-unrelated",
      "--network=none",
      "--memory=64m",
      settings.image,
      "true",
    );
    onTestFinished(() => runEngine("rm", unrelatedId));
    await killRun();

    const runClean = (...flags) => runCli(["clean", "--sandbox", settings.type, ...flags]);
    const expectedListing = new RegExp(`^Would remove \\w+ container ${pausedId}\\nWould remove \\w+ image \\w+\\n$`);
    expect((await runClean("--dry-run")).stdout).toMatch(expectedListing);
    expect(await listContainers()).toContain(pausedId);
    expect(await runClean()).toMatchObject({ code: 0, stderr: "" });
    expect((await listContainers()).split("\n")).toHaveLength(2);
    expect(await listImages()).toBe(before);
    expect(await live.getOutput("echo fine")).toBe("fine\n");
  });

  test("the process count is limited, and the sandbox survives a command that reaches the limit", async () => {
    expect(await (await openTestSandbox(settings)).getOutput("cat /sys/fs/cgroup/pids/pids.max")).toBe("4096\n");
    const { run } = await openTestSandbox({ ...settings, max_processes: 40 });
    const result = await run("for i in {1..60}; do sleep 999 & done; wait", 3);
    expect(result).toMatchObject({ timedOut: true, output: expect.stringContaining("temporarily unavailable") });
    expect((await run("echo fine")).output).toBe("fine\n");
  });

  test("docker_args can set the memory limit, and memory_mib: null disables it", async () => {
    const readMemoryLimit = async (overrides) =>
      Number(
        await (await openTestSandbox({ ...settings, ...overrides })).getOutput(
          "cat /sys/fs/cgroup/memory/memory.limit_in_bytes",
        ),
      );
    expect(await readMemoryLimit({ docker_args: ["--memory=10g"] })).toBe(10 * 2 ** 30);
    expect(await readMemoryLimit({ memory_mib: null })).toBeGreaterThan(2 ** 60);
  });

  test("`cpus` sets the CFS quota", async () => {
    const { getOutput } = await openTestSandbox({ ...settings, cpus: 0.5 });
    expect(await getOutput("cat /sys/fs/cgroup/cpu/cpu.cfs_{quota,period}_us")).toBe("50000\n100000\n");
  });
}
