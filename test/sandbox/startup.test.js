import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { createContainerBackend } from "../../src/sandbox/backends/container.ts";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { uploadDirectories } from "../../src/sandbox/upload.ts";
import { createRepository, createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const { signal } = new AbortController();

afterEach(() => vi.unstubAllEnvs());

function writeExecutables(scripts) {
  const directory = writeFiles(createTemporaryDirectory(), scripts);
  for (const name of Object.keys(scripts)) chmodSync(join(directory, name), 0o755);
  return directory;
}

/** Simulates an image: a shell with `bashrc`, and with `bin` on the PATH that the image's `ENV` would set. */
async function openShellWithBashrc(bashrc, bin = "/nowhere") {
  const home = writeFiles(createTemporaryDirectory(), { ".bashrc": bashrc });
  const command = `echo Welcome; env HOME=${home} PATH=${bin}:/usr/bin:/bin`;
  const deployment = deploymentSchema.parse({ type: "command", network: true, command });
  const { shell, close } = await openSandbox({ deployment, directories: [], signal });
  onTestFinished(close);
  return (text) => shell.run(text, { seconds: 30, maxBytes: 1000 });
}

test("toolchains from the image's PATH and from its rc file both resolve", async () => {
  const [fromImage, fromRc] = [writeExecutables({ cargo: "echo image" }), writeExecutables({ conda: "echo rc" })];
  const run = await openShellWithBashrc(`[[ $- == *i* ]] || return\nexport PATH=${fromRc}:/usr/bin:/bin\n`, fromImage);
  expect((await run("cargo; conda")).output).toBe("image\nrc\n");
});

test.each([
  ["prints", "echo noise; echo more >&2"],
  ["sets a prompt and sleeps", "export PS1='> ' PROMPT_COMMAND='echo prompt'; sleep 1"],
  ["reads stdin", "read -r -p 'Update? ' answer"],
  ["turns on strict mode and fails", "set -euo pipefail; false"],
  ["execs another shell", "exec sh"],
])("a banner, and an rc file that %s, do not affect a command's output", async (_, bashrc) => {
  const run = await openShellWithBashrc(bashrc);
  expect(await run("echo mine")).toMatchObject({ output: "mine\n", exitCode: 0 });
});

test("an abort during an image pull rejects with the signal's reason", async () => {
  vi.stubEnv("PATH", writeExecutables({ docker: "#!/bin/sh\nexec /bin/sleep 30" }));
  const deployment = deploymentSchema.parse({ image: "a:1" });
  const opening = openSandbox({ deployment, directories: [], signal: AbortSignal.timeout(100) });
  await expect(opening).rejects.toMatchObject({ name: "TimeoutError" });
});

test("Podman does not forward the host's proxy variables", async () => {
  const bin = writeExecutables({ podman: '#!/bin/sh\n[ "$1" = run ] && echo "$*" >"$0.arguments"; echo id' });
  vi.stubEnv("PATH", bin);
  const { stream } = await createContainerBackend("podman")({
    deployment: deploymentSchema.parse({}),
    network: true,
    signal,
  });
  await stream.close();
  expect(readFileSync(join(bin, "podman.arguments"), "utf8")).toContain(" --http-proxy=false ");
});

/** Copies a repository into a sandbox, with the script `hostTar` as the host's `tar`. */
function uploadWithTar(hostTar) {
  const directories = [createRepository({})];
  const command = `/usr/bin/env PATH=${process.env.PATH.replaceAll(" ", "\\ ")}`;
  vi.stubEnv("PATH", writeExecutables(hostTar ? { tar: `#!/bin/sh\n${hostTar}` } : {}));
  const deployment = deploymentSchema.parse({ type: "command", network: true, command });
  return openSandbox({ deployment, directories, signal });
}

test.each([
  ["is missing", undefined, /read the repository.*tar/],
  ["fails midway", "echo half an archive; echo I/O error >&2; exit 2", /read the repository: I\/O error$/],
  ["skips a file", '/usr/bin/env PATH=/usr/bin:/bin tar "$@"; echo a: denied >&2; exit 2', /repository: a: denied$/],
  ["is killed", "kill -TERM $$", /read the repository: tar ended with SIGTERM$/],
])("a host tar that %s is reported as the cause", async (_, hostTar, message) => {
  await expect(uploadWithTar(hostTar)).rejects.toThrow(message);
});

test("an extraction failure in the sandbox is reported instead of the interrupted host tar", async () => {
  const directory = writeFiles(createTemporaryDirectory(), { large: "x".repeat(10_000_000) });
  const buildExecCommand = () => ["sh", "-c", "head -c 1000 >/dev/null; echo No space left >&2; exit 1"];
  const copying = uploadDirectories({ directory: "/unused" }, { shared: true, buildExecCommand }, [directory], []);
  await expect(copying).rejects.toThrow(/^sh failed: No space left$/);
});

test("a failed script load reports the error and leaves the shell usable", async () => {
  const deployment = deploymentSchema.parse({ type: "none", network: true });
  const { shell, close } = await openSandbox({ deployment, directories: [], signal });
  onTestFinished(close);
  const loading = shell.loadScript("set-up-cache", ["tsugi_use_set_up_cache", "/", "/dev/null/record"]);
  await expect(loading).rejects.toThrow(/Could not load set-up-cache.sh: mkdir: .*Not a directory/);
  expect((await shell.run("echo fine", { seconds: 30, maxBytes: 100 })).output).toBe("fine\n");
});
