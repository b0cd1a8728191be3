import { expect, onTestFinished } from "vitest";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { TEST_SANDBOX_TYPE } from "./host.js";

const GIT_IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "test"],
    [`GIT_${role}_EMAIL`, "test@localhost"],
  ]),
);

/** Opens a workspace until the test ends. `runAndCheckpoint` runs a command that must print nothing, and returns the patch. */
export async function openTestWorkspace(hostPath, { type = TEST_SANDBOX_TYPE, ...options } = {}) {
  const deployment = deploymentSchema.parse({ type });
  const { signal } = new AbortController();
  const workspace = await openWorkspace({
    deployment,
    repository: { hostPath },
    variables: GIT_IDENTITY,
    signal,
    ...options,
  });
  onTestFinished(workspace.close);
  const runCommand = async (command) => (await workspace.shell.run(command, { seconds: 30, maxBytes: 5000 })).output;
  async function runAndCheckpoint(command) {
    expect(await runCommand(command)).toBe("");
    await workspace.snapshots.checkpoint();
    return workspace.snapshots.patch;
  }
  return { ...workspace, runCommand, runAndCheckpoint };
}
