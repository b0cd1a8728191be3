import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { deploymentSchema } from "../../src/sandbox/deployment.ts";
import {
  createRepository,
  createTemporaryDirectory,
  git,
  listPatchPaths,
  writeFiles,
} from "../support/repositories.js";
import { openTestWorkspace } from "../support/workspace.js";

const FILES = { "pyproject.toml": "", "src/app.py": 'print("original")\n', ".gitignore": ".venv\nnode_modules\n" };
const EDIT = `echo 'print("copy")' > src/app.py`;

/** What installers write to site-packages for an editable install of `source`. */
const INSTALL_RECORDS = {
  "a .pth file": (source) => ({ "app.pth": `${source}\n` }),
  "an import finder": (source) => ({
    "__editable__.app.pth": "import __editable___app_finder\n",
    "__editable___app_finder.py": `import sys, importlib.util
MAPPING = {"app": "${source}/app"}
class Finder:
    def find_spec(name, *_):
        if name in MAPPING: return importlib.util.spec_from_file_location(name, MAPPING[name] + ".py")
sys.meta_path.append(Finder)\n`,
  }),
};

afterEach(() => vi.unstubAllEnvs());

/** Creates and activates a virtual environment with an `app` script. Returns its site-packages directory. */
function createEnvironment(path, records) {
  execFileSync("python3", ["-m", "venv", "--without-pip", path]);
  writeFiles(path, { "bin/app": `#!${path}/bin/python\nimport app\n` });
  chmodSync(join(path, "bin/app"), 0o755);
  vi.stubEnv("VIRTUAL_ENV", path);
  vi.stubEnv("PATH", `${path}/bin:${process.env.PATH}`);
  return writeFiles(join(path, "lib", readdirSync(join(path, "lib"))[0], "site-packages"), records);
}

async function openCopy(hostPath, settings = { type: "none" }) {
  const workspace = await openTestWorkspace(hostPath, { deployment: deploymentSchema.parse(settings) });
  return { ...workspace, listPatchedPaths: async () => listPatchPaths(await workspace.runAndCheckpoint("true")) };
}

describe.each(Object.entries(INSTALL_RECORDS))("an editable install through %s", (_, buildRecords) => {
  test.each([
    ["none", { type: "none" }],
    ["an upload", { type: "command", command: "env", network: true }],
  ])("runs the copy from an environment in the repository, under %s", async (_, settings) => {
    const repository = createRepository(FILES, join(createTemporaryDirectory(), "répo"));
    createEnvironment(join(repository, ".venv"), buildRecords(`${repository}/src`));
    const { root, runCommand, listPatchedPaths } = await openCopy(repository, settings);
    const command = `${EDIT}; app; .venv/bin/app; . .venv/bin/activate; python -Ic 'import app'; echo $VIRTUAL_ENV`;
    expect(await runCommand(command)).toBe(`copy\ncopy\ncopy\n${root}/.venv\n`);
    expect(await listPatchedPaths()).toEqual(["src/app.py"]);
    expect(execFileSync("app", { encoding: "utf8" })).toBe("original\n");
  });

  test("runs the copy from an active environment outside it, which is not modified", async () => {
    const [repository, environment] = [createRepository(FILES), createTemporaryDirectory()];
    const records = { ...buildRecords(`${repository}/src`), "sitecustomize.py": 'print("own", end=" ")' };
    const packages = createEnvironment(environment, records);
    const { runCommand } = await openCopy(repository);
    const command = `${EDIT}; app; ${environment}/bin/app; PYTHONPATH=tests python -c 'import app'`;
    expect(await runCommand(command)).toBe("own copy\n".repeat(3));
    for (const [name, text] of Object.entries(records)) expect(readFileSync(join(packages, name), "utf8")).toBe(text);
  });
});

test("an environment created through a link to the repository runs the copy, at a path with a space", async () => {
  const [repository, alias] = [createRepository(FILES), join(createTemporaryDirectory(), "alias")];
  symlinkSync(repository, alias);
  createEnvironment(join(alias, ".venv"), INSTALL_RECORDS["a .pth file"](`${alias}/src`));
  vi.stubEnv("TMPDIR", join(writeFiles(createTemporaryDirectory(), { "a b/.keep": "" }), "a b"));
  expect(await (await openCopy(repository)).runCommand(`${EDIT}; app`)).toBe("copy\n");
});

test("absolute links into the repository point into the copy, and stay out of the patch", async () => {
  const repository = writeFiles(createRepository(FILES), { "node_modules/.keep": "" });
  symlinkSync(join(repository, "src"), join(repository, "node_modules/app"));
  symlinkSync(join(repository, "src/app.py"), join(repository, "tracked"));
  symlinkSync(`${repository}-other`, join(repository, "sibling"));
  git(repository, "add", "-A");
  git(repository, "commit", "-m", "Add links");
  const { runCommand, listPatchedPaths } = await openCopy(repository);
  const command = "echo copy > tracked; cat node_modules/app/app.py; readlink sibling";
  expect(await runCommand(command)).toBe(`copy\n${repository}-other\n`);
  expect(await listPatchedPaths()).toEqual(["src/app.py"]);
  expect(git(repository, "status", "--porcelain")).toBe("");
});
