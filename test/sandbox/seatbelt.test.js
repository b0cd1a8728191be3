import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterEach, expect, test, vi } from "vitest";
import { linkHomeToolchains, prepareSeatbelt } from "../../src/sandbox/backends/seatbelt.ts";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

afterEach(() => vi.unstubAllEnvs());

/** Parses the command with bash, without running it. `findRules` returns the rules that start with its argument. */
async function generateProfile(network) {
  const home = writeFiles(createTemporaryDirectory(), {
    ".rustup/settings.toml": "",
    ".cargo/registry/CACHEDIR.TAG": "cache",
    ".nvm/versions/node/v20/etc/npmrc": "registry=https://u:DUMMY@m.test/\n",
  });
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", `${home}/.nvm/versions/node/v20/bin:/usr/bin:/bin`);
  vi.stubEnv("RUSTUP_HOME", undefined);
  vi.stubEnv("JAVA_TOOL_OPTIONS", "-Dpassword=DUMMY");
  const privatePath = `${createTemporaryDirectory()}/it's private`;
  const { command, environment } = await prepareSeatbelt(privatePath, ["/srv/repo"], network);
  const args = execFileSync("bash", ["-c", `printf '%s\\0' ${command}`], { encoding: "utf8" }).split("\0");
  const profile = args[args.indexOf("-p") + 1];
  const findRules = (start) =>
    profile
      .split(/\n(?=[(;])/)
      .filter((rule) => rule.startsWith(start))
      .map((rule) => rule.trim());
  return { home, privatePath, command, environment, profile, findRules, shellCommand: args.at(-2) };
}

test("offline, only loopback and the sandbox's own Unix sockets are reachable", async () => {
  const { privatePath, profile, findRules } = await generateProfile(false);
  expect(findRules("(allow network-outbound")).toEqual([
    '(allow network-outbound (remote ip "localhost:*"))',
    `(allow network-outbound (remote unix-socket (subpath "${privatePath}")))`,
  ]);
  expect(findRules("(allow network-bind")).toHaveLength(2);
  expect(profile).not.toMatch(/trustd|\(allow network\*/);
});

test("set-up has IP networking, DNS and trustd, but no other host socket", async () => {
  const { privatePath, profile, findRules } = await generateProfile(true);
  expect(findRules("(allow network-outbound")).toEqual([
    '(allow network-outbound (remote ip "localhost:*"))',
    `(allow network-outbound (remote unix-socket (subpath "${privatePath}")))`,
    '(allow network-outbound (remote unix-socket (subpath "/private/var/run/mDNSResponder")))',
    '(allow network-outbound (remote ip "*:*"))',
  ]);
  expect(profile).toContain('(global-name "com.apple.trustd.agent")');
  expect(profile).not.toContain("(allow network*");
});

test("users' files, temporary directories, the checkout and toolchain credentials are unreadable", async () => {
  const { home, privatePath, command, environment, profile, findRules } = await generateProfile(false);
  const [denied, deniedLast] = findRules("(deny file-read*");
  for (const path of [home, tmpdir(), "/Users", "/private/tmp", "/private/var/folders", "/srv/repo"]) {
    expect(denied).toContain(`(subpath "${path}")`);
  }
  const [allowed] = findRules("(allow file-read*\n");
  for (const path of [privatePath, `${home}/.nvm`]) expect(allowed).toContain(`(subpath "${path}")`);
  expect(deniedLast).toContain(`${home}/.nvm/versions/node/v20/etc/npmrc`);
  expect(profile.indexOf(deniedLast)).toBeGreaterThan(profile.indexOf(allowed));
  expect(readFileSync(environment.NPM_CONFIG_GLOBALCONFIG, "utf8")).toBe("registry=https://m.test/\n");
  expect(command).not.toContain("DUMMY");
});

test("the sandbox can open its own ptys, but not the user's terminals", async () => {
  const { findRules } = await generateProfile(false);
  expect(findRules("(allow pseudo-tty)")).toHaveLength(1);
  expect(findRules("(deny file-read*")[0]).toContain("^/dev/ttys");
  const terminalRules = findRules("(allow").filter((rule) => rule.includes("/dev/ttys"));
  expect(terminalRules).toEqual([expect.stringContaining('(extension "com.apple.sandbox.pty")')]);
});

test("HOME and TMPDIR are private, and toolchains are still found", async () => {
  const { home, privatePath, environment, shellCommand } = await generateProfile(false);
  linkHomeToolchains(privatePath, []);
  const input = 'cd "$TMPDIR" && pwd; echo "$HOME"; echo "$RUSTUP_HOME"; cat "$CARGO_HOME/registry/CACHEDIR.TAG"';
  const output = execFileSync("bash", ["-c", shellCommand], { env: environment, input, encoding: "utf8" });
  expect(output.split("\n")).toEqual([
    expect.stringMatching(/private\/tmp$/),
    `${privatePath}/home`,
    `${home}/.rustup`,
    "cache",
  ]);
});
