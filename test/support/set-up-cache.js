import { readdirSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { createRepository, createTemporaryDirectory, git, writeFiles } from "./repositories.js";

const FILES = { "deps.lock": "v1\n", "main.txt": "one\n", ".gitignore": "vendor/\n" };
const INSTALL_COMMAND = 'mkdir -p vendor && echo "$RANDOM$RANDOM$RANDOM" > vendor/marker';

/** Defines the set-up cache tests for a backend that supports the cache. */
export function defineSetUpCacheTests(deployment) {
  let listEntries;
  beforeEach(() => {
    const home = createTemporaryDirectory();
    vi.stubEnv("XDG_CACHE_HOME", home);
    const cache = join(home, "tsugi/set-up");
    listEntries = () => readdirSync(cache).map((name) => join(cache, name));
  });
  afterEach(() => vi.unstubAllEnvs());

  /** Returns the output of `probe` after set-up. An unchanged random marker means a cache hit. */
  async function runAfterSetUp(
    hostPath,
    { commands = [INSTALL_COMMAND], inputs = [], probe = "cat vendor/marker" } = {},
  ) {
    const workspace = await openWorkspace({
      deployment: deploymentSchema.parse(deployment),
      repository: { hostPath },
      setUp: { commands, timeoutSeconds: 30, cache: { inputs } },
      signal: new AbortController().signal,
    });
    try {
      await workspace.snapshots.fullCheckpoint();
      expect(workspace.snapshots.patch.toString()).toBe("");
      const { output, exitCode } = await workspace.shell.run(probe, { seconds: 30, maxBytes: 9999 });
      expect({ output, exitCode }).toMatchObject({ exitCode: 0 });
      return output;
    } finally {
      await workspace.close();
    }
  }

  test("a second run gets the files, deletions and variables of the first, and nothing that the agent did", async () => {
    const repository = createRepository(FILES, join(createTemporaryDirectory(), "my répo [1]"));
    writeFiles(repository, { "vendor/stale": "old" });
    const commands = [
      `rm vendor/stale; ${INSTALL_COMMAND}; head -c 9000000 /dev/urandom > vendor/big`,
      "mkdir -p ~/mod/a ~/mod/a-b; touch ~/mod/a/x; chmod -R a-w ~/mod",
      'mkdir ~/tools; echo "echo hello" > ~/tools/hi; chmod +x ~/tools/hi; ln -s hi ~/tools/hey; PATH=~/tools:$PATH',
    ];
    const probe =
      "ls vendor; test -f ~/mod/a/x && cat vendor/marker; cksum vendor/big; hey; echo agent > vendor/marker";
    const first = await runAfterSetUp(repository, { commands, probe });
    expect(first).toMatch(/^big\nmarker\n\d+\n\d+ 9000000 vendor\/big\nhello\n$/);
    expect(await runAfterSetUp(repository, { commands, probe })).toBe(first);
  });

  test.runIf(deployment.type === "bwrap")("changes to a toolchain are cached", async (context) => {
    const tools = writeFiles(createTemporaryDirectory(), {
      "bin/tool": "",
      "lib/old/a": "",
      "lib/gone": "",
      "lib/kept": "",
    });
    vi.stubEnv("PATH", `${process.env.PATH}:${tools}/bin`);
    const repository = createRepository(FILES);
    // Without overlays, toolchains are read-only.
    const writable = await runAfterSetUp(repository, { probe: `touch ${tools}/lib/x; echo $?` });
    if (writable !== "0\n") context.skip();
    const commands = [`(cd ${tools}/lib; rm -r old gone; mkdir old; echo $RANDOM$RANDOM > old/b)`];
    const options = { commands, probe: `cd ${tools}/lib; find . -type f | sort; cat old/b` };
    const first = await runAfterSetUp(repository, options);
    expect(first).toMatch(/^.\/kept\n.\/old\/b\n\d+\n$/);
    expect(await runAfterSetUp(repository, options)).toBe(first);
  });

  test.runIf(deployment.type === "bwrap")("files outside the home directory survive and are recorded", async () => {
    const repository = createRepository(FILES);
    const paths = ["/tool/file", "/var/lib/tool/file", "/run/tool/file", "/dev/shm/file"];
    const commands = paths.map((path) => `mkdir -p $(dirname ${path}) && echo $RANDOM$RANDOM > ${path}`);
    const options = { commands, probe: `cat ${paths.join(" ")}` };
    const first = await runAfterSetUp(repository, options);
    expect(first).toMatch(/^(\d+\n){4}$/);
    expect(await runAfterSetUp(repository, options)).toBe(first);
  });

  test("by default, any change to the repository or the commands runs set-up again", async () => {
    const repository = createRepository(FILES);
    const markers = [await runAfterSetUp(repository)];
    for (const change of [{ "main.txt": "two\n" }, { "new.txt": "" }, { "vendor/own": "" }]) {
      markers.push(await runAfterSetUp(writeFiles(repository, change)));
    }
    markers.push(await runAfterSetUp(repository, { commands: [INSTALL_COMMAND, "true"] }));
    expect(new Set(markers).size).toBe(5);
    expect(listEntries()).toHaveLength(4);
  });

  test("only files that match inputs invalidate an entry, and a newly tracked file is not overwritten", async () => {
    const repository = createRepository(FILES);
    const options = { inputs: ["*.lock"], commands: [INSTALL_COMMAND, "echo made > made.txt"] };
    const first = await runAfterSetUp(repository, options);
    git(writeFiles(repository, { "main.txt": "two\n", "made.txt": "mine\n" }), "add", "-A");
    git(repository, "commit", "-m", "More");
    const probe = "cat vendor/marker main.txt made.txt; git status --short";
    expect(await runAfterSetUp(repository, { ...options, probe })).toBe(`${first}two\nmine\n`);
    expect(await runAfterSetUp(writeFiles(repository, { "deps.lock": "v2\n" }), options)).not.toBe(first);
  });

  test("a set-up that fails, or edits a tracked file, is not cached", async () => {
    const repository = createRepository(FILES);
    await expect(runAfterSetUp(repository, { commands: [`${INSTALL_COMMAND}; false`] })).rejects.toThrow(
      /ended with 1/,
    );
    await runAfterSetUp(repository, { commands: [INSTALL_COMMAND, "echo v2 > deps.lock"] });
    expect(listEntries).toThrow(/ENOENT/);
  });

  test("an expired or damaged entry is replaced", async () => {
    const repository = createRepository(FILES);
    const first = await runAfterSetUp(repository);
    utimesSync(listEntries()[0], 1, 1);
    const second = await runAfterSetUp(repository);
    expect([second === first, await runAfterSetUp(repository)]).toEqual([false, second]);
    truncateSync(join(listEntries()[0], "files"), 700);
    const third = await runAfterSetUp(repository);
    expect([third === second, await runAfterSetUp(repository)]).toEqual([false, third]);
  });

  test("a cache that cannot be written does not fail the run", async () => {
    vi.stubEnv("XDG_CACHE_HOME", join(writeFiles(createTemporaryDirectory(), { file: "" }), "file"));
    expect(await runAfterSetUp(createRepository(FILES))).toMatch(/^\d+\n$/);
  });
}
