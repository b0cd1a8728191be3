import { expect, test } from "vitest";
import { findCheckout } from "../../src/workspace/checkout.ts";
import { createRepository, createTemporaryDirectory, git, writeFiles } from "../support/repositories.js";

const createPrivateDirectory = () => writeFiles(createTemporaryDirectory(), { key: "private" });

test.each([".git/commondir", ".git/objects/info/alternates"])(
  "an archive's %s cannot add a private directory to the copy",
  (pointer) => {
    const root = writeFiles(createTemporaryDirectory(), { [pointer]: `${createPrivateDirectory()}\n` });
    expect(findCheckout(root).directories).toEqual([root]);
  },
);

test("a .git file that names no git directory is refused", () => {
  const root = writeFiles(createTemporaryDirectory(), { ".git": `gitdir: ${createPrivateDirectory()}\n` });
  expect(() => findCheckout(root)).toThrow(/names no git directory/);
});

test("a shared clone's alternate object directory is copied", () => {
  const [origin, clone] = [createRepository({ a: "1" }), createTemporaryDirectory()];
  git(clone, "clone", "--shared", origin, ".");
  expect(findCheckout(clone).directories).toEqual([clone, `${origin}/.git/objects`]);
});
