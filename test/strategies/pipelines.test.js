import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filterEvents } from "../../src/events/log.ts";
import { replay, resume } from "../../src/index.ts";
import { parseEditBlocks } from "../../src/strategies/pipelines/edit-blocks.ts";
import { rankDocuments, retrieveDocuments } from "../../src/strategies/pipelines/retrieve.ts";
import { runScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { applyToCopy, createTemporaryDirectory, listPatchPaths } from "../support/repositories.js";
import { formatEditBlock, getPromptText } from "./helpers.js";

const generateFiller = (name) => Array.from({ length: 30 }, (_, n) => `export const ${name}${n} = ${n};\n`).join("");
const BUGGY_LINE = "    return this.price - this.tax;\n";
const CART = `${generateFiller("before")}${generateFiller("more")}export class Cart {\n  total() {\n${BUGGY_LINE}  }\n}\n${generateFiller("after")}`;
const FILES = {
  "src/cart.mjs": CART,
  "src/login.mjs": "export function login() {}\n",
  ".env": "CART_TOTAL_TAX=hidden-setting\n",
  "cart.bin": "cart total tax\0",
};
const issue = "The cart total subtracts tax.";
const createEditReply = (operator) => ({
  text: formatEditBlock("src/cart.mjs", BUGGY_LINE, BUGGY_LINE.replace("-", operator)),
});
const FIX_CHECK = "grep -qF 'price + this' src/cart.mjs";

describe("retrieval", () => {
  const getPaths = (documents) => documents.map(({ path }) => path);
  const toDocuments = (files) => Object.entries(files).map(([path, text]) => ({ path, text }));

  test("matches parts of identifiers, and ranks source above tests and docs", () => {
    const text = "def parseHeader_value(): pass";
    const corpus = toDocuments({ "tests/a.py": text, "a.rst": text, "a.py": text, "b.py": "other" });
    expect(getPaths(rankDocuments(corpus, "The header is lost"))).toEqual(["a.py", "tests/a.py", "a.rst"]);
  });

  test("skips a file that exceeds the token budget", () => {
    const corpus = toDocuments({
      "big.py": "needle ".repeat(200),
      "small.py": "needle hay",
      "next.py": "needle hay straw",
    });
    expect(getPaths(retrieveDocuments(corpus, "needle", 1000))).toEqual(["big.py", "small.py", "next.py"]);
    expect(getPaths(retrieveDocuments(corpus, "needle", 15))).toEqual(["small.py"]);
  });
});

describe("edit blocks", () => {
  const body = formatEditBlock("", "a\n", "b\n").slice(1);
  test.each(["x y.py\n", "### `x y.py`\n```python\n", "```\nx y.py\n", "**x y.py**:\n\n", '<file path="x y.py">\n'])(
    "take their path from %j",
    (heading) => {
      const block = { path: "x y.py", oldText: "a\n", newText: "b\n" };
      expect(parseEditBlocks(`Why.\n${heading}${body}\n${body}`)).toEqual({ blocks: [block, block], isComplete: true });
    },
  );

  test("are discarded if unterminated", () => {
    expect(parseEditBlocks("x.py\n<<<<<<< SEARCH\na\n=======\nb")).toEqual({ blocks: [], isComplete: false });
  });
});

describe("rag", () => {
  const runRag = (reply, options, files = FILES) => runScript(files, [reply], { issue, config: "rag", ...options });

  test("makes one call with the files that match, and its edits are the patch", async () => {
    const reply = { text: createEditReply("+").text + formatEditBlock("NEWS.md", "", "Tax is added.\n") };
    const { status, prompts, patch, checks, files, repo } = await runRag(reply, { testCommand: FIX_CHECK });
    expect([status, prompts.length, prompts[0].tools, checks[0].verdict]).toEqual(["submitted", 1, undefined, "fixed"]);
    expect(getPromptText(prompts[0]).match(/<file path.*/g)).toEqual(['<file path="src/cart.mjs">']);
    expect(getPromptText(prompts[0])).toContain(CART);
    expect(listPatchPaths(patch)).toEqual(["NEWS.md", "src/cart.mjs"]);
    const replayed = await replay(files.log, {
      repo,
      sandbox: TEST_SANDBOX_TYPE,
      outputDir: createTemporaryDirectory(),
    });
    expect(replayed.patch).toEqual(patch);
  });

  test("keeps a file's byte-order mark and line endings", async () => {
    const toBomCrlf = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
    const reply = {
      text: formatEditBlock("src/café au lait.mjs", BUGGY_LINE, BUGGY_LINE.replace("-", "+")).replaceAll("\n", "\r\n"),
    };
    const { repo, patch, prompts } = await runRag(reply, {}, { "src/café au lait.mjs": toBomCrlf(CART) });
    expect(getPromptText(prompts[0])).toContain("café au lait.mjs");
    expect(readFileSync(join(applyToCopy(repo, patch), "src/café au lait.mjs"), "utf8")).toBe(
      toBomCrlf(CART.replace("-", "+")),
    );
  });

  test.each([
    ["no edit", { text: "It looks fine." }, "exit_format", "held no edit"],
    ["a syntax error", createEditReply("+ +* ("), "exit_format", "1 of the 1 edits"],
    [
      "one bad edit",
      { text: createEditReply("+").text + formatEditBlock("no.js", "a\n", "") },
      "submitted (exit_format)",
      "1 of the 2",
    ],
    ["no end", { ...createEditReply("+"), finish: "length" }, "submitted (exit_format)", "output limit"],
  ])("a reply with %s ends with exit_format", async (_, reply, status, reason) => {
    expect(await runRag(reply)).toMatchObject({ status, reason: expect.stringContaining(reason) });
  });

  test("supports several attempts", async () => {
    const script = [createEditReply("*"), createEditReply("*"), createEditReply("+")];
    const { textPatch } = await runScript(FILES, script, { issue, config: "rag", attempts: 3, testCommand: FIX_CHECK });
    expect(textPatch).toContain("price + this");
  });
});

describe("agentless", () => {
  const LOCALISATION_REPLIES = ["1. `src/cart.mjs`\nsrc/made-up.mjs", "src/cart.mjs: total", "src/cart.mjs: 63"].map(
    (text) => ({
      text,
    }),
  );
  const REPRODUCTION = { text: `\`\`\`bash\n${FIX_CHECK}\n\`\`\`` };
  const runAgentless = (script, options) => runScript(FILES, script, { issue, config: "agentless", ...options });

  test("localises once, then selects among samples with its reproduction test", async () => {
    const samples = [createEditReply("*"), createEditReply("*"), createEditReply("+"), { text: "No idea." }];
    const { status, textPatch, prompts, events } = await runAgentless([
      ...LOCALISATION_REPLIES,
      REPRODUCTION,
      ...samples,
    ]);
    const [files, symbols, lines, , repair] = prompts.map(getPromptText);
    expect(files).toContain("src/cart.mjs\nsrc/login.mjs\n");
    expect(symbols).toContain("Cart.total    total() {");
    expect(lines).toContain(`63:${BUGGY_LINE}`);
    expect([lines, repair].filter((prompt) => /more5 |after20 |login/.test(prompt))).toEqual([]);
    expect(repair).toContain(`  total() {\n${BUGGY_LINE}`);
    expect([status, prompts.length]).toEqual(["submitted", 8]);
    expect(textPatch).toContain("price + this");
    expect(filterEvents(events, "selection")[0].reason).toBe(
      "it has a patch; then it passes the most reproduction tests",
    );
  });

  test("falls back to the top-ranked whole files if no reply matches", async () => {
    const unmatchedReply = { text: "src/cart.mjs: 900-901, nothing" };
    const { status, prompts } = await runAgentless(
      [unmatchedReply, unmatchedReply, unmatchedReply, createEditReply("+")],
      { attempts: 1 },
    );
    expect(status).toBe("submitted");
    expect(getPromptText(prompts[3])).toContain(CART);
  });

  test("agent_configs can override an attempt's type", async () => {
    const agent = { agent_configs: [{}, { type: "default" }], retry_loop: { parallel: 1 } };
    const script = [...LOCALISATION_REPLIES, REPRODUCTION, createEditReply("+"), { tool: "exit" }];
    const { prompts } = await runAgentless(script, { attempts: 2, config: ["agentless", { agent }] });
    expect(prompts.slice(4).map(({ tools }) => tools?.length > 0)).toEqual([false, true]);
  });

  test("resume reuses logged replies", async () => {
    const script = [...LOCALISATION_REPLIES, { status: 400 }, REPRODUCTION, createEditReply("*"), createEditReply("+")];
    const first = await runAgentless(script, { attempts: 2 });
    expect(first.status).toBe("exit_error");
    const { status, calls, textPatch } = await resume(first.files.directory, { env: {} });
    expect([status, calls]).toEqual(["submitted", 6]);
    expect(textPatch).toContain("price + this");
  });
});
