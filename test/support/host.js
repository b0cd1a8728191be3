import { spawnSync } from "node:child_process";

export const hasBubblewrap = spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-all", "true"]).status === 0;

/** The sandbox for tests that are not about isolation. */
export const TEST_SANDBOX_TYPE = hasBubblewrap ? "bwrap" : "none";
