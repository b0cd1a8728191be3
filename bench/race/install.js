import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const CACHE_DIRECTORY = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "tsugi-bench");

/** Returns a cache directory outside the checkout, calling `install` to populate it on first use. */
function installCached(name, install) {
  const directory = join(CACHE_DIRECTORY, name);
  if (existsSync(`${directory}.done`)) return directory;
  console.error(`Installing ${name} in ${CACHE_DIRECTORY}`);
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  install(
    (program, ...args) => execFileSync(program, args, { cwd: directory, stdio: ["ignore", "ignore", "inherit"] }),
    directory,
  );
  writeFileSync(`${directory}.done`, "");
  return directory;
}

/** Returns the command that starts pi, which needs a later Node than Tsugi does. */
export function installPi() {
  const directory = installCached("pi-1.12", (run) =>
    run("npm", "install", "--silent", "--prefix", ".", "@earendil-works/pi-coding-agent@1.12", "node@24"),
  );
  return ["node/bin/node", ".bin/pi"].map((path) => join(directory, "node_modules", path));
}

/** Returns the virtual environment's `bin` directory. */
export function installMini() {
  const directory = installCached("mini-swe-agent-3.1", (run) => {
    run("python3", "-m", "venv", ".");
    run("bin/pip", "install", "--quiet", "mini-swe-agent==3.1.*");
  });
  return join(directory, "bin");
}

/** Returns a git repository of sympy's source release, with its dependency mpmath vendored. */
export function installSympy() {
  const directory = installCached("sympy-with-mpmath", (run, directory) => {
    run("python3", "-m", "pip", "download", "--quiet", "--no-binary", "sympy,mpmath", "sympy==1.14.0", "mpmath==1.3.0");
    mkdirSync(join(directory, "repo"));
    run("tar", "-xzof", "sympy-1.14.0.tar.gz", "-C", "repo", "--strip-components=1");
    run("tar", "-xzof", "mpmath-1.3.0.tar.gz", "-C", "repo", "--strip-components=1", "mpmath-1.3.0/mpmath");
    const git = (...args) =>
      run("git", "-C", "repo", "-c", "user.name=bench", "-c", "user.email=bench@localhost", ...args);
    git("init", "--quiet", "--initial-branch=main");
    git("add", "--all");
    git("commit", "--quiet", "--message", "sympy 1.14.0");
    git("gc", "--quiet");
  });
  return join(directory, "repo");
}
