import { expect, test } from "vitest";
import { createLinter, findDefinitions } from "../../src/syntax/index.ts";
import { MAX_CHARACTERS } from "../../src/syntax/languages.ts";

const CLEAN = { errors: [], warnings: [] };

test("only the configured languages are linted", async () => {
  const linter = createLinter({ languages: ["json"] });
  expect((await linter.review("a.json", "", "(")).errors).toHaveLength(1);
  expect(await linter.review("a.py", "", "(")).toEqual(CLEAN);
  expect(await createLinter({ languages: [] }).review("a.json", "", "(")).toEqual(CLEAN);
});

test.each([
  ["a.py", `x = ${"1 + ".repeat(50_000)}1\n`],
  ["a.js", "(".repeat(200_000)],
  ["a.json", "[".repeat(200_000)],
])("a parser crash on %s gives a warning and does not affect the next file", async (path, text) => {
  const linter = createLinter();
  const [crashed, next] = await Promise.all([linter.review(path, "", text), linter.review(path, "", "(")]);
  expect(crashed).toMatchObject({ errors: [], warnings: [{ code: "unchecked" }] });
  expect(next.errors[0].code).toBe("syntax");
});

test("a parser crash gives an empty outline and does not affect the next file", async () => {
  expect(await findDefinitions("a.js", "(".repeat(200_000))).toEqual([]);
  expect(await findDefinitions("a.js", "class A {}")).toMatchObject([{ name: "A" }]);
});

test("concurrent reviews return their own diagnostics", async () => {
  const linter = createLinter();
  linter.warm("a.py");
  const names = Array.from({ length: 20 }, (_, index) => `name${index}`);
  const reviews = await Promise.all(names.map((name) => linter.review("a.py", "", name)));
  expect(reviews.map(({ errors }) => errors[0].message)).toEqual(names.map((name) => `Undefined name \`${name}\``));
});

test("the baseline is the given text, not the previous edit's result", async () => {
  const linter = createLinter();
  expect(await linter.review("a.py", "", "x = 1\n")).toEqual(CLEAN);
  expect(await linter.review("a.py", "missing\n", "missing\nx = 1\n")).toEqual(CLEAN);
  expect((await linter.review("a.py", "x = 1\n", "missing\nx = 1\n")).errors).toHaveLength(1);
});

test("a text past the size limit is not linted", async () => {
  const linter = createLinter();
  expect((await linter.review("a.json", "", "(".padEnd(MAX_CHARACTERS))).errors).toHaveLength(1);
  expect(await linter.review("a.json", "", "(".padEnd(MAX_CHARACTERS + 1))).toEqual(CLEAN);
});
