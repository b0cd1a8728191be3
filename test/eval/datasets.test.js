import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { stringify } from "yaml";
import { loadDataset } from "../../src/eval/datasets/load.ts";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const PARQUET = readFileSync(new URL("two-rows.parquet", import.meta.url));
const ROWS = [
  { instance_id: "one", problem_statement: "Fix it.", image_name: "a" },
  { instance_id: "two", problem_statement: "Fix this.", image_name: "b", base_commit: "abc" },
];

const toJsonLines = (rows) => rows.map((row) => JSON.stringify(row)).join("\n");
const loadFile = (name, content, otherFiles) =>
  loadDataset(join(writeFiles(createTemporaryDirectory(), { [name]: content, ...otherFiles }), name));

describe("files", () => {
  test.each([
    ["rows.parquet", PARQUET],
    ["rows.json", JSON.stringify(ROWS)],
    ["rows.yaml", stringify(ROWS)],
    ["rows.jsonl", toJsonLines(ROWS)],
    ["lines.json", toJsonLines(ROWS)],
    ["list.jsonl", JSON.stringify(ROWS, null, 2)],
    ["carriage-returns.jsonl", toJsonLines(ROWS).replace("\n", "\r")],
    ["mes données.JSONL", `\uFEFF${toJsonLines(ROWS).replace("\n", "\r\n\r\n")}\r\n`],
  ])("reads %s", async (name, content) => {
    const { instances, badRows } = await loadFile(name, content);
    expect(badRows).toEqual([]);
    expect(instances).toMatchObject([
      { id: "one", problem: "Fix it.", code: { kind: "image", image: "a", root: "/testbed", baseCommit: undefined } },
      { id: "two", problem: "Fix this.", code: { image: "b", baseCommit: "abc" } },
    ]);
  });

  test("an invalid row is reported with its line number, and the other rows load", async () => {
    const invalidRows = [
      { instance_id: "x", image_name: "a" },
      { ...ROWS[0], instance_id: "../up" },
      ROWS[0],
      { instance_id: "y", problem_statement: "?" },
      { instance_id: "z", problem_statement: "?", repo_path: "nowhere" },
      { ...ROWS[0], instance_id: "w", FAIL_TO_PASS: "[oops" },
      { problem_statement: "?", image_name: "a" },
      7,
    ];
    const { instances, badRows } = await loadFile(
      "rows.jsonl",
      [toJsonLines([ROWS[0]]), "", "{cut", toJsonLines([...invalidRows, ROWS[1]])].join("\n"),
    );
    expect(instances.map(({ id }) => id)).toEqual(["one", "two"]);
    expect(badRows).toEqual(
      [
        /row 3: .*JSON/,
        /row 4: problem_statement: must be a string/,
        /row 5: instance_id: must be usable as a file name/,
        /row 6: duplicate instance id one/,
        /row 7: image_name or repo_path is required/,
        /row 8: repo_path: .*nowhere is not a directory/,
        /row 9: FAIL_TO_PASS: /,
        /row 10: instance_id: is missing/,
        /row 11: the row is not an object/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test.each([
    ["rows.jsonl", toJsonLines],
    ["rows.json", JSON.stringify],
    ["rows.yaml", (rows) => `# Flow style\n${JSON.stringify(rows)}`],
  ])("a row of %s whose issue is over 1 MB is skipped", async (name, serialize) => {
    const rows = [{ ...ROWS[0], problem_statement: "é".repeat(2 ** 19 + 1) }, ROWS[1]];
    const { instances, badRows } = await loadFile(name, serialize(rows));
    expect(instances.map(({ id }) => id)).toEqual(["two"]);
    expect(badRows).toEqual([expect.stringContaining("row 1: The issue is over the limit of 1 MB")]);
  });

  test.each([
    ["rows.jsonl", "1\n".repeat(1_000_001)],
    ["rows.json", `[${"1,".repeat(1_000_000)}1]`],
  ])("rejects %s with over a million rows", async (name, content) => {
    await expect(loadFile(name, content)).rejects.toThrow("over the limit of 1,000,000 rows");
  });

  test("repo_path is relative to the file, and `id` is an alias of `instance_id`", async () => {
    const { instances } = await loadFile("rows.yaml", "- {id: 7, problem_statement: Fix it., repo_path: code}", {
      "code/a": "",
    });
    expect(instances[0]).toMatchObject({ id: "7", code: { path: expect.stringMatching(/^\/.*\/code$/) } });
  });

  test("classic columns imply the image, the parser and the script", async () => {
    const row = {
      instance_id: "Django__django-1",
      repo: "django/django",
      version: "4.2",
      base_commit: "abc",
      problem_statement: "Fix it.",
      test_patch: "diff --git a/tests/shop/tests.py b/tests/shop/tests.py\ndiff --git a/tests/a.json b/tests/a.json\n",
      FAIL_TO_PASS: '["test_new"]',
      PASS_TO_PASS: "[]",
    };
    const [{ code, testSpec }] = (await loadFile("rows.json", JSON.stringify([row]))).instances;
    expect(code.image).toBe("swebench/sweb.eval.x86_64.django_1776_django-1:latest");
    expect(testSpec).toMatchObject({ parser: "django", failToPass: ["test_new"] });
    expect(testSpec.script).toContain("--parallel 1 shop.tests\n");
  });

  test.each([
    ["rows.json", "[]", "contains no valid instance"],
    ["rows.json", "{cut", "is not valid JSON"],
    ["rows.yaml", "words", "must contain a list of records"],
    ["rows.parquet", "words", "Cannot read the instances file"],
    ["rows.csv", "a,b", "must end in .parquet"],
  ])("rejects %s containing %s", async (name, content, message) => {
    await expect(loadFile(name, content)).rejects.toThrow(message);
  });
});

describe("names", () => {
  /** Serves `files` behind a redirect, as the Hugging Face Hub does. */
  async function serveHub(files) {
    const requests = [];
    const server = createServer(({ url }, response) => {
      if (url.startsWith("/storage/")) return response.end(files[url.slice("/storage".length)]);
      requests.push(url);
      response.writeHead(files[url] ? 302 : 404, { location: `/storage${url}` }).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${server.address().port}/`);
    vi.stubEnv("XDG_CACHE_HOME", createTemporaryDirectory());
    onTestFinished(() => {
      vi.unstubAllEnvs();
      server.close().closeAllConnections();
    });
    return requests;
  }

  const LITE_PATH = "/datasets/SWE-bench/SWE-bench_Lite/resolve/main/data/test-00000-of-00001.parquet";

  test("a dataset is downloaded once for all spellings of its name", async () => {
    const requests = await serveHub({ [LITE_PATH]: PARQUET });
    for (const name of ["lite", "swe-bench-lite", "SWE-bench_Lite", "SWE-bench/SWE-bench_Lite"]) {
      expect((await loadDataset(name)).instances).toHaveLength(2);
    }
    expect(requests).toEqual([LITE_PATH]);
  });

  test.each([
    ["swe-bench", "dev", "SWE-bench/SWE-bench/resolve/main/data/dev"],
    ["verified", "test", "SWE-bench/SWE-bench_Verified/resolve/main/data/test"],
    ["multilingual", "test", "SWE-bench/SWE-bench_Multilingual/resolve/main/data/test"],
    ["humanevalfix-javascript", "test", "bigcode/humanevalpack/resolve/main/js/test"],
  ])("finds %s", async (name, split, address) => {
    await serveHub({ [`/datasets/${address}-00000-of-00001.parquet`]: PARQUET });
    expect((await loadDataset(name, split)).instances).toHaveLength(2);
  });

  test("any other repository is searched for the split's files", async () => {
    const siblings = ["README.md", "data/dev-0.parquet", "data/test-0.parquet"].map((rfilename) => ({ rfilename }));
    await serveHub({
      "/api/datasets/us/ours": JSON.stringify({ siblings }),
      "/datasets/us/ours/resolve/main/data/test-0.parquet": PARQUET,
    });
    expect((await loadDataset("us/ours")).instances).toHaveLength(2);
    await expect(loadDataset("us/ours", "train")).rejects.toThrow("has no data/train-*.parquet");
  });

  test("a failed download reports the cause and is not cached", async () => {
    const files = {};
    await serveHub(files);
    await expect(loadDataset("lite")).rejects.toThrow("HTTP 404");
    files[LITE_PATH] = "<html>Sign in</html>";
    await expect(loadDataset("lite")).rejects.toThrow("not a parquet file");
    files[LITE_PATH] = PARQUET;
    expect((await loadDataset("lite")).instances).toHaveLength(2);
  });

  test.each([
    ["truncated", (path) => writeFileSync(path, PARQUET.subarray(0, 100))],
    ["overwritten in the middle", (path) => writeFileSync(path, Buffer.from(PARQUET).fill(0x41, 20, 60))],
    ["replaced by a directory", (path) => rmSync(path) ?? mkdirSync(path)],
  ])("a cache entry that was %s is downloaded again, once", async (_, corruptEntry) => {
    const requests = await serveHub({ [LITE_PATH]: PARQUET });
    const expected = await loadDataset("lite");
    const cacheHome = process.env.XDG_CACHE_HOME;
    const entry = readdirSync(cacheHome, { recursive: true }).find((name) => name.endsWith(".parquet"));
    corruptEntry(join(cacheHome, entry));
    expect([await loadDataset("lite"), await loadDataset("lite")]).toEqual([expected, expected]);
    expect(requests).toEqual([LITE_PATH, LITE_PATH]);
  });

  test("a dataset loads when the cache is not writable", async () => {
    await serveHub({ [LITE_PATH]: PARQUET });
    vi.stubEnv("XDG_CACHE_HOME", "/dev/null");
    expect((await loadDataset("lite")).instances).toHaveLength(2);
  });

  test("the error for a misspelt name suggests the closest one", async () => {
    await expect(loadDataset("verifed")).rejects.toThrow("Did you mean verified?");
  });
});
