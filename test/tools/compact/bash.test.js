import { expect, test } from "vitest";
import { callBash, callTool, runScript } from "../../support/cli.js";
import { callReplace, createEdit, FILES, FIX, runReplies } from "./support.js";

const runCommands = async (...commands) => (await runReplies(commands.map((command) => callBash(command)))).outputs;

test("each command starts at the root, and keeps variables", async () => {
  const outputs = await runCommands("mkdir d && cd d && export A=1", "ls cart.py; echo $A", "true", "exit 3");
  expect(outputs.slice(1, 4)).toEqual(["cart.py\n1", "(no output)", "(exit code 3)"]);
});

test("rg is on PATH, also for a subprocess", async () => {
  expect((await runCommands("sh -c 'rg -n is_empty'"))[0]).toBe("cart.py:10:def is_empty(cart):");
});

test("$SCRATCH is a directory outside the patch, for the shell and the file tools", async () => {
  const create = callTool("create", { path: "$SCRATCH/a.txt", content: "scratch\n" });
  const { outputs, patch } = await runReplies([create, callBash('cat "$SCRATCH/a.txt"')]);
  expect([outputs[1], patch.length]).toEqual(["scratch", 0]);
});

test("a small overrun is whole", async () => {
  expect((await runCommands("seq 7000"))[0].split("\n")).toHaveLength(7000);
});

test("a cut falls between lines, names the omitted range and the saved file, and shows failures", async () => {
  const command = "seq 20000 | sed 's/^9000$/FAILED test_a/'";
  const readOmitted = ({ messages }) => {
    const [, first, last, path] = /\[lines (\d+)-(\d+) omitted.*full output: (.*)\]/.exec(messages.at(-1).content);
    return callBash(`sed -n '${first}p;${last}p' ${path}`);
  };
  const replies = [() => callBash(command), readOmitted, () => callTool("exit")];
  const { outputs } = await runScript(FILES, (body, index) => replies[index](body));
  const [first, last] = outputs[1].split("\n").map(Number);
  expect(outputs[0]).toContain(`\n${first - 1}\n[lines ${first}-${last} omitted`);
  expect(outputs[0]).toContain(`\n9000: FAILED test_a\n[end of omitted lines]\n${last + 1}\n`);
  expect(outputs[0].endsWith("\n20000")).toBe(true);
});

test("progress bars and repeated lines collapse, and failures do not", async () => {
  const outputs = await runCommands(
    String.raw`printf '1%%\r50%%\r100%%\n'; yes same | head -50; for i in $(seq 9); do echo "Fetching $i%"; done`,
    String.raw`printf 'error: no disk\r100%%\n'; for i in $(seq 6); do echo "case $i FAILED [$i%]"; done`,
  );
  expect(outputs[0]).toBe("100%\nsame [last of 50 equal lines]\nFetching 9% [last of 9 progress lines]");
  expect(outputs[1]).toContain("error: no disk");
  expect(outputs[1].match(/FAILED/g)).toHaveLength(6);
});

test("lines of data that hold a percent sign do not collapse", async () => {
  const [output] = await runCommands('for i in $(seq 8); do echo "  width: $i%;"; done');
  expect(output.split("\n")).toHaveLength(8);
});

test("a timeout kills the command and says so", async () => {
  const { outputs, statuses } = await runReplies([callBash("echo started; sleep 30", { timeout: 0.3 })]);
  expect(statuses[0]).toBe("timeout");
  expect(outputs[0]).toMatch(/^started\n[\s\S]*killed after 0.3 s/);
});

test("original runs on the unfixed source with the new tests, and its writes are discarded", async () => {
  const setUp = callBash("mkdir tests; echo test >tests/test_a.txt; echo new >helper.txt");
  const command = "grep -c -e '- 1' cart.py; ls tests helper.txt 2>/dev/null; echo x >>notes.txt; touch stray";
  const { outputs, textPatch } = await runReplies([FIX, setUp, callBash(command, { original: true })]);
  expect(outputs[2]).toBe("1\ntests:\ntest_a.txt");
  expect(textPatch.match(/(?<=^\+\+\+ b\/).*/gm)).toEqual(["cart.py", "helper.txt", "tests/test_a.txt"]);
});

test.each([
  ["a changed", "#[cfg(test)]\nmod tests {\n    fn old_test() {}\n}\n", "sed -i.bak 's/old_test/new_test/' lib.rs"],
  ["a new", "", String.raw`printf '\n#[cfg(test)]\nmod tests {\n    fn new_test() {}\n}\n' >>lib.rs`],
])("original keeps %s Rust test module, without the fix in the same file", async (_, module, addTest) => {
  const files = { "lib.rs": `fn bug() {}\n${"// Padding.\n".repeat(10)}${module}` };
  const fix = callReplace(createEdit("lib.rs", "fn bug() {}", "fn fixed() {\n}"));
  const { outputs } = await runReplies(
    [fix, callBash(addTest), callBash("grep -o 'fn [a-z_]*' lib.rs", { original: true })],
    files,
  );
  expect(outputs[2]).toBe("fn bug\nfn new_test");
});

test("the patch is kept if the sandbox dies while the source is the original", async () => {
  const addTest = callBash("echo test >test_a.txt");
  const kill = callBash('kill -KILL "$(ps -o ppid= -p $$)" $PPID; sleep 5', { original: true });
  const { textPatch } = await runReplies([FIX, addTest, kill]);
  expect(textPatch.match(/(?<=^\+\+\+ b\/).*/gm)).toEqual(["cart.py", "test_a.txt"]);
});

test("original keeps a file that only the patch's .gitignore ignores", async () => {
  const setUp = callBash("echo data.bin >.gitignore; echo kept >data.bin");
  const { outputs, textPatch } = await runReplies([
    setUp,
    callBash("true", { original: true }),
    callBash("cat data.bin"),
  ]);
  expect(outputs[2]).toBe("kept");
  expect(textPatch.match(/(?<=^\+\+\+ b\/).*/gm)).toEqual([".gitignore"]);
});

test("original is rejected for a background command", async () => {
  const { outputs } = await runReplies([FIX, callBash("cat cart.py", { original: true, background: true })]);
  expect(outputs[1]).toContain("original cannot be combined with background");
});

test("omitted lines with other forms of the word fail are shown", async () => {
  const [output] = await runCommands("seq 20000 | sed 's/^9000$/1 failing/; s/^9001$/failures:/'");
  expect(output).toContain("\n9000: 1 failing\n9001: failures:\n");
});
