// Runs the first HumanEvalFix tasks through the windowed preset, the paper preset and mini-swe-agent, with one model
// and the same limits, and grades all three. Needs a build, bubblewrap and a Python that has mini-swe-agent 2.
//   node bench/real-model.js --api-base http://127.0.0.1:8080/v1 --model NAME --output-dir OUT
// llama.cpp shows a model no tools unless its chat template does. chatml-tools.jinja is one for SmolLM2.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import "./load-source.js";

const SOLUTION = "solution.py";
/** A model on one core can take minutes to read a prompt. */
const TIMEOUT_SECONDS = 3600;
const toStringOption = (defaultValue) => ({ type: "string", default: defaultValue });
const { values: options } = parseArgs({
  options: {
    "api-base": toStringOption("http://127.0.0.1:8080/v1"),
    model: toStringOption("local"),
    instances: toStringOption("humanevalfix-python"),
    tasks: toStringOption("20"),
    "max-steps": toStringOption("20"),
    "max-tokens": toStringOption("1024"),
    temperature: toStringOption("0"),
    agents: toStringOption("windowed,paper,mini-swe-agent"),
    python: toStringOption("python3"),
    "output-dir": toStringOption("real-model"),
  },
});
const model = `openai/${options.model}`;
const sampling = { temperature: Number(options.temperature), max_tokens: Number(options["max-tokens"]) };
const selection = ["--instances", options.instances, "--slice", options.tasks];

const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));
const runTsugi = (...args) =>
  execFileSync(process.execPath, [resolvePath("../dist/cli.js"), ...args], { stdio: "inherit" });

function writeJson(path, value) {
  writeFileSync(path, JSON.stringify(value));
  return path;
}

function runPreset(preset, directory) {
  const settings = writeJson(`${directory}.json`, {
    agent: {
      model: {
        name: model,
        api_base: options["api-base"],
        completion_kwargs: sampling,
        idle_timeout: TIMEOUT_SECONDS,
      },
    },
  });
  const flags = ["--config", preset, "--config", settings, "--max-steps", options["max-steps"]];
  runTsugi("run-batch", ...selection, ...flags, "--grade", "--output-dir", directory);
}

async function runMini(directory) {
  const { loadDataset } = await import("../src/eval/datasets/load.ts");
  const { instances } = await loadDataset(options.instances);
  const tasks = instances.slice(0, Number(options.tasks)).map(({ id, problem, code: { files } }) => {
    const repository = join(directory, id, "repo");
    rmSync(repository, { recursive: true, force: true });
    mkdirSync(repository, { recursive: true });
    for (const [name, content] of Object.entries(files)) writeFileSync(join(repository, name), content);
    return { id, problem, repository, before: files[SOLUTION] };
  });
  const fields = { ...sampling, api_base: options["api-base"], api_key: "none", timeout: TIMEOUT_SECONDS };
  const job = { tasks, model, steps: Number(options["max-steps"]), fields };
  execFileSync(options.python, [resolvePath("mini-swe-agent.py"), writeJson(`${directory}.json`, job)], {
    env: { PATH: process.env.PATH, MSWEA_GLOBAL_CONFIG_DIR: directory },
    stdio: "inherit",
  });
  // As for Tsugi, whatever is on disk at the end counts, submitted or not.
  const predictions = tasks.map(({ id, repository, before }) => {
    const after = readFileSync(join(repository, SOLUTION), { encoding: "utf8", flag: "a+" });
    const patch = createTwoFilesPatch(`a/${SOLUTION}`, `b/${SOLUTION}`, before, after, undefined, undefined, {
      headerOptions: FILE_HEADERS_ONLY,
    });
    return { instance_id: id, model_name_or_path: "mini-swe-agent", model_patch: after === before ? "" : patch };
  });
  const file = writeJson(join(directory, "preds.json"), predictions);
  runTsugi("grade", ...selection, "--predictions", file, "--output-dir", directory);
}

const AGENTS = {
  default: (directory) => runPreset("default", directory),
  windowed: (directory) => runPreset("windowed", directory),
  paper: (directory) => runPreset("paper", directory),
  "mini-swe-agent": runMini,
};

mkdirSync(options["output-dir"], { recursive: true });
const getOutputDirectory = (agent) => resolve(options["output-dir"], agent);
const agents = options.agents.split(",");
for (const agent of agents) await AGENTS[agent](getOutputDirectory(agent));
if (agents.length > 1) runTsugi("compare-runs", ...agents.map(getOutputDirectory));
