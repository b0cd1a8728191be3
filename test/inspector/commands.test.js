import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { createInstanceScript, makeDataset, SOLVE_CALL } from "../eval/helpers.js";
import { callBash, callTool, runCli, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { startInspector } from "./command.js";
import {
  createRunDirectory,
  makeEndEvent,
  makeFinishedRun,
  makeReport,
  makeStartEvent,
  makeStepEvents,
  makeTwoAttemptRun,
} from "./samples.js";

function createRoot(files) {
  const { root, remove } = createRunDirectory(files);
  onTestFinished(remove);
  return root;
}

describe("tsugi inspect", () => {
  it("prints the same steps from a run's log and from its .traj", async () => {
    const edit = (replacement_text) => callTool("edit", { start_line: 1, end_line: 1, replacement_text });
    const script = [callTool("open", { path: "a.py" }), edit("x = ("), edit("x = 2"), callBash("false"), SUBMIT];
    const { files } = await runScript({ "a.py": "x = 1\n" }, script);
    for (const path of [dirname(files.directory), files.trajectory]) {
      const { code, stdout } = await runCli(["inspect", path]);
      expect(code).toBe(0);
      expect(stdout).toMatch(/Step 2.*x = \(.*✕ refused.*Step 4.*\$ false\n +✕ failed.*Final diff.*-x = 1\n +\+x = 2/s);
      expect(stdout).toContain("submitted · 5 steps");
    }
  });

  it.each([1, 2])("prints the verdicts of a graded batch with %i attempts each", async (attempts) => {
    const dataset = makeDataset({ idle: {}, right: {}, wrong: {} });
    const steps = { idle: [], right: [SOLVE_CALL], wrong: [callBash("echo worse >answer.txt")] };
    const model = await serveScript(createInstanceScript((id) => steps[id]));
    await runCli(["run-batch", ...dataset.flags, ...model.flags, "--grade", "--attempts", String(attempts)]);
    const { stdout } = await runCli(["inspect", dataset.out]);
    expect(stdout).toMatch(
      /^Status.*\n.* empty patch .*idle.jsonl\n.* resolved .*right.jsonl\n.* unresolved .*wrong.jsonl\n$/,
    );
  });

  it("truncates long output unless --full is passed", async () => {
    const root = createRoot({ "a.jsonl": makeFinishedRun("a") });
    expect((await runCli(["inspect", root])).stdout).toMatch(/line 20\n.*20 more lines/);
    expect((await runCli(["inspect", root, "--full"])).stdout).toContain("line 40");
  });

  it("prints attempts sequentially, then the selection reason", async () => {
    const { stdout } = await runCli(["inspect", createRoot({ "a.jsonl": makeTwoAttemptRun("a") })]);
    expect(stdout).toMatch(
      /from the first.*from the second.*7 passed.*2 was chosen\n +Only its patch.*- fails pytest/s,
    );
  });

  it("prints a table of the default directory's runs", async () => {
    const XDG_STATE_HOME = createRoot({
      "tsugi/runs/a.jsonl": makeFinishedRun("a"),
      "tsugi/runs/b.jsonl": [makeStartEvent("b")],
      "tsugi/runs/report.json": makeReport("a", true),
    });
    expect((await runCli(["inspect"], { env: { XDG_STATE_HOME } })).stdout.split("\n")).toEqual([
      "Status      Verdict   Steps  Cost    File",
      "submitted   resolved  3      $0.030  a.jsonl",
      "unfinished            0      $0.00   b.jsonl",
      "",
    ]);
  });

  it("strips control sequences from run content and file names", async () => {
    const controlText = "kept\x1b[2J\x1b]0;title\x07\r\b\x9b1m\u202e";
    const events = [
      { ...makeStartEvent(controlText), problem: controlText, model: controlText },
      ...makeStepEvents(controlText, { thought: controlText, output: controlText }),
      {
        type: "selection",
        winner: controlText,
        reason: controlText,
        candidates: [{ attempt: 1, status: controlText, evidence: [controlText] }],
      },
      { ...makeEndEvent({ status: controlText, patch: controlText }), reason: controlText },
    ];
    const root = createRoot({ [`${controlText}.jsonl`]: events, "b.jsonl": events });
    for (const path of [root, join(root, "b.jsonl")]) {
      const { stdout } = await runCli(["inspect", path, "--full"]);
      expect(stdout).toContain("kept");
      expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
  });
});

describe("tsugi inspector", () => {
  async function startServer(root) {
    const server = await startInspector(root);
    onTestFinished(server.stop);
    async function sendRequest(path, options) {
      const [response] = await once(request(server.url + path.slice(1), options).end(), "response");
      return { status: response.statusCode, headers: response.headers, body: await text(response) };
    }
    return { ...server, sendRequest };
  }

  it("serves on loopback under a strict CSP, until Ctrl-C", async () => {
    const { url, sendRequest, stop } = await startServer(createRoot({}));
    expect(new URL(url).hostname).toBe("127.0.0.1");
    const policy = (await sendRequest("/")).headers["content-security-policy"];
    expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+';.*frame-ancestors 'none'/);
    expect(policy).not.toContain("unsafe");
    expect(await stop()).toBe(0);
  });

  it("refuses every request without its token", async () => {
    const root = createRoot({ "a.jsonl": makeFinishedRun("a") });
    const [{ url, sendRequest }, other] = await Promise.all([startServer(root), startServer(root)]);
    await sendRequest("/batch");
    for (const path of ["/", "/batch", "/run/a.jsonl", `${new URL(other.url).pathname}batch`]) {
      const response = await fetch(new URL(path, url));
      expect([response.status, await response.text()]).toEqual([403, expect.stringContaining("no valid token")]);
    }
  });

  it("accepts only read requests with a loopback Host header", async () => {
    const { sendRequest } = await startServer(createRoot({ "a.jsonl": makeFinishedRun("a") }));
    const getStatus = async (host) => (await sendRequest("/batch", { headers: { host } })).status;
    expect(await Promise.all(["localhost:9000", "[::1]"].map(getStatus))).toEqual([200, 200]);
    expect(await Promise.all(["site.example", "localhost.example"].map(getStatus))).toEqual([403, 403]);
    expect((await sendRequest("/batch", { method: "POST" })).status).toBe(405);
  });

  it("serves only listed runs, and returns 304 for an unchanged run", async () => {
    const root = createRoot({
      "runs/a.jsonl": makeFinishedRun("a"),
      "runs/notes.txt": "x",
      "outside.jsonl": makeFinishedRun("b"),
    });
    const { sendRequest } = await startServer(join(root, "runs"));
    await sendRequest("/batch");
    const { headers, body } = await sendRequest("/run/a.jsonl");
    expect(JSON.parse(body).id).toBe("a");
    expect((await sendRequest("/run/a.jsonl", { headers: { "if-none-match": headers.etag } })).status).toBe(304);
    const others = await Promise.all(
      ["notes.txt", "..%2Foutside.jsonl", "%"].map((name) => sendRequest(`/run/${name}`)),
    );
    expect(others.map(({ status }) => status)).toEqual([404, 404, 422]);
  });

  it("reports a port that is in use", async () => {
    const root = createRoot({});
    const { port } = new URL((await startServer(root)).url);
    const { code, stderr } = await runCli(["inspector", root, "--port", port]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`Cannot serve on port ${port}`)]);
  });

  it("does not overwrite a run file with --export", async () => {
    const log = join(createRoot({ "a.jsonl": makeFinishedRun("a") }), "a.jsonl");
    const before = readFileSync(log, "utf8");
    expect((await runCli(["inspector", dirname(log), "--export", log])).code).toBe(2);
    expect(readFileSync(log, "utf8")).toBe(before);
  });
});

it.each([
  [["inspect", "missing"], /Cannot open missing/],
  [["inspect", "empty"], /no run .* in empty/],
  [["inspect", "empty/notes.txt"], /Cannot read the run .*notes\.txt/],
  [["inspector", "missing"], /Cannot open missing/],
  [["inspector", ".", "--port", "70000"], /Cannot serve on port 70000/],
  [["inspector", "empty", "--export", "a.html"], /no run/],
  [["inspector", ".", "--export", "missing/a.html"], /Cannot write missing\/a\.html/],
])("refuses %j with the reason", async (args, reason) => {
  const cwd = createRoot({ "a.jsonl": makeFinishedRun("a"), "empty/notes.txt": "x" });
  expect(await runCli(args, { cwd })).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(reason) });
});
