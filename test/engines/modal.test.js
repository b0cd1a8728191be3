import { randomBytes } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { defineConformanceTests } from "../support/conformance.js";
import { startModal } from "../support/modal.js";
import { openTestSandbox } from "./helpers.js";

// Runs Modal's real SDK against a fake service. This verifies the requests, not the live service's behaviour.
const modal = await startModal();
Object.assign(process.env, modal.env);
afterAll(modal.stop);

const settings = { type: "modal", image: "example.test/task:1" };
const getLastSandbox = () => modal.sandboxes.at(-1);

defineConformanceTests("modal (fake service)", () => settings, { isolated: false });

test("requests a blocked network, limits and a timeout, and terminates the sandbox on close", async () => {
  const { close } = await openTestSandbox({ ...settings, cpus: 2 });
  expect(modal.images.slice(-3)).toEqual(["FROM example.test/task:1", "FROM base", "ENTRYPOINT []"]);
  expect(getLastSandbox()).toMatchObject({
    network: { type: "blocked" },
    memory: [512, 8192],
    milliCpus: [250, 2000],
    seconds: 21_600,
  });
  await close();
  expect(getLastSandbox().terminated).toBe(true);
});

test("set-up has the network, and the task then has none", async () => {
  const { sandbox, getOutput } = await openTestSandbox(settings, { startOnline: true });
  expect(getLastSandbox().network).toEqual({ type: "allowlist", allowed: ["0.0.0.0/0", "*"] });
  await sandbox.goOffline();
  expect(getLastSandbox().network).toEqual({ type: "allowlist", allowed: [] });
  expect(await getOutput("echo fine")).toBe("fine\n");
});

test("SWE-agent's sandbox arguments set the reservation", async () => {
  await openTestSandbox({ ...settings, network: true, modal_sandbox_kwargs: { cpu: 2, memory: 16_384 } });
  expect(getLastSandbox()).toMatchObject({
    network: { type: "open" },
    memory: [16_384, 16_384],
    milliCpus: [2000, undefined],
  });
});

test("the sandbox's main process ends when its shell does", async () => {
  await openTestSandbox(settings);
  getLastSandbox().executions[0].stdin.end();
  expect(await getLastSandbox().main.exited).toEqual([0, null]);
});

test("the sandbox's main process ends at the deadline", async () => {
  await openTestSandbox({ ...settings, deployment_timeout: 2 });
  expect(await getLastSandbox().main.exited).toEqual([124, null]);
});

test("a large file round-trips intact", async () => {
  const { shell } = (await openTestSandbox(settings)).sandbox;
  const bytes = randomBytes(3_000_000);
  await shell.write(`${shell.directory}/large`, bytes);
  expect((await shell.read(`${shell.directory}/large`)).bytes.equals(bytes)).toBe(true);
});

test("a failed image build is a SandboxError", async () => {
  await expect(openTestSandbox({ ...settings, image: "example.test/absent:1" })).rejects.toMatchObject({
    name: "SandboxError",
    message: expect.stringMatching(/^Modal: .*no such image/s),
  });
});

test("a build timeout names provision_timeout", async () => {
  await expect(openTestSandbox({ ...settings, image: "example.test/endless:1", provision_timeout: 1 })).rejects.toThrow(
    "The sandbox was not ready in 1 s (env.deployment.provision_timeout).",
  );
});
