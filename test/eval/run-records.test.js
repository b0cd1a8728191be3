import { expect, test } from "vitest";
import { readRunRecord } from "../../src/eval/batch/run-records.ts";
import { makeFinishedRun, toJsonl } from "../inspector/samples.js";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const LOG = toJsonl(makeFinishedRun("a"));

test.each([
  ["a complete log", LOG, "submitted"],
  ["a log that ends in a long patch", toJsonl(makeFinishedRun("a", { patch: "+é\n".repeat(50_000) })), "submitted"],
  ["a log with CRLF and blank lines", LOG.replaceAll("\n", "\r\n\r\n"), "submitted"],
  ["a truncated log", LOG.slice(0, -20), undefined],
  ["an empty log", "", undefined],
])("reads the exit status of %s", (_, log, status) => {
  const directory = writeFiles(createTemporaryDirectory(), { "a/a.jsonl": log, "a/a.traj": "{}" });
  expect(readRunRecord(directory, "a")?.status).toBe(status);
});
