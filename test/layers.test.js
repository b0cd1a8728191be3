import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { createTemporaryDirectory, writeFiles } from "./support/repositories.js";

const runLayerCheck = (files) =>
  spawnSync(process.execPath, ["scripts/check-layers.js", writeFiles(createTemporaryDirectory(), files)]).status;

test("the layer check accepts imports only from earlier layers, and rejects unlisted directories", () => {
  expect(runLayerCheck({ "agent/a.ts": 'import { b } from "../tools/b.ts";' })).toBe(0);
  expect(runLayerCheck({ "tools/b.ts": 'import type { A } from "../agent/a.ts";' })).toBe(1);
  expect(runLayerCheck({ "eval/a.ts": 'await import("../setup/b.ts");' })).toBe(1);
  expect(runLayerCheck({ "unlisted/a.ts": "" })).toBe(1);
  expect(runLayerCheck({})).toBe(1);
});
