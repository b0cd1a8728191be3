import { expect, onTestFinished, test } from "vitest";
import { BASH } from "../../src/sandbox/backend.ts";
import { spawnBash } from "../../src/sandbox/process.ts";
import { Shell } from "../../src/sandbox/shell.ts";
import { hasBubblewrap } from "../support/host.js";
import { createTemporaryDirectory } from "../support/repositories.js";

test.runIf(hasBubblewrap)("a full disk is reported, corrupts no file, and can be cleared", async () => {
  const disk = createTemporaryDirectory();
  const mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--size", "1048576", "--tmpfs", disk];
  const stream = spawnBash(["bwrap", "--unshare-all", ...mounts, ...BASH], { PATH: process.env.PATH });
  onTestFinished(() => stream.close());
  const shell = await Shell.open({ stream, temporaryDirectory: disk }, 30);
  const getOutput = async (command) => (await shell.run(command, { seconds: 30, maxBytes: 1000 })).output;

  expect(await getOutput(`cd ${disk}; echo old >file`)).toBe("");
  await getOutput("cat /dev/zero >big");
  expect(await getOutput("echo lost")).toMatch(/disk was full/);
  for (const repeatCount of [9000, 90_000])
    expect(await shell.write(`${disk}/file`, "new".repeat(repeatCount), Buffer.from("old\n"))).toMatch(
      /disk is probably full/,
    );
  expect(await getOutput("rm big; cat file")).toBe("old\n");

  // The background writer immediately consumes any space that a write frees.
  await getOutput("(while :; do cat /dev/zero >>big; done) >/dev/null 2>&1 & sleep 0.2");
  for (let iteration = 1; iteration < 30; iteration++) {
    await shell.write(`${disk}/file`, "new".repeat(iteration * 200), Buffer.from("old\n"));
    expect(String((await shell.read(`${disk}/file`)).bytes)).toMatch(new RegExp(`^(old\n|(new){${iteration * 200}})$`));
  }
});
