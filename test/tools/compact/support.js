import { readFileSync } from "node:fs";
import { join } from "node:path";
import { callTool, runScript } from "../../support/cli.js";
import { applyToCopy } from "../../support/repositories.js";

export const CART = `class Cart:
    def __init__(self, prices):
        self.prices = prices

    @property
    def total(self):
        return sum(self.prices) - 1


def is_empty(cart):
    return not cart.prices
`;
export const FILES = { "cart.py": CART, "notes.txt": "one\ntwo\none\n" };
export const createEdit = (path, old_text, new_text, fields) => ({ path, old_text, new_text, ...fields });
export const callReplace = (...edits) => callTool("replace", { edits });
export const FIX = callReplace(createEdit("cart.py", "sum(self.prices) - 1", "sum(self.prices)"));

/** Runs `replies` with the default tools, and then exits. `readFile` reads from the patched repository. */
export async function runReplies(replies, files = FILES, options = {}) {
  const result = await runScript(files, [...replies, callTool("exit")], options);
  const readFile = (path) => readFileSync(join(applyToCopy(result.repo, result.patch), path), "utf8");
  return { ...result, statuses: result.steps.map(({ status }) => status), readFile };
}
