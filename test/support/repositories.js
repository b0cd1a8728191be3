import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** Creates a directory that is removed when the current test ends. */
export function createTemporaryDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "test-")));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function writeFiles(directory, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
  return directory;
}

export function git(directory, ...args) {
  const settings = ["user.name=test", "user.email=test@localhost", "protocol.file.allow=always"];
  const options = { cwd: directory, encoding: "utf8", stdio: "pipe" };
  return execFileSync("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], options).trimEnd();
}

/** Creates a git repository with `files` committed. */
export function createRepository(files, directory = join(createTemporaryDirectory(), "repo")) {
  mkdirSync(directory, { recursive: true });
  writeFiles(directory, files);
  git(directory, "init", "-q", "-b", "main");
  git(directory, "add", "-A");
  git(directory, "commit", "-qm", "Start", "--allow-empty");
  return directory;
}

/** Returns a copy of `directory` with `patch` applied by git. */
export function applyToCopy(directory, patch) {
  const copy = join(createTemporaryDirectory(), "applied");
  cpSync(directory, copy, { recursive: true, verbatimSymlinks: true });
  execFileSync("git", ["apply", "--allow-empty", "--whitespace=nowarn"], { cwd: copy, input: patch });
  return copy;
}

export function listPatchPaths(patch) {
  return [...patch.toString().matchAll(/^diff --git "?a\/(.*?)"? "?b\//gm)].map(([, path]) => path);
}
