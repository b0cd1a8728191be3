import { chmodSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { findProgram } from "../../src/sandbox/process.ts";
import { getPackagePath } from "../../src/util/package.ts";
import { runCli, serveScript } from "../support/cli.js";
import { createRepository, createTemporaryDirectory, writeFiles } from "../support/repositories.js";
import { createBatchScript, STALLED_ID } from "./batch-model.js";
import { POLL_OPTIONS, readEvents, readSandboxFacts, runProgram } from "./helpers.js";

const IDS = Array.from({ length: 20 }, (_, index) => `task-${index}`);
const BATCH_POLL_OPTIONS = { timeout: 600_000, interval: 1000 };
const runKubectl = (...args) => runProgram("kubectl", ...args);

function writeInstances() {
  const directory = createTemporaryDirectory();
  createRepository({ "a.txt": "one\n" }, join(directory, "repo"));
  const rows = IDS.map((id) => ({ instance_id: id, problem_statement: `Solve ${id}.`, repo_path: "repo" }));
  return writeFiles(directory, { "instances.json": JSON.stringify(rows) });
}

async function deleteStalledPod(outputDirectory, namespace) {
  const log = join(outputDirectory, STALLED_ID, `${STALLED_ID}.jsonl`);
  await expect.poll(() => JSON.stringify(readEvents(log)), BATCH_POLL_OPTIONS).toContain("sleep 999");
  await runKubectl("delete", "pod", readSandboxFacts(log).pod, "--namespace", namespace);
}

/** Asserts that every instance has its patch, the stalled one from a second attempt, and that no Pod remains. */
async function expectComplete(predictionsFile, stalledDirectory, namespace) {
  const predictions = JSON.parse(readFileSync(predictionsFile, "utf8"));
  expect(Object.keys(predictions).sort()).toEqual(IDS.toSorted());
  for (const id of IDS) expect(predictions[id].model_patch).toContain(`-one\n+${id}\n`);

  const readStatus = (...path) =>
    readEvents(join(stalledDirectory, STALLED_ID, ...path, `${STALLED_ID}.jsonl`)).at(-1).status;
  expect([readStatus(".earlier/1"), readStatus()]).toEqual([
    expect.stringContaining("exit_environment_error"),
    "submitted",
  ]);
  await expect.poll(() => runKubectl("get", "pods", "--output=name", "--namespace", namespace), POLL_OPTIONS).toBe("");
}

/** Fills in the example manifest. This checkout, mounted over a bare image, replaces the coordinator's image. */
function buildManifest(directory, settings) {
  const example = readFileSync(getPackagePath("examples/kubernetes/batch.yaml"), "utf8");
  const items = parseAllDocuments(example).map((document) => document.toJS());
  const findByKind = (kind) => items.find((item) => item.kind === kind);

  const config = parseAllDocuments(findByKind("ConfigMap").data["batch.yaml"])[0].toJS();
  Object.assign(config, { instances: { source: `${directory}/instances.json` }, num_workers: 2 });
  Object.assign(config.env.deployment, settings);
  findByKind("ConfigMap").data["batch.yaml"] = JSON.stringify(config);

  const root = getPackagePath();
  const launcher = `#!/bin/bash
    [[ $1 == run-batch ]] || exec node ${root}/dist/cli.js "$@"
    read -r url < <(node ${root}/test/engines/batch-model.js)
    exec node ${root}/dist/cli.js "$@" --model openai/scripted --api-base "$url"`;
  chmodSync(join(writeFiles(directory, { tsugi: launcher }), "tsugi"), 0o755);
  const programs = { node: process.execPath, kubectl: findProgram("kubectl"), tsugi: join(directory, "tsugi") };
  const mounts = [
    ...[root, realpathSync(getPackagePath("node_modules")), directory].map((path) => [path, path]),
    ...Object.entries(programs).map(([name, path]) => [path, `/usr/local/bin/${name}`]),
  ];
  const pod = findByKind("Job").spec.template.spec;
  Object.assign(pod.containers[0], { image: settings.image, imagePullPolicy: "Never", resources: {} });
  for (const [index, [path, mountPath]] of mounts.entries()) {
    pod.volumes.push({ name: `host-${index}`, hostPath: { path } });
    pod.containers[0].volumeMounts.push({ name: `host-${index}`, mountPath, readOnly: true });
  }

  const hostPath = { path: join(directory, "results"), type: "DirectoryOrCreate" };
  const spec = { capacity: { storage: "20Gi" }, accessModes: ["ReadWriteMany"], hostPath };
  const volume = { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "results" }, spec };
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "model-keys", namespace: "tsugi" } };
  return JSON.stringify({ apiVersion: "v1", kind: "List", items: [volume, ...items, secret] });
}

export function defineBatchTests(settings) {
  test("one coordinator finishes 20 instances, although a Pod is deleted halfway", async () => {
    const directory = writeFiles(writeInstances(), {
      "config.yaml": JSON.stringify({ env: { deployment: settings } }),
    });
    const outputDirectory = join(directory, "results");
    const model = await serveScript(createBatchScript());
    const flags = [
      "--instances",
      "instances.json",
      "--config",
      "config.yaml",
      "--workers",
      "8",
      "--output-dir",
      outputDirectory,
    ];
    const batch = runCli(["run-batch", ...flags, ...model.flags], { cwd: directory });
    await deleteStalledPod(outputDirectory, "default");
    expect(await batch).toMatchObject({ code: 0, stdout: expect.stringContaining("Finished: 20 of 20") });
    await expectComplete(join(outputDirectory, "preds.json"), outputDirectory, "default");
  });

  test("the example Indexed Job finishes 20 instances in four shards, although a Pod is deleted halfway", async () => {
    const directory = writeInstances();
    writeFiles(directory, { "manifest.json": buildManifest(directory, settings) });
    await runKubectl("apply", "--filename", join(directory, "manifest.json"));
    const outputDirectory = join(directory, "results");
    await deleteStalledPod(join(outputDirectory, "shard-2"), "tsugi-sandboxes");
    await runKubectl("wait", "job/batch", "--namespace=tsugi", "--for=condition=Complete", "--timeout=600s");
    expect((await runCli(["merge-preds", outputDirectory])).stdout).toContain("20 predictions");
    await expectComplete(join(outputDirectory, "preds.json"), join(outputDirectory, "shard-2"), "tsugi-sandboxes");
  });
}
