import { expect, test } from "vitest";
import { defineConformanceTests } from "../support/conformance.js";
import { defineSharedMachineTests } from "./checks.js";
import { openTestSandbox, withEngine } from "./helpers.js";

const getSettings = (options = "") => ({
  type: "command",
  command: `ssh -F "$TSUGI_TEST_SSH_CONFIG" -T -o BatchMode=yes ${options} test-host`,
  network: true,
});

await withEngine("sshd", () => {
  defineConformanceTests("command over SSH", getSettings, { isolated: false });
  defineSharedMachineTests(getSettings);

  test("runs as the remote user", async () => {
    const { getOutput } = await openTestSandbox(getSettings());
    expect(await getOutput("whoami")).toBe("tester\n");
  });

  test("a failed login reports ssh's error message", async () => {
    await expect(openTestSandbox(getSettings("-o PubkeyAuthentication=no"))).rejects.toThrow(/Permission denied/);
  });
});
