// Tries each Python edit of the recorded GPT-4 runs against the file as the model saw it, and compares the guard's
// verdict with SWE-agent's. CLONES holds git clones named flask, pytest, requests and sympy.
//   node bench/recorded-edits.js DATA CLONES [--verbose]
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import "./load-source.js";
import { loadRecordedRuns } from "./recorded-runs.js";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { verbose: { type: "boolean" } } });
const [dataDirectory, clones] = positionals;
if (!clones) {
  console.error("Usage: node bench/recorded-edits.js DATA CLONES [--verbose]");
  process.exit(2);
}
const { createLinter, repairIndentation } = await import("../src/syntax/index.ts");
const linter = createLinter();

const baseCommits = JSON.parse(readFileSync(join(dataDirectory, "swe-bench/base-commits.json"), "utf8"));

function readAtBaseCommit(id, path) {
  const clone = join(clones, /__(.+)-\d+$/.exec(id)[1]);
  const relativePath = path.split("/").slice(2).join("/");
  return execFileSync("git", ["-C", clone, "show", `${baseCommits[id]}:${relativePath}`], { encoding: "utf8" });
}

/** Yields each edit of a run, tracking file contents by applying the edits that SWE-agent accepted. */
function* extractEdits(id, steps) {
  const files = new Map();
  for (const { action, observation } of steps) {
    const path = /^\[File: (.+) \(\d+ lines total\)\]/m.exec(observation)?.[1];
    if (action.startsWith("create ") && path && !observation.includes("already exists")) files.set(path, "\n");
    const [, start, end, replacement] = /^edit (\d+):(\d+).*\n([\s\S]*?)end_of_edit/.exec(action) ?? [];
    if (!start || !path?.endsWith(".py")) continue;
    const before = files.get(path) ?? readAtBaseCommit(id, path);
    const lines = before.split(/(?<=\n)/);
    const build = (text) => [...lines.slice(0, start - 1), text, ...lines.slice(end)].join("");
    const accepted = !observation.startsWith("Your proposed edit has introduced");
    assertMatchesWindow(id, build(replacement), observation.split("This is the original code")[0]);
    yield { path, before, build, replacement, accepted };
    if (accepted) files.set(path, build(replacement));
  }
}

/** Checks the reconstructed `text` against the file window in the recorded observation. */
function assertMatchesWindow(id, text, window) {
  const lines = text.split("\n");
  const rows = [...window.matchAll(/^(\d+):(.*)/gm)];
  const mismatch = rows.find(([, number, shown]) => lines[number - 1]?.trimEnd() !== shown.trimEnd());
  if (mismatch || rows.length === 0)
    throw new Error(`${id}: the rebuilt file differs from the recording: ${mismatch?.[0]}`);
}

async function reviewEdit({ path, before, build, replacement }) {
  const { errors, warnings } = await linter.review(path, before, build(replacement));
  if (warnings.some(({ code }) => code === "unchecked")) throw new Error(`${path} could not be checked`);
  if (errors.length === 0) return ["applied", ""];
  const repair = await repairIndentation(linter, path, before, build, replacement);
  return repair ? ["applied reindented", repair.shift] : ["refused", `${errors[0].code} ${errors[0].message}`];
}

const createCounts = () => ({ edits: 0, applied: 0, "applied reindented": 0, refused: 0 });
const [accepted, refused] = [createCounts(), createCounts()];
for (const [id, { trajectory: steps }] of loadRecordedRuns(dataDirectory, "gpt4-paper-commands")) {
  for (const edit of extractEdits(id, steps)) {
    const [verdict, detail] = await reviewEdit(edit);
    const counts = edit.accepted ? accepted : refused;
    counts.edits++;
    counts[verdict]++;
    const differs = !edit.accepted || verdict !== "applied";
    if (values.verbose && differs) console.log(id, edit.accepted ? "accepted" : "refused", "->", verdict, detail);
  }
}
console.table({ "SWE-agent accepted": accepted, "SWE-agent refused": refused });
const recoveredFraction = 1 - refused.refused / refused.edits;
console.log(`${(recoveredFraction * 100).toFixed(0)}% of the edits that SWE-agent refused are now applied.`);
process.exitCode = accepted.applied === accepted.edits && recoveredFraction >= 0.3 ? 0 : 1;
