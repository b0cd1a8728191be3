import { readFileSync } from "node:fs";
import { memoize } from "../util/memoize.ts";
import { getPackagePath } from "../util/package.ts";

/** Reads `shell/NAME.sh` without comments and indentation, which would only slow bash's parsing. */
export const loadShellScript = memoize((name: string) =>
  readFileSync(getPackagePath("shell", `${name}.sh`), "utf8").replace(/\r|^\s*(#.*\r?\n)?/gm, ""),
);
