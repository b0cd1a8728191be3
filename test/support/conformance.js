import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { quoteShell } from "../../src/sandbox/quote.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { applyToCopy, createRepository, git, listPatchPaths } from "./repositories.js";

const { signal } = new AbortController();

/**
 * Defines the tests that every backend must pass. `getSettings` returns its `env.deployment` section, and is called
 * when the tests run. Pass `isolated: false` for a backend that does not remove the network interfaces.
 */
export function defineConformanceTests(name, getSettings, { isolated = true } = {}) {
  describe(`${name} sandbox`, () => {
    const getDeployment = () => deploymentSchema.parse(getSettings());
    /** @type {import("../../src/sandbox/open.ts").Sandbox} */
    let sandbox;
    /** @type {import("../../src/sandbox/shell.ts").Shell} */
    let shell;
    const run = (command, seconds = 30) => shell.run(command, { seconds, maxBytes: 10_000 });
    const getOutput = async (command) => (await run(command)).output;
    const isRunning = async (file) => {
      const state = await getOutput(`grep -s State "/proc/$(cat ${file})/status"`);
      return /^State:\s+[^Z\s]/.test(state);
    };

    beforeAll(async () => {
      sandbox = await openSandbox({ deployment: getDeployment(), directories: [], signal });
      shell = sandbox.shell;
      await shell.write(`${shell.directory}/work/.keep`, "");
      await shell.setDefaultCwd(`${shell.directory}/work`);
    });
    afterAll(() => sandbox?.close());

    test("returns stdout and stderr in order, with the exit code", async () => {
      const result = await run("echo one; echo two >/dev/stderr; echo three; printf four >&2; exit 3");
      expect(result).toMatchObject({ output: "one\ntwo\nthree\nfour", exitCode: 3, timedOut: false });
    });

    test("forwards a stub call to the host, and excludes stubs from the saved state", async () => {
      /** @param {import("../../src/sandbox/protocol/stubs.ts").StubCall} call */
      const answer = async (call) => ({ output: JSON.stringify([call.cwd, call.args, call.input]), exitCode: 4 });
      shell.registerCommands(() => [{ name: "ask_host", inputFlag: "--text", execute: answer }]);
      const result = await run("(cd / && printf 'é\\n' | ask_host '' 'a b')");
      expect(result).toMatchObject({ output: '["/",["","a b"],"é\\n"]', exitCode: 4 });
      expect(String(await shell.getState())).not.toContain(`${shell.directory}/bin`);
    });

    test("preserves bash's special variables", async () => {
      expect(await getOutput("f() { echo $FUNCNAME $RANDOM $SECONDS $LINENO $OSTYPE; }; f")).toMatch(
        /^f \d+ \d+ \d+ \S+\n$/,
      );
    });

    test("reports errors with line numbers relative to the command", async () => {
      expect(await getOutput("true\nno-such-program")).toBe("bash: line 2: no-such-program: command not found\n");
    });

    test("persists the working directory, variables, functions and aliases", async () => {
      await run("mkdir -p 'a b' && cd 'a b'; export A='x\ny' B=1; plain=(2 3); f() { echo f$1; }; alias hi='echo hi'");
      await run("unset B");
      expect(await getOutput(`basename "$PWD"; printenv A B; echo \${plain[1]}; f 4; hi`)).toBe(
        "a b\nx\ny\n3\nf4\nhi\n",
      );
      await run("cd ..; unset A plain; unset -f f; unalias hi");
    });

    test.each([
      "set -euo pipefail; false",
      "exit 7",
      "exec >/dev/null 2>&1",
      "cat",
      "exec true",
      "trap 'echo bye' EXIT",
      "set -x -C",
      "kill 0",
      "kill $$",
      "kill -9 $tsugi_collector; sleep 0.1",
      "IFS=x; echo 'open",
      "cat <<EOF\nno end",
      "mkdir gone && cd gone && rmdir ../gone",
    ])("remains usable after %j", async (command) => {
      await run("export KEPT=yes");
      expect((await run(command)).timedOut).toBe(false);
      expect(await run("echo $KEPT; basename $PWD")).toMatchObject({ output: "yes\nwork\n", exitCode: 0 });
    });

    test("persists a shell option, and a variable that replaces another", async () => {
      await run("shopt -s nullglob; FIRST=1");
      await run("unset FIRST; OTHER=2");
      expect(await getOutput("echo no-such-* $FIRST $OTHER; shopt -u nullglob; unset OTHER")).toBe("2\n");
      expect(await getOutput("echo no-such-* $OTHER")).toBe("no-such-*\n");
    });

    test("persists the state without compgen, and excludes the supervisor's variables and functions", async () => {
      await run("enable -n compgen; lower=1; g() { echo g$lower; }; export -f g");
      expect(await getOutput("g; bash -c g; unset lower; unset -f g")).toBe("g1\ng\n");
      expect(String(await shell.getState())).not.toMatch(/tsugi_\w+( \(\)|=)|lower| name=/);
    });

    test("persists the exports of a command that fails under set -e", async () => {
      expect((await run("set -e; export STRICT=1; false; export STRICT=2")).exitCode).toBe(1);
      expect(await getOutput("false; echo $STRICT")).toBe("1\n");
    });

    test("a command's error trap does not fire while its state is saved", async () => {
      const result = await run("set -Eeuo pipefail; trap 'echo failed; exit 1' ERR; TRAPPED=1; echo fine");
      expect(result).toMatchObject({ output: "fine\n", exitCode: 0 });
      expect(await getOutput("echo $TRAPPED")).toBe("1\n");
    });

    test.each(["read", "printf", "echo"])("persists the state when a function is named %s", async (name) => {
      await run(`${name}() { return 0; }; export EXPORTED=${name}; shopt -s nullglob`);
      const check = `printenv EXPORTED; type -t ${name}; shopt -q nullglob`;
      expect(await run(`${check} && shopt -u nullglob && unset -f ${name}`)).toMatchObject({
        output: `${name}\nfunction\n`,
        exitCode: 0,
      });
    });

    test("kill %1 does not signal the command itself", async () => {
      expect(await getOutput("sleep 999 & sleep 0.1; kill %1; wait; echo after")).toMatch(/after\n$/);
    });

    test("a child killed right after the fork is not treated as the command's exit", async () => {
      const result = await run("for i in 1 2 3 4 5 6; do sleep 9 & kill $!; done; seq 100000");
      expect(result).toMatchObject({ output: expect.stringContaining("\n100000\n"), exitCode: 0 });
    });

    test("runs a command when mkfifo fails", async () => {
      await run('sleep 1 & mkdir "$tsugi_dir/jobs/$((tsugi_id + 1)).pipe"');
      expect((await run("PIPELESS=1")).exitCode).toBe(0);
      expect(await getOutput("echo $PIPELESS")).toBe("1\n");
    });

    test("a timeout returns the partial output and kills the process tree", async () => {
      const ignoreSigterm = `sh -c 'trap "" TERM; echo $$ >one; sleep 999; true' &`;
      const result = await run(`${ignoreSigterm} setsid sh -c 'echo $$ >two; sleep 999' & echo hint; sleep 999`, 2);
      expect(result.timedOut).toBe(true);
      expect(result.output).toMatch(/^hint\n/);
      expect([await isRunning("one"), await isRunning("two")]).toEqual([false, false]);
    });

    test("a background child neither blocks the command nor writes to the next command's output", async () => {
      const result = await run("(while echo late; do sleep 0.1; done) & echo $! >child; echo done");
      expect(result).toMatchObject({ exitCode: 0, timedOut: false });
      expect(await getOutput("sleep 0.3; echo next")).toBe("next\n");
      expect(await isRunning("child")).toBe(true);
      await run("kill $(cat child)");
    });

    test("long output is truncated to its head and tail, and saved in full", async () => {
      const { output: text, outputPath } = await run("seq 100000");
      expect(text).toMatch(/^1\n2\n.*\[\.\.\. 578895 bytes omitted \.\.\.\].*\n100000\n$/s);
      expect((await shell.read(outputPath)).bytes.length).toBe(588_895);
    });

    test("output of any length is complete for fast and slow commands, with or without a child", async () => {
      const sizes = [
        0, 1, 234, 235, 236, 255, 256, 257, 511, 512, 4096, 32_767, 32_768, 65_000, 65_400, 65_536, 70_000,
      ];
      const suffixes = ["", "sleep 0.06", "sleep 1 &", "exec >&- 2>&-"];
      for (const [index, size] of sizes.entries()) {
        for (const suffix of [suffixes[0], suffixes[1 + (index % 3)]]) {
          const result = await shell.run(`printf %${size}s; ${suffix}`, { seconds: 30, maxBytes: 1e5 });
          expect([size, suffix, result.output.length, result.output.trim()]).toEqual([size, suffix, size, ""]);
        }
      }
    });

    test("a fast command's result includes its EXIT trap's output and code, and omits NULs", async () => {
      expect(await run("trap 'echo bye; exit 5' EXIT; printf 'a\\0b'")).toMatchObject({
        output: "abbye\n",
        exitCode: 5,
      });
      expect(await run("printf 'a\\0b'; kill -9 0")).toMatchObject({ output: "ab", exitCode: 137 });
      expect(await getOutput("printf 'a\\0b'; jobs; wait")).toBe("ab");
      expect(await getOutput("umask 777; echo seen")).toBe("seen\n");
      await run("umask 022");
    });

    test("unbounded background output does not block a fast command", async () => {
      expect((await run("setsid yes & echo $! >child")).timedOut).toBe(false);
      expect(await getOutput("kill $(cat child); echo next")).toBe("next\n");
    });

    test("excessive output is bounded on disk and keeps its tail", async () => {
      const { output: text, outputPath } = await run("yes | head -c 50000000; echo the end");
      expect(text).toMatch(/over \d+ bytes omitted.*the end\n$/s);
      expect(Number(await getOutput(`wc -c <${outputPath}`))).toBe(32 * 1024 * 1024);
    });

    test("a job can be polled and stopped", async () => {
      const job = await shell.start("echo first; until [ -e go ]; do sleep 0.05; done; echo second; sleep 999");
      const pollOutput = async () => (await job.wait({ seconds: 0.1, maxBytes: 100 })).output;
      await expect.poll(pollOutput, { timeout: 20_000 }).toBe("first\n");
      await run("touch go");
      await expect.poll(pollOutput, { timeout: 20_000 }).toBe("second\n");
      expect((await job.stop(100)).exitCode).toBe(143);
    });

    test("a job that needs SIGKILL is reported as exited", async () => {
      const job = await shell.start("trap '' TERM; printf -v padding %50000000s; echo ready; sleep 999");
      const pollOutput = async () => (await job.wait({ seconds: 0.1, maxBytes: 100 })).output;
      await expect.poll(pollOutput, { timeout: 20_000 }).toBe("ready\n");
      expect((await job.stop(100)).exitCode).toBe(137);
    });

    test("checks syntax without running anything", async () => {
      expect(await shell.checkSyntax("python - <<'EOF' 2>&1 | tail\nprint(')')\nEOF")).toBeUndefined();
      expect(await shell.checkSyntax("# only a comment")).toBeUndefined();
      expect(await shell.checkSyntax("echo 'open")).toMatch(/matching/);
      for (const invalidCommand of [
        "ls &&",
        "ls | | wc",
        "for a in b; do ls",
        "ls; fi",
        `echo "it's`,
        "echo \\''a' 'b",
      ])
        expect(await shell.checkSyntax(invalidCommand), invalidCommand).toMatch(/syntax error|matching/);
      expect(await shell.checkSyntax("true && cat <<EOF\nbody")).toMatch(/here-document|end of file/);
      await shell.checkSyntax(`}; touch ${shell.cwd}/ran; { :`);
      expect(await shell.read(`${shell.cwd}/ran`)).toEqual({ kind: "missing" });
    });

    test("arbitrary bytes round-trip through write and read, and arbitrary text through a command", async () => {
      const path = `${shell.cwd}/new dir/é '$x\n.bin`;
      const text = fc.string({ unit: fc.constantFrom(..."'\"\\$`!\n\r\t *é継<>0%-n\x01\x04\x7f") });
      const property = fc.asyncProperty(
        fc.uint8Array({ maxLength: 3000, size: "max" }),
        text,
        async (bytes, content) => {
          await shell.write(path, bytes);
          expect((await shell.read(path)).bytes).toEqual(Buffer.from(bytes));
          await shell.write(path, content);
          expect(String((await shell.read(path)).bytes)).toBe(content);
          expect(await getOutput(`printf %s ${quoteShell(content)}`)).toBe(content);
        },
      );
      await fc.assert(property, { seed: 1, numRuns: 15 });
    });

    test("reports the kind of a path that is not a regular file", async () => {
      await run("mkfifo pipe");
      expect(await shell.read(shell.cwd)).toEqual({ kind: "directory" });
      expect(await shell.read(`${shell.cwd}/pipe`)).toEqual({ kind: "special" });
      expect(await shell.write(`${shell.cwd}/pipe/x`, "lost")).toMatch(/exists|Not a directory/);
      expect(await getOutput("echo still here")).toBe("still here\n");
    });

    test.runIf(isolated)("has no network", async () => {
      expect(await getOutput("grep -v ' lo:' /proc/net/dev | grep -E '^ *(eth|en|wl|veth)'")).toBe("");
    });

    test("uses a private copy, and produces the patch after PATH and .git are destroyed", async () => {
      const repo = createRepository({ "a.txt": "one\r\ntwo\r\n", "gone.txt": "x\n" });
      const workspace = await openWorkspace({ deployment: getDeployment(), repository: { hostPath: repo }, signal });
      onTestFinished(() => workspace.close());
      const destructiveCommand =
        "printf 'three\\r\\n' >>a.txt; rm gone.txt; printf '\\0\\1' >b.bin; rm -rf .git; cd /; PATH=";
      expect(await workspace.shell.run(destructiveCommand, { seconds: 30, maxBytes: 1000 })).toMatchObject({
        output: "",
      });
      await workspace.snapshots.checkpoint();

      expect(listPatchPaths(workspace.snapshots.patch)).toEqual(["a.txt", "b.bin", "gone.txt"]);
      const result = applyToCopy(repo, workspace.snapshots.patch);
      expect(readFileSync(join(result, "a.txt"), "utf8")).toBe("one\r\ntwo\r\nthree\r\n");
      expect([...readFileSync(join(result, "b.bin"))]).toEqual([0, 1]);
      expect(existsSync(join(result, "gone.txt"))).toBe(false);
      expect(git(repo, "status", "--porcelain")).toBe("");
    });

    test("a request to a dead sandbox fails immediately", async () => {
      await expect(run("kill -9 $$; sleep 5").then(() => run("true"))).rejects.toThrow(/sandbox/);
    }, 200_000);
  });
}
