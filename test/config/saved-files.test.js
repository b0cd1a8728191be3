import { symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadEnvironment } from "../../src/config/environment.ts";
import { readConfigFile } from "../../src/config/load.ts";
import { readProblemStatement } from "../../src/config/task.ts";
import { readPredictions } from "../../src/eval/predictions.ts";
import { readRecords } from "../../src/eval/records.ts";
import { createTemporaryDirectory } from "../support/repositories.js";

const ROW = { instance_id: "a-1", model_name_or_path: "é", model_patch: "-1\r\n+2\n" };
const readRows = async (path) => (await readRecords(path, "instances file")).map(({ read }) => read());

/** Columns: file name, reader, size limit in MB, normalized text, expected value. */
const FILES = [
  ["issue.md", (path) => readProblemStatement({ path }).problem, 1, "Café\n", "Café"],
  ["config.yaml", readConfigFile, 16, "a:\n  b: é\n  c: [1]\n", { a: { b: "é", c: [1] } }],
  [".env", (path) => loadEnvironment(path, {}), 16, 'A=\nB="é"\n  # Note\nC=3\n', { A: "", B: "é", C: "3" }],
  ["rows.jsonl", readRows, 500, `${JSON.stringify(ROW)}\n`.repeat(2), [ROW, ROW]],
  ["rows.yaml", readRows, 64, "- a: é\n- a: 2\n", [{ a: "é" }, { a: 2 }]],
  ["preds.json", readPredictions, 500, `${JSON.stringify([ROW], null, 2)}\n`, [ROW]],
];

const TEXT_VARIANTS = {
  "a byte-order mark and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "CR line endings": (text) => text.replaceAll("\n", "\r"),
  "blank lines": (text) => `\n${text.replaceAll("\n", "\n\n  \n")}`,
  "trailing space": (text) => text.replaceAll("\n", " \n"),
  "no last newline": (text) => text.trimEnd(),
};

test("the issue limit counts the UTF-8 bytes of inline text", () => {
  expect(() => readProblemStatement({ text: "é".repeat(2 ** 19 + 1) })).toThrow("over the limit of 1 MB");
});

describe.each(FILES)("%s", (name, read, megabytes, normalizedText, expected) => {
  function writeTemporaryFile(content) {
    const path = join(createTemporaryDirectory(), `mön ${name}`);
    writeFileSync(path, content);
    return path;
  }

  test.each(Object.keys(TEXT_VARIANTS))("reads the same with %s", async (variant) => {
    expect(await read(writeTemporaryFile(TEXT_VARIANTS[variant](normalizedText)))).toEqual(expected);
  });

  test("is refused in UTF-16", async () => {
    await expect(async () =>
      read(writeTemporaryFile(Buffer.from(`\ufeff${normalizedText}`, "utf16le"))),
    ).rejects.toThrow("Save it as UTF-8");
  });

  test("is refused when it is an infinite stream", async () => {
    const path = join(createTemporaryDirectory(), name);
    symlinkSync("/dev/zero", path);
    await expect(async () => read(path)).rejects.toThrow(`over the limit of ${megabytes} MB`);
  });

  test("is refused above its size limit", async () => {
    const path = writeTemporaryFile(normalizedText);
    truncateSync(path, megabytes * 2 ** 20 + 1);
    await expect(async () => read(path)).rejects.toThrow(`over the limit of ${megabytes} MB`);
  });
});
