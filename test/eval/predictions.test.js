import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mergePredictions, readPredictions } from "../../src/eval/predictions.ts";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const makePrediction = (id, patch = `patch of ${id}`) => ({
  model_name_or_path: "m",
  instance_id: id,
  model_patch: patch,
});
const toJson = JSON.stringify;
const readFromText = (name, text) =>
  readPredictions(join(writeFiles(createTemporaryDirectory(), { [name]: text }), name));
const [A, B] = [makePrediction("a"), makePrediction("b", null)];

test.each([
  ["a map", "preds.json", toJson({ a: A, b: { ...B, instance_id: undefined } })],
  ["a list", "preds.json", toJson([A, B])],
  ["lines", "preds.jsonl", `\uFEFF${toJson(A)}\r\n\r\n${toJson(B)}\r\n`],
])("reads %s", async (_, name, text) => {
  expect(await readFromText(name, text)).toEqual([A, makePrediction("b", "")]);
});

test.each([
  [[A, A], "record 2: duplicate id a"],
  [[A, { instance_id: "b", patch: "" }], "record 2: model_patch"],
  [[{ model_patch: "" }], "record 1: instance_id: is missing"],
])("rejects an invalid record", async (records, message) => {
  await expect(readFromText("preds.json", toJson(records))).rejects.toThrow(message);
});

test("merges shards, using each run's prediction and not those of its attempts", async () => {
  const root = writeFiles(createTemporaryDirectory(), {
    "0/a/a.pred": toJson(A),
    "0/a/attempt_0/a.pred": toJson(makePrediction("a", "unselected patch")),
    "0/preds.json": toJson({ a: makePrediction("a", "out of date") }),
    "1/preds.json": toJson({ b: B, a: A }),
  });
  const output = join(root, "new", "merged.json");
  expect(await mergePredictions([join(root, "0"), join(root, "1")], output)).toBe(2);
  expect(JSON.parse(readFileSync(output))).toEqual({ a: A, b: makePrediction("b", "") });
});

test("rejects two different patches for one instance", async () => {
  const root = writeFiles(createTemporaryDirectory(), {
    "0/a/a.pred": toJson(A),
    "1/a/a.pred": toJson(makePrediction("a", "other")),
  });
  await expect(mergePredictions([root], join(root, "merged.json"))).rejects.toThrow("have different patches for a");
});

test("ignores the archived runs of an instance that is being rerun", async () => {
  const root = writeFiles(createTemporaryDirectory(), { "a/a.pred": toJson(A), "b/.earlier/1/b.pred": toJson(B) });
  expect(await mergePredictions([root], join(root, "merged.json"))).toBe(1);
});
