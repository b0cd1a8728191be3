import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { defineConformanceTests } from "../support/conformance.js";
import { BARE_IMAGE } from "../support/engines.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";
import { defineMemoryTests, defineNetworkTests } from "./checks.js";
import { defineBatchTests } from "./cluster-batch.js";
import {
  findPodProcessIds,
  openTestSandbox,
  POLL_OPTIONS,
  readSandboxFacts,
  runProgram,
  startStalledRun,
  withEngine,
} from "./helpers.js";

const settings = { type: "kubernetes", image: BARE_IMAGE, pull: "never", reserved_cpus: 0.05 };
const runKubectl = (...args) => runProgram("kubectl", ...args);
const listPods = (...args) => runKubectl("get", "pods", "--output=name", ...args);

await withEngine("kubernetes", () => {
  // A Pod keeps its interface when its network is off, so the checks below try a connection instead.
  defineConformanceTests("kubernetes", () => settings, { isolated: false });
  defineNetworkTests(settings);
  defineMemoryTests(settings);

  test("a Pod has requests, limits and no credentials, and is deleted when its task ends", async () => {
    const { sandbox, getOutput, close } = await openTestSandbox({
      ...settings,
      cpus: 1,
      pod_spec: { hostname: "chosen" },
    });
    const { spec, status } = JSON.parse(await runKubectl("get", "pod", sandbox.facts.pod, "--output=json"));
    expect(spec.containers[0].resources).toEqual({
      requests: { cpu: "50m", memory: "512Mi" },
      limits: { cpu: "1", memory: "8Gi" },
    });
    expect(sandbox.facts.image_id).toBe(status.containerStatuses[0].imageID);
    expect(await getOutput("echo $HOSTNAME; ls /var/run/secrets 2>/dev/null")).toBe("chosen\n");
    await close();
    await expect.poll(listPods, POLL_OPTIONS).toBe("");
  });

  test("orphaned processes are reaped, and `pkill bash` does not end the Pod", async () => {
    const { getOutput } = await openTestSandbox(settings);
    const orphan = await getOutput("(sleep 0.1 & echo $!)");
    await expect.poll(() => getOutput(`ls -d /proc/${orphan.trim()} 2>/dev/null`), POLL_OPTIONS).toBe("");
    const shellIds = await findPodProcessIds(getOutput, "bash");
    await getOutput(`kill ${shellIds.join(" ")}`);
    expect(await getOutput("sleep 1; echo fine")).toBe("fine\n");
  });

  test("a cluster that ignores the NetworkPolicy is rejected unless `network` is set", async () => {
    await runKubectl("create", "namespace", "unenforced");
    await expect
      .poll(() => runKubectl("get", "serviceaccounts", "-n", "unenforced"), POLL_OPTIONS)
      .toContain("default");
    const unenforcedSettings = { ...settings, namespace: "unenforced" };
    await expect(openTestSandbox(unenforcedSettings)).rejects.toThrow(/does not enforce the NetworkPolicy/);
    await expect.poll(() => listPods("-n", "unenforced"), POLL_OPTIONS).toBe("");
    expect(await (await openTestSandbox({ ...unenforcedSettings, network: true })).getOutput("echo fine")).toBe(
      "fine\n",
    );
  });

  test.each([
    ["a missing image", { image: "localhost/absent:1" }, /ErrImageNeverPull.*localhost\/absent:1/],
    ["a failed pull", { image: "127.0.0.1:1/absent:1", pull: "always" }, /ImagePull.*absent:1/],
    ["an image with no bash", { image: "localhost/pause:1" }, /bash.*not found/],
    ["insufficient capacity", { reserved_cpus: 1000, provision_timeout: 8 }, /not ready in 8 s.*Insufficient cpu/],
    ["a misspelt Pod field", { pod_spec: { nodeSelecter: {} } }, /nodeSelecter/],
  ])("%s is reported, and leaves no Pod", async (_, overrides, message) => {
    await expect(openTestSandbox({ ...settings, ...overrides })).rejects.toMatchObject({
      name: "SandboxError",
      message: expect.stringMatching(message),
    });
    await expect.poll(listPods, POLL_OPTIONS).toBe("");
  });

  test("an interrupt during start-up leaves no Pod", async () => {
    const controller = new AbortController();
    const outcome = openTestSandbox({ ...settings, reserved_cpus: 1000 }, { signal: controller.signal }).catch(
      (error) => error,
    );
    await expect.poll(listPods, POLL_OPTIONS).not.toBe("");
    controller.abort();
    expect(await outcome).toBeInstanceOf(Error);
    await expect.poll(listPods, POLL_OPTIONS).toBe("");
  });

  test("a Pod that exceeds deployment_timeout reports the deadline", async () => {
    const opening = openTestSandbox({ ...settings, network: true, deployment_timeout: 10 });
    await expect(opening.then(({ run }) => run("sleep 999", 999))).rejects.toThrow(/deadline/i);
  });

  test("an eviction ends the run with exit_environment_error and keeps the latest patch", async () => {
    const { done, getRunPath } = await startStalledRun(settings);
    const name = readSandboxFacts(getRunPath("jsonl")).pod;
    const eviction = JSON.stringify({ apiVersion: "policy/v1", kind: "Eviction", metadata: { name } });
    const files = writeFiles(createTemporaryDirectory(), { eviction });
    await runKubectl("create", `--raw=/api/v1/namespaces/default/pods/${name}/eviction`, "-f", `${files}/eviction`);
    expect((await done).stdout).toMatch(/exit_environment_error.*(Eviction|Pod was deleted)/s);
    expect(readFileSync(getRunPath("patch"), "utf8")).toContain("-one\n+edited\n");
  });

  test("a Pod ends when its run is killed, and `tsugi clean` removes it and nothing else", async () => {
    const [{ killRun, getRunPath }, live] = await Promise.all([startStalledRun(settings), openTestSandbox(settings)]);
    const { pod } = readSandboxFacts(getRunPath("jsonl"));
    await runKubectl("run", "tsugi-unrelated", `--image=${BARE_IMAGE}`, "--restart=Never", "--", "true");
    await killRun();
    const listFinishedPods = () => listPods("--field-selector=status.phase=Succeeded");
    await expect
      .poll(async () => (await listFinishedPods()).split("\n").sort(), POLL_OPTIONS)
      .toEqual([`pod/${pod}`, "pod/tsugi-unrelated"].sort());

    expect(await runCli(["clean", "--sandbox", "kubernetes"])).toMatchObject({
      code: 0,
      stdout: `Removed Pod ${pod}\n`,
    });
    await expect.poll(listFinishedPods, POLL_OPTIONS).toBe("pod/tsugi-unrelated");
    expect(await live.getOutput("echo fine")).toBe("fine\n");
    await runKubectl("delete", "pod", "tsugi-unrelated");
  });

  defineBatchTests(settings);
});
