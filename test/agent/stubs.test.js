import { describe, expect, test } from "vitest";
import { callBash, callTool, runWindowed, SUBMIT } from "../support/cli.js";

const FILES = { "src/a.py": "one = 1\ntwo = 2\n", "src/b c.py": "two = 22\n", "notes.txt": "first\n" };

describe("tools inside shell commands", () => {
  test("run in the caller's directory, and share the viewer", async () => {
    const { outputs, steps } = await runWindowed(FILES, [
      callBash("(cd src && open 'b c.py')"),
      callTool("goto", { line_number: 1 }),
      SUBMIT,
    ]);
    expect(outputs[0]).toContain("1| two = 22");
    expect(outputs[1]).toContain("1| two = 22");
    expect(steps[0].state.open_file).toBe(`${steps[0].state.working_dir}/src/b c.py`);
  });

  test("work in pipes, concurrently and from other programs", async () => {
    const spawn = `console.log(require("child_process").execFileSync("find_file", ["a.py"]).toString().toUpperCase())`;
    const { outputs } = await runWindowed(FILES, [
      callBash("search_dir two | grep -c 'a.py'"),
      callBash("for n in 1 2 3 4 5 6; do search_file one src/a.py & done | grep -c 'one = 1'"),
      callBash(`node -e '${spawn}'`),
      SUBMIT,
    ]);
    expect(outputs.slice(0, 2)).toEqual(["1\n(exit code 0)", "6\n(exit code 0)"]);
    expect(outputs[2]).toContain("SRC/A.PY");
  });

  test("read their body from standard input, and apply the lint guard", async () => {
    const { outputs, patch } = await runWindowed(FILES, [
      callBash("open src/a.py >/dev/null && edit 1:1 <<'END' >/dev/null || echo refused\none = (\nEND"),
      callBash("true && edit 1:1"),
      callBash("echo 'two = \"é $2\"' | edit 2:2"),
      SUBMIT,
    ]);
    expect(outputs[0]).toBe("refused\n(exit code 0)");
    expect(outputs[1]).toContain("replacement_text is missing");
    expect(String(patch)).toContain(' one = 1\n-two = 2\n+two = "é $2"\n');
  });

  test("do not read standard input when the body is an argument", async () => {
    const loop = "printf 'x\\ny\\n' | while read -r name; do create $name.txt --content hello >/dev/null; done";
    const { outputs } = await runWindowed(FILES, [callBash(`${loop}; grep -c hello x.txt y.txt; rm ?.txt`), SUBMIT]);
    expect(outputs[0]).toBe("x.txt:1\ny.txt:1\n(exit code 0)");
  });

  test("are undone one change at a time, in order", async () => {
    const { outputs, patch } = await runWindowed(FILES, [
      callBash("echo second >>notes.txt; open notes.txt; echo FIRST | edit 1:1; echo third >>notes.txt"),
      callBash("undo >/dev/null && cat notes.txt"),
      callTool("undo"),
      SUBMIT,
    ]);
    expect(outputs[1]).toBe("FIRST\nsecond\n(exit code 0)");
    expect(String(patch)).toContain(" first\n+second\n");
  });

  test("end the run by calling submit, and not by printing its output", async () => {
    const { status, steps, patch } = await runWindowed(FILES, [
      callBash("echo Submitted.; false && submit"),
      callBash("echo more >>notes.txt && submit >/dev/null"),
      callBash("echo too late"),
    ]);
    expect([status, steps.length]).toEqual(["submitted", 2]);
    expect(String(patch)).toContain("+more");
  });

  test("pass through the same checks as any action", async () => {
    const beforeAction = ({ tool }) => (tool === "open" ? "Not today." : undefined);
    const { outputs } = await runWindowed(FILES, [callBash("cd src && open a.py"), SUBMIT], { beforeAction });
    expect(outputs[0]).toMatch(/^Not today.\n\(exit code 1;/);
  });

  test.each([
    ["/own:/bin:/other:/usr/bin", "/own:STUBS:/bin:/other:/usr/bin"],
    ["/usr/bin:/own", "STUBS:/usr/bin:/own"],
    ["/own", "/own:STUBS"],
  ])("follow project directories and precede system directories in PATH %s", async (path, expected) => {
    const { outputs } = await runWindowed(FILES, [callBash(`PATH=${path}`), callBash("echo $PATH"), SUBMIT]);
    expect(outputs[1].replace(/[^:]*\.tsugi-\w+\/bin/, "STUBS")).toBe(`${expected}\n(exit code 0)`);
  });

  test("do not shadow bash or exit", async () => {
    const { outputs } = await runWindowed(FILES, [callBash("bash -c 'echo inner'; exit 3"), SUBMIT]);
    expect(outputs[0]).toBe("inner\n(exit code 3)");
  });
});
