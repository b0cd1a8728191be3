import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { readRecords } from "../../src/eval/records.ts";
import { readLog } from "../../src/index.ts";
import { callBash, runCli, SUBMIT, serveScript, startCli } from "../support/cli.js";
import { startDocker } from "../support/engines.js";
import { getDataPath } from "./data.js";
import { buildImages, installOfficialHarness, RELEASES, runProgram } from "./swe-bench-images.js";

const IDS = Object.keys(RELEASES);
const INSPECT_COMMAND = "git log --all --format=%s; git tag; command -v python; ls /sys/class/net";

/** Uses the official package to load Tsugi's predictions, grade each log and summarize the reports. */
const OFFICIAL_GRADING_SCRIPT = `
import json, sys, pathlib
from swebench.harness.grading import get_eval_report
from swebench.harness.reporting import make_run_report
from swebench.harness.utils import get_predictions_from_file, make_test_spec
rows = json.load(open(sys.argv[1]))
predictions = {entry["instance_id"]: entry for entry in get_predictions_from_file("preds.json", sys.argv[1], "test")}
reports = {}
for row in rows:
    id = row["instance_id"]
    log = pathlib.Path("logs/run_evaluation/tsugi", sys.argv[2], id, "test_output.txt")
    reports.update(get_eval_report(make_test_spec(row), predictions[id], log, True))
summary = json.load(open(make_run_report(predictions, rows, "tsugi", report_dir="official")))
print(json.dumps({"reports": reports, "summary": summary}))
`;

let docker, env, root, rows, instances;

beforeAll(async () => {
  docker = await startDocker();
  env = { ...process.env, ...docker.env };
  const records = await Promise.all(
    ["test", "dev"].map((split) => readRecords(getDataPath("swe-bench", `lite-${split}.parquet`), "dataset")),
  );
  const selectedRows = records
    .flatMap((splitRecords) => splitRecords.map(({ read }) => read()))
    .filter((row) => IDS.includes(row.instance_id));
  rows = await buildImages(selectedRows, env);
  root = mkdtempSync(join(tmpdir(), "test-"));
  instances = join(root, "instances.json");
  writeFileSync(instances, JSON.stringify(rows));
}, 1_800_000);

afterAll(async () => {
  await docker?.stop();
  if (root) rmSync(root, { recursive: true });
});

const buildFlags = (name) => ["--instances", instances, "--output-dir", join(root, name), "--workers", "3", "--json"];
const listContainers = () => runProgram("docker", ["ps", "-aq", "--filter", "label=tsugi.sandbox"], { env });
const getStepIndex = (body) => body.messages.filter(({ role }) => role === "assistant").length;

/** A scripted model that applies each reference patch, to test the rest of the pipeline. */
function getReferenceReply(body) {
  const { patch } = rows.find((row) => body.messages[1].content.includes(row.problem_statement.slice(0, 40)));
  return [callBash(INSPECT_COMMAND), callBash(`git apply <<'END'\n${patch}END`)][getStepIndex(body)] ?? SUBMIT;
}

async function expectOfficialAgreement(model) {
  const cwd = join(root, "batch");
  const output = await runProgram(await installOfficialHarness(), ["-c", OFFICIAL_GRADING_SCRIPT, instances, model], {
    cwd,
  });
  const official = JSON.parse(output.split("\n").at(-1));
  for (const id of IDS) {
    const report = JSON.parse(readFileSync(join(cwd, "logs/run_evaluation/tsugi", model, id, "report.json"), "utf8"));
    expect(report[id]).toEqual(official.reports[id]);
  }
  return official;
}

test("the reference patches resolve through run-batch --grade, and the official package agrees", async () => {
  const model = await serveScript(getReferenceReply);
  const { stdout, stderr } = await runCli(["run-batch", ...buildFlags("batch"), ...model.flags, "--grade"], { env });
  const result = JSON.parse(stdout);
  expect(result.resolved_ids, stderr).toEqual(IDS);
  expect(result).toMatchObject((await expectOfficialAgreement("batch")).summary);

  const { images } = JSON.parse(readFileSync(join(root, "batch", "run_batch.provenance.json"), "utf8"));
  for (const id of IDS) {
    const { output } = readLog(join(root, "batch", id, `${id}.jsonl`)).find(({ type }) => type === "observation");
    // No later commit or tag, the image's own environment, and no network device but loopback.
    expect(output).toMatch(/^SWE-bench\nbase\n\/opt\/miniconda3\/envs\/testbed\/bin\/python\nlo$/);
    expect(images[id]).toMatch(/^sha256:/);
  }
  expect(await listContainers()).toBe("");
});

test("the unpatched code fails only FAIL_TO_PASS, and the official package agrees", async () => {
  const { stdout } = await runCli(["grade", ...buildFlags("batch"), "--predictions", "none"], { env });
  expect(JSON.parse(stdout).unresolved_ids).toEqual(IDS);
  for (const { tests_status } of Object.values((await expectOfficialAgreement("none")).reports)) {
    expect(tests_status).toMatchObject({ FAIL_TO_PASS: { success: [] }, PASS_TO_PASS: { failure: [] } });
  }
});

test("rows with only the classic columns grade the same", async () => {
  const classic = join(root, "classic.json");
  writeFileSync(classic, JSON.stringify(rows.map(({ image, eval_script, log_parser, eval_type, ...row }) => row)));
  const { stdout } = await runCli(
    ["grade", ...buildFlags("classic"), "--instances", classic, "--predictions", "gold"],
    {
      env,
    },
  );
  expect(JSON.parse(stdout).resolved_ids).toEqual(IDS);
});

test("SIGKILL leaves no container, and the same command then finishes", async () => {
  let shouldHang = true;
  const model = await serveScript((body) => (shouldHang ? callBash("sleep 999") : getReferenceReply(body)));
  const command = ["run-batch", ...buildFlags("killed"), ...model.flags];
  const { child } = startCli(command, { env });
  await vi.waitUntil(() => model.requests.length === IDS.length, { timeout: 300_000 });
  expect((await listContainers()).split("\n")).toHaveLength(IDS.length);
  child.kill("SIGKILL");
  await vi.waitUntil(async () => (await listContainers()) === "", { timeout: 60_000, interval: 500 });

  shouldHang = false;
  expect(JSON.parse((await runCli(command, { env })).stdout).finished).toBe(IDS.length);
});
