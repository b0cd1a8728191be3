import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { CLI, runCli } from "../support/cli.js";
import { createRepository, createTemporaryDirectory, git, writeFiles } from "../support/repositories.js";

const CART = "class Cart:\n    def total(self):\n        return 1\n";

async function connectClient(cwd, args = [], options = {}) {
  const client = new Client({ name: "test", version: "0" }, options);
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", ...args], cwd }));
  onTestFinished(() => client.close());
  const call = async (name, args) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    return { text: content[0].text, isError };
  };
  return { client, call, read: (path) => readFileSync(join(cwd, path), "utf8") };
}

test.for(["legacy", "auto"])("serves the file tools, and no shell, under %s negotiation", async (mode) => {
  const root = writeFiles(createTemporaryDirectory(), { "a.txt": "one\n" });
  const { client, call } = await connectClient(root, [], { versionNegotiation: { mode } });
  const { tools } = await client.listTools();
  const getToolNames = (readOnly) =>
    tools.filter((tool) => tool.annotations.readOnlyHint === readOnly).map(({ name }) => name);
  expect(getToolNames(true).join(" ")).toBe("open goto scroll_down scroll_up search_file search_dir find_file");
  expect(getToolNames(false)).toEqual(["edit", "replace", "create"]);
  expect(tools[0].inputSchema.required).toEqual(["path"]);
  await call("open", { path: "a.txt" });
  expect((await call("scroll_down")).text).toContain("1| one");
});

test("searches, views and edits host files, with linting", async () => {
  const root = writeFiles(createTemporaryDirectory(), { "my café/cart.py": CART.replaceAll("\n", "\r\n") });
  const { call, read } = await connectClient(root);
  expect((await call("search_dir", { search_term: "total" })).text).toContain("my café/cart.py:2: def total");
  expect((await call("open", { path: "my café/cart.py", symbol: "Cart.total" })).text).toContain("lines 2-3");
  const callEdit = (text) => call("edit", { start_line: "3", end_line: 3, replacement_text: `        return ${text}` });
  expect(await callEdit("missing")).toMatchObject({ isError: true, text: expect.stringContaining("F821") });
  expect((await callEdit("2")).isError).toBe(false);
  expect(read("my café/cart.py")).toBe(CART.replace("1", "2").replaceAll("\n", "\r\n"));
  await call("create", { filename: "new/deep.json", content: "{}" });
  expect(read("new/deep.json")).toBe("{}");
  expect(await call("open", { pth: "x" })).toMatchObject({ isError: true, text: expect.stringContaining('"pth"') });
});

test("rejects paths outside the root without revealing whether they exist", async () => {
  const parentDirectory = writeFiles(createTemporaryDirectory(), {
    "secret.txt": "hidden\n",
    "root/a.txt": "a\n",
    "root2/b": "",
  });
  const root = join(parentDirectory, "root");
  const links = { file: "../secret.txt", parent: "..", dangling: "../made.txt", loop: "loop", inside: "a.txt" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  const { call, read } = await connectClient(parentDirectory, ["root"]);

  const paths = [
    "../secret.txt",
    "../absent",
    `${parentDirectory}/secret.txt`,
    "../root2/b",
    "file",
    "parent/secret.txt",
  ];
  for (const path of [...paths, "parent/new/x", "dangling", "dangling/x", "loop", "no/../../made.txt", "fi\0le"]) {
    const results = await Promise.all([
      call("open", { path }),
      call("search_file", { search_term: "h", file: path }),
      call("search_dir", { search_term: "h", dir: path }),
      call("find_file", { file_name: "*", dir: path }),
      call("replace", { path, old_text: "hidden", new_text: "x" }),
      call("create", { filename: path, content: "x" }),
    ]);
    for (const result of results)
      expect(result).toEqual({ isError: true, text: `${path} does not lead to a place inside ${root}.` });
  }
  expect((await call("search_dir", { search_term: "hidden" })).text).toMatch(/^No matches/);
  expect((await call("find_file", { file_name: "secret*" })).text).toMatch(/^No file/);
  expect((await call("open", { path: "secret.txt" })).text).toBe(`${root}/secret.txt does not exist.`);
  expect([readdirSync(parentDirectory).sort(), read("secret.txt")]).toEqual([
    ["root", "root2", "secret.txt"],
    "hidden\n",
  ]);
  for (const path of ["inside", "parent/root/a.txt"]) expect((await call("open", { path })).text).toContain("1| a");
});

test("rejects paths in a git directory of any name", async () => {
  const root = createRepository({ ".gitignore": "a\n" });
  git(root, "init", "-q", "--bare", "store");
  symlinkSync(".git/hooks", join(root, "hooks"));
  const { call } = await connectClient(root);
  for (const filename of [".git/hooks/pre-commit", "hooks/pre-push", "sub/.git", ".GIT/x", "store/hooks/update"]) {
    expect((await call("create", { filename, content: "x" })).text).toContain("belongs to git");
    expect(existsSync(join(root, filename))).toBe(false);
  }
  expect((await call("replace", { path: ".git/config", old_text: "[core]", new_text: "" })).isError).toBe(true);
  expect((await call("replace", { path: ".gitignore", old_text: "a", new_text: "b" })).isError).toBe(false);
});

test("loses no edit among concurrent calls", async () => {
  const createLines = (value) => Array.from({ length: 12 }, (_, index) => `v${index}_ = ${value}\n`);
  const { call, read } = await connectClient(
    writeFiles(createTemporaryDirectory(), { "a.py": createLines(0).join("") }),
  );
  await Promise.all(
    createLines(0).map((old_text, index) =>
      call("replace", { path: "a.py", old_text, new_text: createLines(1)[index] }),
    ),
  );
  expect(read("a.py")).toBe(createLines(1).join(""));
});

test("refuses a line edit after an external change to the file", async () => {
  const root = writeFiles(createTemporaryDirectory(), { "a.txt": "one\n" });
  const { call, read } = await connectClient(root);
  const callEdit = (line) => call("edit", { start_line: line, end_line: line, replacement_text: "ONE" });
  await call("open", { path: "a.txt" });
  writeFiles(root, { "a.txt": "zero\none\n" });
  expect(await callEdit(1)).toMatchObject({
    isError: true,
    text: expect.stringMatching(/2\| one.*has changed since/s),
  });
  await callEdit(2);
  expect(read("a.txt")).toBe("zero\nONE\n");
});

test("takes its tools and lint command from a config file", async () => {
  const tools = { commands: ["create"], registry_variables: { LINT_COMMAND: "! grep -Hn TODO" } };
  const root = writeFiles(createTemporaryDirectory(), { "tsugi.yaml": JSON.stringify({ agent: { tools } }) });
  const { client, call } = await connectClient(root, ["--config", "tsugi.yaml"]);
  expect((await client.listTools()).tools).toHaveLength(1);
  expect((await call("create", { filename: "a.txt", content: "TODO\n" })).text).toContain("refused");
  expect((await call("create", { filename: "a.txt", content: "done\n" })).isError).toBe(false);
});

test("exits when stdin closes, and reports a missing directory", async () => {
  const cwd = createTemporaryDirectory();
  expect(await runCli(["mcp"], { cwd })).toEqual({ code: 0, stdout: "", stderr: "" });
  expect(await runCli(["mcp", "gone"], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining("gone") });
});
