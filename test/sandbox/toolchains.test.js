import { createHash } from "node:crypto";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { findMaskedFiles } from "../../src/sandbox/backends/toolchain-credentials.ts";
import { openTestSandbox } from "../engines/helpers.js";
import { hasBubblewrap } from "../support/host.js";
import { createRepository, createTemporaryDirectory, writeFiles } from "../support/repositories.js";

afterEach(() => vi.unstubAllEnvs());

function createHome(files, pathDirectories = []) {
  const home = writeFiles(createTemporaryDirectory(), files);
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", [...pathDirectories.map((name) => join(home, name)), process.env.PATH].join(":"));
  return home;
}

test.each([
  [
    "etc/npmrc",
    "registry=https://m.test/\n//m.test/:_authToken=DUMMY\n",
    'registry=https://m.test/\n//m.test/:_authToken=""\n',
  ],
  ["etc/pip.conf", "index-url = https://me@x.test:DUMMY@m.test/simple\n", "index-url = https://m.test/simple\n"],
  ["etc/gitconfig", "[http]\n\textraHeader = X-Auth: DUMMY\n", '[http]\n\textraHeader = ""\n'],
  [
    "etc/gitconfig",
    '[url "https://DUMMY@m.test/"]\ninsteadOf = ssh://git@m.test/\n',
    '[url "https://m.test/"]\ninsteadOf = ssh://git@m.test/\n',
  ],
  ["etc/apt/sources.list.d/a.list", "deb https://u:DUMMY@m.test/ stable main\n", "deb https://m.test/ stable main\n"],
  ["etc/apt/auth.conf.d/a.conf", "machine m.test login u password DUMMY\n", ""],
  ["etc/environment", "ANY=DUMMY\n", ""],
  ["etc/profile.d/a.sh", "export API_KEY='DUMMY' LANG=C\n", 'export API_KEY="" LANG=C\n'],
  [".condarc", "channels:\n  - https://m.test/t/DUMMY/main\n", "channels:\n  - https://m.test/main\n"],
  ["conf/settings.xml", "<url>m</url><password>DUMMY</password>", "<url>m</url><password></password>"],
  ["bin/activate", "export VIRTUAL_ENV=/a\nexport DATABASE=DUMMY\n", 'export VIRTUAL_ENV=/a\nexport DATABASE=""\n'],
])("%s keeps its settings without its credentials", (name, original, expected) => {
  const prefix = writeFiles(createTemporaryDirectory(), { [name]: original });
  const masked = findMaskedFiles([prefix], []).map(({ path, content }) => [path, content.toString()]);
  expect(masked).toEqual([[join(prefix, name), expected]]);
});

describe.runIf(hasBubblewrap)("under bubblewrap", () => {
  test("no credential in a toolchain is readable, during set-up or after it", async () => {
    const files = {
      ".nvm/versions/node/v20/etc/npmrc": "_auth=DUMMY\n",
      ".pyenv/versions/3.12/envs/a/bin/postactivate": "ANY=DUMMY\n",
      ".cargo/git/db/a-1/FETCH_HEAD": "abc\t\thttps://DUMMY@m.test/a\n",
      ".cargo/git/checkouts/a-1/abc/.git/config": "url = https://u:DUMMY@m.test/a\n",
      "miniconda3/.condarc": "token: DUMMY\n",
      "miniconda3/pkgs/cache/a.json": "DUMMY",
      "miniconda3/envs/active/bin/python": "",
      "miniconda3/envs/active/conda-meta/state": '{"env_vars": {"ANY": "DUMMY"}}',
      "miniconda3/envs/active/conda-meta/gdal-3.json": '{"files": ["etc/conda/activate.d/gdal-activate.sh"]}',
      "miniconda3/envs/active/etc/conda/activate.d/gdal-activate.sh": "export GDAL_DATA=packaged\n",
      "miniconda3/envs/active/etc/conda/activate.d/env_vars.sh": "export ANY=DUMMY\n",
      "scripts/.env": "ANY=DUMMY\n",
      "scripts/deploy/.env.production": "ANY=DUMMY\n",
      "scripts/settings/pip": "index-url = https://u:DUMMY@m.test/\n",
    };
    const home = createHome(files, ["miniconda3/envs/active/bin", "scripts"]);
    symlinkSync(join(home, "scripts/settings/pip"), join(home, "scripts/pip.conf"));
    const { sandbox, getOutput } = await openTestSandbox({ type: "bwrap" }, { startOnline: true });
    const command = "grep -Rl DUMMY ~; cat ~/scripts/pip.conf ~/miniconda3/envs/active/etc/conda/activate.d/*";
    const expected = "index-url = https://m.test/\nexport GDAL_DATA=packaged\n";
    expect(await getOutput(command)).toBe(expected);
    await sandbox.goOffline();
    expect(await getOutput(`${command}; echo changed > ~/scripts/.env`)).toBe(expected);
    expect(readFileSync(join(home, "scripts/.env"), "utf8")).toBe("ANY=DUMMY\n");
  });

  test("only the active environments and the repository's own are mounted", async () => {
    const repository = createRepository({});
    const hash = createHash("sha256").update(repository).digest("base64url").slice(0, 8);
    const poetry = `.cache/pypoetry/virtualenvs/app-${hash}-py3.12`;
    const expected = [poetry, ".conda/envs/interpreter", ".local/share/virtualenvs/own", ".virtualenvs/active"];
    const others = [".virtualenvs/other", ".conda/envs/other", "miniconda3/envs/other", "micromamba/envs/other"];
    const home = createHome({
      ...Object.fromEntries([...expected, ...others].map((name) => [`${name}/pyvenv.cfg`, ""])),
      ".conda/envs/interpreter/conda-meta/history": "",
      ".local/share/virtualenvs/own/.project": repository,
    });
    writeFiles(home, { ".virtualenvs/active/pyvenv.cfg": `home = ${home}/.conda/envs/interpreter/bin\n` });
    vi.stubEnv("VIRTUAL_ENV", join(home, ".virtualenvs/active"));
    const { getOutput } = await openTestSandbox({ type: "bwrap" }, { directories: [repository] });
    const listing = await getOutput("cd; find . -name pyvenv.cfg");
    expect(listing.trim().split("\n").sort()).toEqual(expected.map((name) => `./${name}/pyvenv.cfg`));
  });
});
