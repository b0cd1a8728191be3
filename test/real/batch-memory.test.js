import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { TEST_SANDBOX_TYPE } from "../support/host.js";

const BENCH = fileURLToPath(new URL("../../bench/batch.js", import.meta.url));

test.runIf(process.platform === "linux")("a batch does not keep its finished instances in memory", () => {
  // Each patch is 1.5 MB, so keeping those from the 8th to the 32nd would take 36 MB.
  const flags = [
    "--instances=32",
    "--workers=1",
    "--steps=1",
    `--sandbox=${TEST_SANDBOX_TYPE}`,
    "--command=seq 200000 >a.txt",
  ];
  const report = execFileSync(process.execPath, [BENCH, ...flags], { encoding: "utf8" });
  const getMegabytes = (finishedCount) => Number(new RegExp(` ${finishedCount}: ([\\d.]+)`).exec(report)[1]);
  expect(getMegabytes(32) - getMegabytes(8)).toBeLessThan(12);
});
