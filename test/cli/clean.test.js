import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getOwnerId } from "../../src/sandbox/owner.ts";
import { runCli } from "../support/cli.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

test("removes the directories of dead runs, and no others", async () => {
  const deadOwner = getOwnerId().replace(/\d+$/, spawnSync("true").pid);
  const TMPDIR = writeFiles(createTemporaryDirectory(), {
    "tsugi-deadxx/tsugi.sandbox": deadOwner,
    "tsugi-deadxx/locked/file": "",
    "tsugi-livexx/tsugi.sandbox": getOwnerId(),
    "tsugi-remote/tsugi.sandbox": `elsewhere${deadOwner}`,
    "tsugi-source/notes.txt": "the user's own",
    "kept/tsugi.sandbox": deadOwner,
  });
  chmodSync(join(TMPDIR, "tsugi-deadxx/locked"), 0);
  symlinkSync("kept", join(TMPDIR, "tsugi-linked"));
  const runClean = (...flags) => runCli(["clean", "--sandbox", "bwrap", ...flags], { env: { TMPDIR } });

  expect((await runClean("--dry-run")).stdout).toBe(`Would remove directory ${TMPDIR}/tsugi-deadxx\n`);
  expect(await runClean()).toMatchObject({ code: 0, stdout: `Removed directory ${TMPDIR}/tsugi-deadxx\n` });
  expect(readdirSync(TMPDIR)).toEqual(["kept", "tsugi-linked", "tsugi-livexx", "tsugi-remote", "tsugi-source"]);
  expect((await runClean()).stdout).toBe("Found nothing left behind.\n");
});

test("an unreachable container engine is skipped, unless --sandbox names it", async () => {
  const bin = writeFiles(createTemporaryDirectory(), { docker: "#!/bin/sh\necho no daemon >&2; exit 1" });
  chmodSync(join(bin, "docker"), 0o755);
  const env = { PATH: bin, TMPDIR: bin };
  expect(await runCli(["clean"], { env })).toMatchObject({
    code: 0,
    stderr: "tsugi: skipped: docker failed: no daemon\n",
  });
  expect(await runCli(["clean", "--sandbox", "docker"], { env })).toMatchObject({ code: 2 });
});
