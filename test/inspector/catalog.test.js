import { appendFileSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { openCatalog } from "../../src/inspector/catalog.ts";
import {
  createRunDirectory,
  makeEndEvent,
  makeFinishedRun,
  makeReport,
  makeStartEvent,
  makeStepEvents,
  toJsonl,
} from "./samples.js";

function createCatalog(files) {
  const directory = createRunDirectory(files);
  onTestFinished(directory.remove);
  const catalog = openCatalog(directory.root);
  const getColumn = (name) => Object.fromEntries(catalog.list().rows.map((row) => [row.file, row[name]]));
  return { ...directory, catalog, getColumn };
}

it("lists each run once, includes corrupt runs and skips other files", () => {
  const { getColumn } = createCatalog({
    "a/a.jsonl": makeFinishedRun("a"),
    "a/a.traj": { trajectory: [] },
    "a/.earlier/1/a.jsonl": makeFinishedRun("a"),
    "b/b.traj": { trajectory: [], info: { exit_status: "exit_cost" } },
    "b/attempt_0/b.traj": { trajectory: [] },
    "c.traj.json": "{",
    "all_preds.jsonl": '{"instance_id":"a"}\n',
  });
  expect(getColumn("status")).toEqual({
    "a/a.jsonl": "submitted",
    "b/b.traj": "exit_cost",
    "c.traj.json": "unreadable",
  });
});

it("summarizes a run", () => {
  const [row] = createCatalog({ "a.jsonl": makeFinishedRun("a") }).catalog.list().rows;
  expect(row).toMatchObject({ id: "a", steps: 3, refused: 1, cost: 0.03, added: 1, removed: 1 });
});

it("detects created, appended and deleted runs", () => {
  const { root, write, getColumn } = createCatalog({ "a.jsonl": "" });
  expect(getColumn("steps")).toEqual({});
  write("a.jsonl", [makeStartEvent("a")]);
  expect(getColumn("steps")).toEqual({ "a.jsonl": 0 });
  appendFileSync(join(root, "a.jsonl"), toJsonl(makeStepEvents("ls")));
  expect(getColumn("steps")).toEqual({ "a.jsonl": 1 });
  rmSync(join(root, "a.jsonl"));
  expect(getColumn("steps")).toEqual({});
});

it("reads one file per call when budgetMs is 0", () => {
  const { catalog } = createCatalog({ "a.jsonl": makeFinishedRun("a"), "b.jsonl": makeFinishedRun("b") });
  expect([catalog.list(0), catalog.list(0)].map(({ rows, unread }) => [rows.length, unread])).toEqual([
    [1, 1],
    [2, 0],
  ]);
});

it("does not follow symlinks out of the directory", () => {
  const outside = createCatalog({ "a.jsonl": makeFinishedRun("a") });
  const { root, getColumn } = createCatalog({});
  symlinkSync(outside.root, join(root, "directory"));
  symlinkSync(join(outside.root, "a.jsonl"), join(root, "a.jsonl"));
  expect(getColumn("id")).toEqual({});
});

describe("verdicts", () => {
  it("come from summaries and from each instance's report, with its failed tests", () => {
    const { catalog, getColumn } = createCatalog({
      ...Object.fromEntries([..."abcde"].map((id) => [`${id}/${id}.jsonl`, makeFinishedRun(id)])),
      "c/c.jsonl": makeFinishedRun("c", { patch: "" }),
      "logs/run_evaluation/r/m/b/report.json": makeReport("b", false, ["test_half"]),
      "m.r.json": { resolved_ids: ["a"], unresolved_ids: ["b"], empty_patch_ids: ["c"], error_ids: ["d"] },
      "other.settings.json": "[1]",
    });
    expect(Object.values(getColumn("verdict"))).toEqual([
      "resolved",
      "unresolved",
      "empty patch",
      "grading error",
      undefined,
    ]);
    expect(catalog.open("b/b.jsonl").grade.failedTests).toEqual(["test_half"]);
  });

  it("apply only to the report's batch", () => {
    const { getColumn } = createCatalog({
      "inside/a/a.jsonl": makeFinishedRun("a"),
      "inside/logs/a/report.json": makeReport("a", true),
      "named/a/a.jsonl": makeFinishedRun("a"),
      "logs/run_evaluation/r/named/a/report.json": makeReport("a", false),
      "ungraded/a/a.jsonl": makeFinishedRun("a"),
      "ambiguous.r.json": { resolved_ids: ["a"] },
    });
    expect(getColumn("verdict")).toEqual({ "inside/a/a.jsonl": "resolved", "named/a/a.jsonl": "unresolved" });
  });

  it("come from the latest report", () => {
    const { root, getColumn } = createCatalog({
      "a.jsonl": makeFinishedRun("a"),
      "first/report.json": makeReport("a", true),
      "second/report.json": makeReport("a", false),
    });
    utimesSync(join(root, "second/report.json"), new Date("2030"), new Date("2030"));
    expect(getColumn("verdict")).toEqual({ "a.jsonl": "unresolved" });
    utimesSync(join(root, "first/report.json"), new Date("2031"), new Date("2031"));
    expect(getColumn("verdict")).toEqual({ "a.jsonl": "resolved" });
  });

  it("are not inherited by a rerun", () => {
    const { write, getColumn } = createCatalog({
      "a/a.jsonl": makeFinishedRun("a"),
      "logs/a/report.json": makeReport("a", true),
      "logs/a/patch.diff": makeEndEvent().patch,
      "m.r.json": { resolved_ids: ["a"] },
    });
    expect(getColumn("verdict")).toEqual({ "a/a.jsonl": "resolved" });
    write("a/a.jsonl", [makeStartEvent("a")]);
    expect(getColumn("verdict")).toEqual({ "a/a.jsonl": undefined });
    write("a/a.jsonl", makeFinishedRun("a", { patch: "+another" }));
    expect(getColumn("verdict")).toEqual({ "a/a.jsonl": undefined });
  });
});
