import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const resolveFromRoot = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const directory = mkdtempSync(join(tmpdir(), "tsugi-demo-"));
const repo = join(directory, "shop");
cpSync(resolveFromRoot("examples/demo/repo"), repo, { recursive: true });

// The recorded commands are known to be harmless, so the demo may run without a sandbox.
const hasBubblewrap = spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-all", "true"]).status === 0;
const flags = ["--repo", repo, "--sandbox", hasBubblewrap ? "bwrap" : "none", "--output-dir", join(directory, "out")];
const command = [
  resolveFromRoot("dist/cli.js"),
  "run-replay",
  "--traj_path",
  resolveFromRoot("examples/demo/fix.traj"),
  ...flags,
];
process.exitCode = spawnSync(process.execPath, command, { stdio: "inherit" }).status ?? 1;
