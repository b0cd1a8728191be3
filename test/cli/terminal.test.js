import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { createProgressPrinter } from "../../src/cli/progress.ts";
import { quoteShell } from "../../src/sandbox/quote.ts";
import { CLI, callBash, readResult, SUBMIT, serveScript } from "../support/cli.js";
import { createRepository, createTemporaryDirectory, listPatchPaths, writeFiles } from "../support/repositories.js";

/** util-linux's `script` runs a command on a pseudo-terminal. */
const hasScript = process.platform === "linux" && spawnSync("script", ["--version"]).status === 0;

test.runIf(hasScript)("with no sandbox, each command needs confirmation on the TTY", async () => {
  const failingPrograms = Object.fromEntries(
    ["bwrap", "docker", "podman"].map((name) => [name, "#!/bin/sh\nexit 1\n"]),
  );
  const bin = writeFiles(createTemporaryDirectory(), failingPrograms);
  spawnSync("chmod", ["+x", ...Object.keys(failingPrograms).map((name) => join(bin, name))]);
  const model = await serveScript([callBash("echo 2 >allowed"), callBash("echo 2 >declined"), SUBMIT]);
  const [repo, outputDirectory] = [createRepository({ allowed: "1\n", declined: "1\n" }), createTemporaryDirectory()];
  const flags = [
    "--issue",
    "Fix it.",
    "--problem_statement.id",
    "asked",
    "--repo",
    repo,
    "--output-dir",
    outputDirectory,
  ];
  const command = [process.execPath, CLI, "run", ...flags, ...model.flags].map(quoteShell).join(" ");

  const env = {
    PATH: `${bin}:${process.env.PATH}`,
    HOME: createTemporaryDirectory(),
    SHELL: "/bin/bash",
    TERM: "xterm",
  };
  const child = spawn("script", ["-qec", command, "/dev/null"], { env });
  child.stdin.write("y\n\ny\n");
  const [screen, [code]] = await Promise.all([text(child.stdout), once(child, "exit")]);
  expect([code, screen.match(/with no sandbox\? \[y\/N\]/g)?.length], screen).toEqual([0, 3]);
  expect(screen).not.toContain("Running...");
  expect(listPatchPaths(readResult(outputDirectory, "asked", "patch"))).toEqual(["allowed"]);
});

test("on a TTY, the status line is erased before each progress line and at the end", async () => {
  const chunks = [];
  const stream = { isTTY: true, columns: 80, rows: 24, hasColors: () => false, write: (chunk) => chunks.push(chunk) };
  const printEvent = await createProgressPrinter(stream);
  printEvent({ type: "run_started", id: "a", model: "m" });
  printEvent({ type: "note", text: "Retrying." });
  printEvent({ type: "run_ended" });
  expect(chunks.map((chunk) => (chunk.includes("\x1b[2K") ? "ERASE" : stripVTControlCharacters(chunk)))).toEqual([
    "Run a with m\n",
    expect.stringMatching(/^Starting the sandbox\.\.\./),
    "ERASE",
    "Note: Retrying.\n",
    expect.stringMatching(/^Waiting\.\.\./),
    "ERASE",
  ]);
});
