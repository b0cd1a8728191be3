import { HtmlRenderer, Parser } from "commonmark";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatCodeBlock, formatCodeSpan, formatLine, formatQuote } from "../../src/forge/markdown.ts";

const FRAGMENTS = [
  ...[
    "`",
    "``",
    "```",
    "~~~",
    "\n",
    "\r",
    " ",
    "    ",
    "\\",
    "*",
    "# ",
    "- ",
    "---",
    "===",
    "word",
    "😀",
    "\u001b[31m",
  ],
  ...["@octocat", "@", "#", "12", "Fixes #12", "GH-3", "https://x.example/a/b/issues/4", "/merge", "[skip ci]"],
  ...["![a](https://x.example/a.png)", "[a]: b", "<img src=x>", "</details>", "<!--", "&commat;", "\u202e", "\0"],
];
const markupArbitrary = fc
  .array(fc.constantFrom(...FRAGMENTS), { maxLength: 14 })
  .map((fragments) => fragments.join(""));
const assertProperty = (check) =>
  fc.assert(fc.property(markupArbitrary, fc.integer({ min: 2, max: 150 }), check), { seed: 1, numRuns: 1500 });
const renderHtml = (markdown) => new HtmlRenderer().render(new Parser().parse(markdown));

function listNodeTypes(markdown) {
  const nodeTypes = new Set();
  const walker = new Parser().parse(markdown).walker();
  for (let step = walker.next(); step; step = walker.next()) nodeTypes.add(step.node.type);
  return [...nodeTypes];
}

test("no text mentions anyone, refers to an issue, skips CI or starts a line with a quick action", () => {
  assertProperty((text, maxLength) => {
    for (const output of [
      `Fix: ${formatLine(text, maxLength)}`,
      formatCodeSpan(text),
      formatCodeBlock(text, maxLength),
      formatQuote(text, maxLength),
    ]) {
      expect(output).not.toMatch(/@\w|#\d|GH-\d|issues\/\d|\[skip ci\]|^\/|\r|\u202e/m);
      expect(output.isWellFormed()).toBe(true);
    }
  });
});

test("code stays inside its block or span", () => {
  assertProperty((text, maxLength) => {
    expect(renderHtml(`${formatCodeBlock(text, maxLength)}\n\nafter`)).toMatch(
      /^<pre><code[^<]*<\/code><\/pre>\n<p>after<\/p>\n$/,
    );
    expect(renderHtml(`a ${formatCodeSpan(text)} z`)).toMatch(/^<p>a <code>[^<]*<\/code> z<\/p>\n$/);
  });
});

test("a block quote has no link, image, heading or HTML, and does not absorb the next paragraph", () => {
  const allowedTypes = ["document", "block_quote", "paragraph", "text", "softbreak", "code", "list", "item"];
  assertProperty((text, maxLength) => {
    expect(allowedTypes).toEqual(expect.arrayContaining(listNodeTypes(formatQuote(text, maxLength))));
    expect(renderHtml(`${formatQuote(text, maxLength)}\n\nafter`)).toMatch(/<\/blockquote>\n<p>after<\/p>\n$/);
  });
});

test("plain prose renders unchanged", () => {
  expect(renderHtml(formatQuote("`total()` used a<b in __init__.\n\n- one\n* `two`", 200))).toBe(
    "<blockquote>\n<p><code>total()</code> used a&lt;b in __init__.</p>\n<ul>\n<li>one</li>\n<li><code>two</code></li>\n</ul>\n</blockquote>\n",
  );
});

test("truncation keeps the end of a code block and the start of a quote", () => {
  expect(renderHtml(formatCodeBlock("first\n  last", 7))).toContain(">…  last\n<");
  expect(formatQuote("first last", 6)).toBe("> first…");
});
