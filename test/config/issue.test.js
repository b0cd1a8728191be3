import { expect, test } from "vitest";
import { buildConfig } from "../../src/index.ts";
import { createRepository } from "../support/repositories.js";

test.each([
  "isue.md",
  "bug.mdd",
  "issues/12",
  "my bug report.md",
  "Bug reports/wrong total.TXT",
  "~/Documents/the total of a cart is wrong.md",
  "github.com/owner/repo/issues/1",
])("%s is a mistyped path, not an issue", async (issue) => {
  await expect(buildConfig({ issue })).rejects.toThrow(/no issue file .* --problem_statement.text/);
});

test.each([
  "Go.",
  "Fix a typo in notes.md",
  "Cart.total ignores the quantity",
  "src/cart.js ignores the quantity",
  "Write a guide for new contributors as CONTRIBUTING.md",
  "Two things:\nadd CHANGES.md",
])("%s is the issue's text", async (issue) => {
  const repo = createRepository({ "notes.md": "" });
  expect((await buildConfig({ issue, repo })).problem_statement.text).toBe(issue);
});
