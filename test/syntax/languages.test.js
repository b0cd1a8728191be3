import { describe, expect, test } from "vitest";
import { createLinter } from "../../src/syntax/index.ts";

const CLEAN = { errors: [], warnings: [] };
const lintEdit = (path, before, after) => createLinter().review(path, before, after);

/** Each entry is a path, a valid text, and a part whose removal causes an error after line 1. */
const SAMPLES = [
  ["a.py", "def f(x):\n    return len(x, 'é')\n", /\)(?=\n$)/],
  ["a.js", "function f(x) {\n  return g(x, `it's\n`);\n}\n", /\)(?=;)/],
  ["a.jsx", "const A = () => (\n  <p>it's {1}</p>\n);\n", "</p>"],
  ["a.ts", "const n = <number>x;\nenum E { A }\n", "}"],
  ["a.tsx", "const A = <T,>(p: T) =>\n  <b title='é'>{p as string}</b>;\n", "}"],
  ["a.go", "package a\nfunc F[T any](x T) {\n\tg(x)\n}\n", "}"],
  ["a.rs", "use a::b;\nfn f<'a>(x: &'a str) {\n    g(x);\n}\n", "}"],
  ["A.java", "class A {\n  int f() { return g(1); }\n}\n", ";"],
  ["a.rb", "require 'a'\ndef f(x)\n  g(x)\nend\n", "end"],
  ["a.php", "<?php\nfunction f($x) {\n  return g($x);\n}\n", "}"],
  ["a.json", '{\n  "a": [1, 2]\n}\n', "]"],
  ["a.yaml", "a: 1\nb: [1, 2]\nc: 3\n", "]"],
  ["a.toml", "[a]\nb = [1, 2]\n", /\](?=\n$)/],
];

describe.each(SAMPLES)("%s", (path, valid, removedPart) => {
  const invalid = valid.replace(removedPart, "");

  test("a valid new file is accepted, with or without its last newline", async () => {
    expect(await lintEdit(path, "", valid)).toEqual(CLEAN);
    expect(await lintEdit(path, "", valid.trimEnd())).toEqual(CLEAN);
    expect(await lintEdit(path, valid, "")).toEqual(CLEAN);
  });

  test("adding a syntax error is refused, and fixing it is accepted", async () => {
    const { errors } = await lintEdit(path, valid, invalid);
    expect(errors[0]).toMatchObject({ code: "syntax", severity: "error" });
    expect(errors[0].line).toBeGreaterThan(1);
    expect(await lintEdit(path, invalid, valid)).toEqual(CLEAN);
  });

  test("an old syntax error that moves is not reported", async () => {
    expect(await lintEdit(path, invalid, invalid.replace("\n", "\n\n\n"))).toEqual(CLEAN);
  });

  test("CRLF and a byte-order mark change nothing", async () => {
    const toBomCrlf = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    expect(await lintEdit(path, "", toBomCrlf(valid))).toEqual(CLEAN);
    expect(await lintEdit(path, toBomCrlf(valid), toBomCrlf(invalid))).toEqual(await lintEdit(path, valid, invalid));
  });
});

test.each(["a.c", "a.cpp"])("%s only warns", async (path) => {
  const { errors, warnings } = await lintEdit(path, "int f() { return 1; }\n", "int f() { return 1 }\n");
  expect(errors).toEqual([]);
  expect(warnings).toMatchObject([{ line: 1, message: "Expected `;`" }]);
});

test.each([
  ["JSX in a .js file", "a.js", "export const a = <b />;\n"],
  ["a top-level return in a script", "a.js", "if (a) return;\nmodule.exports = 1;\n"],
  ["top-level await", "a.js", "await f();\n"],
  ["Flow", "a.js", "// @flow\nfunction f(a: number) {}\n"],
  ["a declaration file", "a.d.ts", "export const a: number;\nexport function f(): void;\n"],
  ["comments and trailing commas in tsconfig", "x/tsconfig.base.json", '{\n// why\n"a": 1,\n}'],
  ["a trailing comma in .jsonc", "a.jsonc", "[1,]"],
  ["comments in other JSON", "a.json", "/* why */ [1]"],
  ["several YAML documents", "a.yml", "a: 1\n---\nb: 2\n"],
  ["custom YAML tags", "a.yml", "a: !Ref b\nc: !!python/name:os.path\n"],
  ["a Helm template", "a.yaml", "{{- if .Values.a }}\na: {{ .Values.a | quote }}-x\n{{- end }}\n"],
  ["a 64-bit TOML integer", "a.toml", "a = 9223372036854775807\n"],
  ["an unknown file type", "a.txt", "((("],
])("accepts %s", async (_, path, text) => {
  expect(await lintEdit(path, "", text)).toEqual(CLEAN);
});

test.each([
  ["a trailing comma in plain JSON", "a.json", "[1,]"],
  ["a comment in package.json", "package.json", "// why\n{}"],
  ["a repeated declaration", "a.js", "let a;\nlet a;\n"],
  ["a broken workflow with expressions", "ci.yml", `a: $\{{ b }}\n c: 1\n`],
])("refuses %s", async (_, path, text) => {
  expect((await lintEdit(path, "", text)).errors).toHaveLength(1);
});

test("columns count characters, not bytes", async () => {
  expect((await lintEdit("a.js", "", '"ééé";\n"é" + ;\n')).errors).toMatchObject([{ line: 2, column: 7 }]);
  expect((await lintEdit("a.py", "", '"ééé"\n"é" + x\n')).errors).toMatchObject([{ line: 2, column: 7 }]);
});

test.each([
  ["a.go", "package a\nvar b = new(1 + 2)\n"],
  ["a.rs", 'unsafe extern "C" { pub safe fn f(); }\n'],
  ["a.rs", "fn f() { try!(g()); }\n"],
  ["A.java", "class A { boolean f(Object o) { return o instanceof Shape.Dot(int x); } }\n"],
  ["A.java", "class A { A() { int x = 1; super(x); } }\n"],
  ["a.rb", "A = [:$', :$`]\n"],
])("valid code unsupported by the grammar for %s is accepted: %s", async (path, text) => {
  expect((await lintEdit(path, "", text)).errors).toEqual([]);
});

test("a repeated YAML key is a warning", async () => {
  expect(await lintEdit("a.yml", "a:\n  b: 1\nb: 2\n", "a:\n  b: 1\n  b: 3\nb: 2\n")).toMatchObject({
    errors: [],
    warnings: [{ line: 3, column: 3, code: "repeated-key" }],
  });
});
