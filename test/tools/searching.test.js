import { describe, expect, onTestFinished, test } from "vitest";
import { buildConfig } from "../../src/index.ts";
import { FILE_TOOLS } from "../../src/tools/catalogue.ts";
import { createToolContext } from "../../src/tools/context.ts";
import { runTool } from "../../src/tools/tool.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository } from "../support/repositories.js";

const FILES = {
  ".gitignore": "build/\n*.log\n",
  "a/use.py": "total(1)\nx = total(2)\n",
  "a/noise.log": "total\n",
  "z/def é.py": "def total(x):\r\n    return x.*[\r\n",
  ".github/ci.yml": "run: total --all\n",
  "build/out.py": "total\n",
  "node_modules/m/i.js": "total\n",
  "blob.bin": Buffer.from("total\0"),
  "empty.py": "",
};
const createFiles = (count, text) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}.txt`, text]));

describe.each(["ripgrep", "git grep"])("with %s", (engine) => {
  async function createToolRunner(files, config) {
    const { agent, env } = await buildConfig({ config, sandbox: TEST_SANDBOX_TYPE });
    const { signal } = new AbortController();
    const workspace = await openWorkspace({
      deployment: env.deployment,
      repository: { hostPath: createRepository(files) },
      signal,
    });
    onTestFinished(() => workspace.close());
    const context = createToolContext(workspace, agent.tools, signal);
    if (engine !== "ripgrep") context.ripgrep = "/not/installed";
    return async (name, args) =>
      (await runTool(FILE_TOOLS[name](agent.tools), args, context)).output.replaceAll(workspace.root, "ROOT");
  }

  test("search_dir shows lines, definitions first, and skips ignored and binary files", async () => {
    const callTool = await createToolRunner(FILES);
    expect((await callTool("search_dir", { search_term: "total" })).split("\n")).toEqual([
      'Found 4 matches for "total" in 3 files under ROOT',
      "z/def é.py:1: def total(x):",
      ".github/ci.yml:1: run: total --all",
      "a/use.py:1: total(1)",
      "a/use.py:2: x = total(2)",
    ]);
    expect(await callTool("search_dir", { search_term: "total", dir: "a" })).toMatch(/^Found 2 matches/);
    expect(await callTool("search_dir", { search_term: "total", dir: "node_modules" })).toContain(
      "node_modules/m/i.js:1:",
    );
  });

  test("terms are literal unless a regular expression is asked for", async () => {
    const callTool = await createToolRunner(FILES);
    expect(await callTool("search_dir", { search_term: ".*[" })).toMatch(/^Found 1 match /);
    expect(await callTool("search_dir", { search_term: "--all" })).toMatch(/^Found 1 match /);
    expect(await callTool("search_dir", { search_term: "$(touch x)" })).toMatch(/^No matches/);
    expect(await callTool("search_dir", { search_term: "total\\(\\d", regex: true })).toMatch(/^Found 2 matches/);
    expect(await callTool("search_dir", { search_term: "(", regex: true })).toMatch(/^The search failed/);
    expect(await callTool("search_dir", { search_term: "x", dir: "nowhere" })).toMatch(/does not exist/);
    expect(await callTool("search_file", { search_term: "x.*", file: "z/def é.py" })).toMatch(
      /\nLine 2: return x\.\*\[$/,
    );
  });

  test("an exact definition ranks first, and longer names in tests last", async () => {
    const callTool = await createToolRunner({
      "a.py": "y*Cart(1)\ndef print_Cart(): pass\n",
      "b/test_a.py": "def test_Cart(): pass\n",
      "z.py": "class Cart: pass\n",
    });
    const locations = (await callTool("search_dir", { search_term: "Cart" })).match(/^\S+:\d/gm);
    expect(locations).toEqual(["z.py:1", "a.py:2", "a.py:1", "b/test_a.py:1"]);
  });

  test("a file as dir is searched, and an empty result includes a hint", async () => {
    const callTool = await createToolRunner({ ...FILES, "a/other.py": "x = total(3)\n" });
    expect(await callTool("search_dir", { search_term: "^x", dir: "a/use.py", regex: true })).toBe(
      'Found 1 match for "^x" in ROOT/a/use.py\na/use.py:2: x = total(2)',
    );
    expect(await callTool("search_dir", { search_term: "def.*total" })).toMatch(/taken literally; set regex/);
    expect(await callTool("search_dir", { search_term: "absent(" })).toBe('No matches for "absent(" in ROOT.');
    expect(await callTool("find_file", { file_name: "use" })).toMatch(/Did you mean ROOT\/a\/use.py\?$/);
    expect(await callTool("find_file", { file_name: "some_function" })).toMatch(/names, and not inside files.$/);
    expect(await callTool("find_file", { file_name: "nowhere.txt" })).toBe('No file named "nowhere.txt" in ROOT.');
  });

  test("excess matches are summarised with exact counts", async () => {
    const callTool = await createToolRunner(createFiles(130, "a needle in a fairly long line of hay\n".repeat(300)));
    const report = await callTool("search_dir", { search_term: "needle" });
    expect(report).toMatch(/^Found 39000 matches for "needle" in 130 files.*Not shown:.*and 110 more files/s);
    expect(report.length).toBeLessThan(5000);
  });

  test("the paper's search counts by file, up to 100 files", async () => {
    const callTool = await createToolRunner({ ...createFiles(101, "common\n"), "rare.txt": "rare\nrare\n" }, "paper");
    expect(await callTool("search_dir", { search_term: "rare" })).toMatch(/\nROOT\/rare.txt \(2 matches\)$/);
    expect(await callTool("search_dir", { search_term: "common" })).toMatch(/more than 100 files. Narrow the search.$/);
  });

  test("find_file matches names, wildcards and path suffixes", async () => {
    const callTool = await createToolRunner(FILES);
    const findPaths = async (file_name) => (await callTool("find_file", { file_name })).split("\n").slice(1);
    expect(await findPaths("*.py")).toEqual(["ROOT/a/use.py", "ROOT/empty.py", "ROOT/z/def é.py"]);
    expect(await findPaths("a/u?e.py")).toEqual(["ROOT/a/use.py"]);
    expect(await findPaths("*l*b*.bin")).toEqual(["ROOT/blob.bin"]);
    expect(await findPaths("se.py")).toEqual([]);
  });
});
