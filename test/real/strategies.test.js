import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parsePatch } from "diff";
import { expect, test } from "vitest";
import { readRecords } from "../../src/eval/records.ts";
import { createAttemptResponder, formatEditBlock, getPromptText, getScratchDirectory } from "../strategies/helpers.js";
import { callBash, callTool, runCli, SUBMIT, serveScript } from "../support/cli.js";
import { createTemporaryDirectory, git } from "../support/repositories.js";
import { getDataPath } from "./data.js";

// Runs every strategy on one real instance, with a scripted model that applies the reference patch. This tests the
// integration, not a model. TSUGI_TEST_CLONES must contain a clone named sympy, and `python` must have mpmath.

const ID = "sympy__sympy-24213";
const CLONE = join(process.env.TSUGI_TEST_CLONES ?? "", "sympy");
const SYMBOL = "_collect_factor_and_dimension";
const REPRODUCTION = `import sympy.physics.units as u
from sympy.physics.units.systems.si import SI
a, t, v = (u.Quantity(name) for name in "atv")
for q, d in ((a, u.acceleration), (t, u.time), (v, u.velocity)): SI.set_quantity_dimension(q, d)
SI.${SYMBOL}(a * t + v)
`;

/** Creates a separate checkout of the instance, and a test script that uses the host's Python. */
async function prepareInstance(root) {
  const rows = Array.from(await readRecords(getDataPath("swe-bench/lite-test.parquet"), "dataset"), ({ read }) =>
    read(),
  );
  const { image, ...row } = rows.find(({ instance_id }) => instance_id === ID);
  const repo = join(root, "sympy");
  git(root, "init", "-q", repo);
  git(repo, "fetch", "-q", "--depth=2", CLONE, row.base_commit);
  git(repo, "checkout", "-q", "FETCH_HEAD");
  const eval_script = row.eval_script.replace(/^(source|conda|cd \/testbed|python -m pip|git config).*\n/gm, "");
  const dataset = join(root, "instance.jsonl");
  writeFileSync(dataset, JSON.stringify({ ...row, eval_script, repo_path: repo }));
  const issue = join(root, "issue.md");
  writeFileSync(issue, row.problem_statement);

  const [{ oldFileName, hunks }] = parsePatch(row.patch);
  const getHunkText = (excludedPrefix) =>
    hunks[0].lines.flatMap((line) => (line[0] === excludedPrefix ? [] : `${line.slice(1)}\n`)).join("");
  const fix = { path: oldFileName.slice("a/".length), old_text: getHunkText("+"), new_text: getHunkText("-") };
  return { repo, dataset, issue, fix, line: hunks[0].oldStart };
}

/** Returns each strategy's flags and script factory. With several attempts, most apply `wrongEdit`. */
function buildStrategyCases({ fix, line }) {
  const wrongEdit = { ...fix, new_text: `# Checked.\n${fix.old_text}` };
  const toEditReply = ({ path, old_text, new_text }) => ({ text: formatEditBlock(path, old_text, new_text) });
  const scriptOneAttempt = (steps) => () => createAttemptResponder([steps]);
  const reproductionSteps = [
    (body) => callTool("create", { filename: `${getScratchDirectory(body)}/check.py`, content: REPRODUCTION }),
    (body) =>
      callTool("keep_test", {
        file: `${getScratchDirectory(body)}/check.py`,
        command: `python <${getScratchDirectory(body)}/check.py`,
      }),
  ];
  const tool = {
    name: "swap",
    description: "Replaces text.",
    usage: "path old new",
    script: '#!/bin/sh\nreplace "$@"\n',
  };
  const quotedArguments = Object.values(fix).map((text) => `'${text.replaceAll("'", "'\\''")}'`);
  return {
    default: [[], scriptOneAttempt([callTool("replace", fix), SUBMIT])],
    attempts: [
      ["--attempts", "3"],
      () =>
        createAttemptResponder([
          [...reproductionSteps, callTool("replace", wrongEdit), SUBMIT],
          [callTool("replace", wrongEdit), SUBMIT],
          [callTool("replace", fix), SUBMIT],
        ]),
    ],
    "self-evolving": [
      ["--config", "self-evolving"],
      scriptOneAttempt([callTool("make_tool", tool), callBash(`swap ${quotedArguments.join(" ")}`), SUBMIT]),
    ],
    codeact: [
      ["--config", "codeact"],
      scriptOneAttempt(
        [`fix = ${JSON.stringify(fix)}`, "tools.replace(**fix)", "tools.submit()"].map((code) =>
          callTool("python", { code }),
        ),
      ),
    ],
    agentless: [
      ["--config", "agentless"],
      () => [
        ...[fix.path, `${fix.path}: ${SYMBOL}`, `${fix.path}: ${line}-${line + 6}`].map((text) => ({ text })),
        { text: `\`\`\`\npython <<'END'\n${REPRODUCTION}END\n\`\`\`` },
        ...[wrongEdit, wrongEdit, wrongEdit, fix].map(toEditReply),
      ],
    ],
    // The model can edit only the files that retrieval put in the prompt.
    rag: [
      ["--config", "rag"],
      () => (body) => (getPromptText(body).includes(fix.old_text) ? toEditReply(fix) : { text: "Not here." }),
    ],
  };
}

test.skipIf(!existsSync(CLONE))("each strategy works under run and run-batch, and is in compare-runs", async () => {
  const root = createTemporaryDirectory();
  const instance = await prepareInstance(root);
  const strategies = Object.entries(buildStrategyCases(instance));
  for (const [name, [flags, createScript]] of strategies) {
    const getCommonFlags = async () => [
      ...flags,
      ...(await serveScript(createScript())).flags,
      "--json",
      "--output-dir",
    ];
    const task = ["--repo", instance.repo, "--issue", instance.issue];
    const single = await runCli(["run", ...task, ...(await getCommonFlags()), join(root, "single", name)]);
    expect(single.code, `${name}: ${single.stderr}`).toBe(0);
    const batch = await runCli([
      "run-batch",
      "--instances",
      instance.dataset,
      "--grade",
      ...(await getCommonFlags()),
      join(root, name),
    ]);
    expect(JSON.parse(batch.stdout).resolved_ids, `${name}: ${batch.stderr}`).toEqual([ID]);
    expect(JSON.parse(single.stdout).patch).toBe(readFileSync(join(root, name, ID, `${ID}.patch`), "utf8"));
  }
  const readPassAt1 = (name) => JSON.parse(readFileSync(join(root, name, "results.json"), "utf8")).attempts.pass_at_1;
  expect([readPassAt1("attempts"), readPassAt1("agentless")]).toEqual([1 / 3, 1 / 4]);

  const names = strategies.map(([name]) => name);
  const { stdout } = await runCli(["compare-runs", ...names], { cwd: root });
  console.log(stdout);
  for (const name of names) expect(stdout).toMatch(new RegExp(`^${name} .*100\\.0%`, "m"));
});
