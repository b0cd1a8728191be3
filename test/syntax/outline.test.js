import { expect, test } from "vitest";
import { createDefinitionMatcher, findDefinitions } from "../../src/syntax/index.ts";

const getOutline = async (path, text) =>
  (await findDefinitions(path, text)).map(
    ({ depth, kind, name, line, endLine }) => `${" ".repeat(depth)}${kind} ${name} ${line}-${endLine}`,
  );

const PYTHON = `class Cart(Base):
    """
def not_code(): \\""" '''
    """
    @property
    async def total(self,
  tax=")"):  # (
        def é(): pass
# comment
        return 1 + \\
2

if True:
    def free[T](): pass
`;

test.each([
  [
    "a.py",
    PYTHON,
    ["class Cart 1-11", " method Cart.total 6-11", "  function Cart.total.é 8-8", "function free 14-14"],
  ],
  ["broken.py", "def a():\n    f(\ndef b():\n    print 'x\n", ["function a 1-2", "function b 3-4"]],
  [
    "a.js",
    'const fs = require("fs"); // ééééééééééé\nconst MAX = 1;\nfunction Cart() {\n  const n = 1n;\n}\nCart.prototype.total = function t() {};\nexports.free = () => <b />;\n',
    ["variable MAX 2-2", "function Cart 3-5", "function Cart.total 6-6", "function free 7-7"],
  ],
  [
    "a.tsx",
    "export class Cart {\n  n = 1;\n  total() {}\n  #add = () => {};\n}\ninterface I { f(): void }\ntype T = 1;\n",
    [
      "class Cart 1-5",
      " method Cart.total 3-3",
      " method Cart.#add 4-4",
      "interface I 6-6",
      " method I.f 6-6",
      "type T 7-7",
    ],
  ],
  [
    "a.go",
    "package a\ntype Cart[T any] struct{}\nfunc (c *Cart[T]) total() {\n}\nfunc free() {}\n",
    ["type Cart 2-2", "method Cart.total 3-4", "function free 5-5"],
  ],
  [
    "a.rs",
    "mod other;\nstruct Cart<T>(T);\nimpl<T> Sum for Cart<T> {\n    fn total(&self) {}\n}\n",
    ["struct Cart 2-2", "impl Cart 3-5", " method Cart.total 4-4"],
  ],
  ["A.java", "class Cart {\n  @Override\n  int total() {\n  }\n}\n", ["class Cart 1-5", " method Cart.total 3-4"]],
  [
    "a.rb",
    "module Shop\n  class Cart\n    def self.total\n    end\n  end\nend\n",
    ["module Shop 1-6", " class Shop.Cart 2-5", "  method Shop.Cart.total 3-4"],
  ],
  [
    "a.php",
    "<?php\nnamespace Shop;\nclass Cart {\n  function total() {}\n}\n",
    ["class Cart 3-5", " method Cart.total 4-4"],
  ],
  [
    "a.c",
    "typedef struct cart { int n; } cart;\nstatic char *total(struct cart *c) {\n}\n#define MAX(a) a\n",
    ["type cart 1-1", "function total 2-3", "macro MAX 4-4"],
  ],
  [
    "a.cpp",
    "class Cart {\n  int size() { return 1; }\n};\nint &Cart::total() {}\n",
    ["class Cart 1-3", " method Cart.size 2-2", "function Cart.total 4-4"],
  ],
  ["a.md", "# A\n```sh\n# comment\n```\n## B\ntext\n# C\n", ["heading A 1-6", " heading B 5-6", "heading C 7-7"]],
  ["a.txt", "def f(): pass\n", []],
])("outlines %s, with or without a byte-order mark and CRLF", async (path, text, expected) => {
  expect(await getOutline(path, text)).toEqual(expected);
  expect(await getOutline(path, `\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(expected);
});

test.each([
  "    async def total(self):",
  "def subtotal_of(x):",
  "class total:",
  "total = 0",
  "export const total = sum(items);",
  "  total(items) {",
  "  total: async (items) => {",
  "func (c *Cart) total() int {",
  "pub fn total<T>(x: T) {",
  "  public static List<Item> total(int a) {",
  "static char *total(struct cart *c)",
  "int Cart::total() const {",
  "  def self.total",
  "#define total 1",
])("%j looks like a definition", (line) => {
  expect(createDefinitionMatcher("total")(line)).toBe(true);
});

test.each([
  "    return total(items)",
  "    x = total(items)",
  "  cart.total();",
  "  total(items);",
  "  if (total(items)) {",
  "def add(total):",
  "from cart import total",
  "import type total from 'cart';",
  "# def total():",
  "total == 0",
  "void f(struct total *t);",
  "func add(total int) {",
])("%j does not look like a definition", (line) => {
  expect(createDefinitionMatcher("total")(line)).toBe(false);
});

test("a term may include a keyword, qualifier or parenthesis", () => {
  for (const term of ["def total", "total(self", "Cart.total"]) {
    expect(createDefinitionMatcher(term)("    def total(self):")).toBe(true);
  }
  expect(createDefinitionMatcher("(")("    def total(self):")).toBe(false);
});
