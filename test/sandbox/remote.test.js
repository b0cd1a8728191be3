import { chmodSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { buildLimitFlags } from "../../src/sandbox/backends/container.ts";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import { openTestSandbox } from "../engines/helpers.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

afterEach(() => vi.unstubAllEnvs());

test.each([
  [{ type: "swerex" }, /cannot turn the network off. Pass --network/],
  [{ type: "command", command: "env" }, /cannot turn the network off/],
  [{ type: "fargate" }, /cannot turn the network off/],
  [{ type: "command", command: "env", network: true, memory_mib: 100 }, /cannot enforce env.deployment.memory_mib/],
  [{ type: "kubernetes", max_processes: 100 }, /cannot enforce env.deployment.max_processes/],
  [{ type: "bwrap", cpus: 1 }, /cannot enforce env.deployment.cpus/],
  [{ type: "command", network: true }, /needs env.deployment.command/],
  [{ type: "command", command: "env", network: true, image: "a:1" }, /does not use \$TSUGI_IMAGE/],
  [{ type: "swerex", network: true, auth_token: "t", image: "a:1" }, /cannot switch to the image a:1/],
  [{ type: "swerex", network: true, auth_token: "t", host: "a b" }, /not a host name or a URL: a b/],
  [{ type: "modal", deployment_timeout: 100_000 }, /86400 s at most/],
])("rejects %j before starting anything", async (settings, message) => {
  // No real service may be reachable, even if a validation regresses.
  vi.stubEnv("PATH", "");
  for (const name of ["AWS_ENDPOINT_URL", "MODAL_SERVER_URL"]) vi.stubEnv(name, "http://127.0.0.1:1");
  for (const name of ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]) vi.stubEnv(name, "testing");
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  await expect(openTestSandbox({ port: 1, ...settings })).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringMatching(message),
  });
});

test("the command receives TSUGI_IMAGE literally, and only the variables that it references", async () => {
  vi.stubEnv("SOME_API_KEY", "secret");
  vi.stubEnv("REFERENCED", "given");
  const image = "a b; $(exit 1)";
  const command = 'env SEEN="$TSUGI_IMAGE" ALSO=$REFERENCED';
  const { getOutput } = await openTestSandbox({ type: "command", network: true, image, command });
  expect(await getOutput("printenv SEEN ALSO SOME_API_KEY")).toBe(`${image}\ngiven\n`);
});

test("a command that starts no shell reports its stderr", async () => {
  const settings = { type: "command", network: true, command: "no-such-launcher" };
  await expect(openTestSandbox(settings)).rejects.toThrow(/no-such-launcher: .*not found/);
});

test("an engine with no memory controller skips the default limit, and rejects an explicit one", async () => {
  const bin = writeFiles(createTemporaryDirectory(), { podman: "#!/bin/sh\necho pids" });
  chmodSync(`${bin}/podman`, 0o755);
  vi.stubEnv("PATH", bin);
  const getFlags = (settings) =>
    buildLimitFlags("podman", deploymentSchema.parse(settings), new AbortController().signal);
  expect(await getFlags({})).toEqual(["--pids-limit=4096"]);
  await expect(getFlags({ memory_mib: 100 })).rejects.toThrow(/lacks the cgroup controller.*memory_mib/);
});
