import { expect, test } from "vitest";
import { callTool } from "../../support/cli.js";
import { CART, FILES, runReplies } from "./support.js";

const callRead = (...paths) => callTool("read", { paths });
const TOTAL = "== cart.py:5-7 of 11\n    @property\n    def total(self):\n        return sum(self.prices) - 1";

test("reads files, ranges and symbols", async () => {
  const requests = [["cart.py"], ["cart.py:1-2", "notes.txt:3-"], ["cart.py#Cart.total"], ["cart.py:7"], ["#total"]];
  const { outputs } = await runReplies(requests.map((paths) => callRead(...paths)));
  expect(outputs.slice(0, 5)).toEqual([
    `== cart.py\n${CART.trimEnd()}`,
    "== cart.py:1-2 of 11\nclass Cart:\n    def __init__(self, prices):\n== notes.txt:3-3 of 3\none",
    TOTAL,
    TOTAL,
    TOTAL,
  ]);
});

test("a long file gives its outline, and a long file without definitions its first lines", async () => {
  const padding = "# A comment that makes the file long.\n".repeat(1000);
  const files = { "long.py": CART + padding, "long.txt": padding };
  const { outputs } = await runReplies([callRead("long.py"), callRead("long.txt")], files);
  expect(outputs[0]).toBe("== long.py has 1011 lines. Its outline:\nCart 1, .__init__ 2, .total 6, is_empty 10");
  expect(outputs[1]).toMatch(/^== long.txt:1-789 of 1000 \(cut; continue from 790\)\n/);
});

test("one bad path does not hide the others, and each error names its cause", async () => {
  const paths = ["crat.py", "cart.py#price", "cart.py:99", "cart.py:5-2", "#missing", "notes.txt:2-2"];
  const { outputs, statuses } = await runReplies([callRead(...paths), callRead("crat.py")]);
  for (const text of ["crat.py", "price", "99", "Invalid range 5-2", "No definition of missing", "\ntwo"])
    expect(outputs[0]).toContain(text);
  expect(statuses.slice(0, 2)).toEqual(["ok", "failed"]);
});

test("a file whose name looks like a selector is read whole", async () => {
  const { outputs } = await runReplies([callRead("a:1", "b#c")], { ...FILES, a: "a\n", "a:1": "x\n", "b#c": "y\n" });
  expect(outputs[0]).toBe("== a:1\nx\n== b#c\ny");
});

test("an image is sent to the model", async () => {
  const png = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
  const { prompts } = await runReplies([callRead("logo.png")], { "logo.png": png });
  expect(JSON.stringify(prompts[1].messages)).toContain(`data:image/png;base64,${png.toString("base64")}`);
});

test("the output limit counts bytes", async () => {
  const { outputs } = await runReplies([callRead("a.txt")], { "a.txt": `${"語".repeat(333)}\n`.repeat(40) });
  expect(outputs[0].split("\n")[0]).toBe("== a.txt:1-30 of 40 (cut; continue from 31)");
});
