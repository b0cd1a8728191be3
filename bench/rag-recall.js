// How often the files that `--config rag` would show include those that the reference patch changes. Each instance is
// checked out at its base commit, and read through a real sandbox. CLONES holds git clones named as the repositories
// are, such as sympy; instances of other repositories are skipped. No model is called.
//   node bench/rag-recall.js DATASET CLONES
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import "./load-source.js";

const TOKEN_BUDGETS = [13_000, 27_000, 50_000];
const TOP_COUNTS = [1, 3, 10];

const [dataset, clones] = process.argv.slice(2);
if (!clones) {
  console.error("Usage: node bench/rag-recall.js DATASET CLONES");
  process.exit(2);
}
const { loadDataset } = await import("../src/eval/datasets/load.ts");
const { deploymentSchema } = await import("../src/sandbox/deployment.ts");
const { openWorkspace } = await import("../src/workspace/workspace.ts");
const { readCorpus } = await import("../src/strategies/pipelines/corpus.ts");
const { selectWithinBudget, rankDocuments, formatDocument } = await import("../src/strategies/pipelines/retrieve.ts");

async function loadCorpus(hostPath) {
  const [deployment, { signal }] = [deploymentSchema.parse({}), new AbortController()];
  const { shell, root, sandbox, close } = await openWorkspace({ deployment, repository: { hostPath }, signal });
  return readCorpus({ shell, root, ripgrep: sandbox.ripgrep }).finally(close);
}

const tempDirectory = mkdtempSync(join(tmpdir(), "rag-recall-"));
process.once("exit", () => rmSync(tempDirectory, { recursive: true, force: true }));
const rows = [];
for (const { id, problem, code, reference } of (await loadDataset(dataset)).instances) {
  const [, name] = /__(.+)-\d+$/.exec(id);
  if (!existsSync(join(clones, name))) continue;
  const checkout = join(tempDirectory, name);
  if (!existsSync(checkout)) execFileSync("git", ["clone", "-q", "--shared", "-n", join(clones, name), checkout]);
  execFileSync("git", ["-C", checkout, "checkout", "-qf", code.baseCommit]);

  const ranked = rankDocuments(await loadCorpus(checkout), problem);
  const expectedPaths = Array.from(reference.matchAll(/^--- a\/(.+)$/gm), ([, path]) => path);
  const getRecall = (found) =>
    expectedPaths.filter((path) => found.some((document) => document.path === path)).length / expectedPaths.length;
  const recalls = [
    ...TOKEN_BUDGETS.map((tokens) => getRecall(selectWithinBudget(ranked, tokens, formatDocument))),
    ...TOP_COUNTS.map((top) => getRecall(ranked.slice(0, top))),
  ];
  rows.push({ name, recalls });
  console.error(id, ...recalls);
}

const headings = [...TOKEN_BUDGETS.map((tokens) => `${tokens} tokens`), ...TOP_COUNTS.map((top) => `top ${top}`)];
function getMeanRecalls(group) {
  const getMean = (column) => group.reduce((sum, { recalls }) => sum + recalls[column], 0) / group.length;
  const means = headings.map((heading, column) => [heading, `${(100 * getMean(column)).toFixed(1)}%`]);
  return { instances: group.length, ...Object.fromEntries(means) };
}
const byRepository = rows.map(({ name }) => [name, getMeanRecalls(rows.filter((row) => row.name === name))]);
console.table({ ...Object.fromEntries(byRepository), all: getMeanRecalls(rows) });
