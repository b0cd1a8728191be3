import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { callBash, SUBMIT } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";

export const FIX_PATCH = "--- a/answer.txt\n+++ b/answer.txt\n@@ -1 +1 @@\n-wrong\n+right\n";
export const SOLVE_CALL = callBash("echo right >answer.txt");

const EVAL_SCRIPT = `set -x
: '>>>>> Start Test Output'
grep -qx right answer.txt && echo PASSED test_answer || echo FAILED test_answer
: '>>>>> End Test Output'
`;

/** A dataset whose instances are solved by writing "right" to answer.txt. `rows` maps ids to further columns. */
export function makeDataset(rows) {
  const root = createTemporaryDirectory();
  const commonColumns = {
    repo_path: createRepository({ "answer.txt": "wrong\n" }),
    patch: `REFERENCE SOLUTION\n${FIX_PATCH}`,
    eval_script: EVAL_SCRIPT,
    log_parser: "parse_log_pytest",
    FAIL_TO_PASS: ["test_answer"],
  };
  const lines = Object.entries(rows).map(([id, columns]) =>
    JSON.stringify({ instance_id: id, problem_statement: `Solve task-${id}.`, ...commonColumns, ...columns }),
  );
  const [path, out] = [join(root, "tasks.jsonl"), join(root, "out")];
  writeFileSync(path, lines.join("\n"));
  const text = (...parts) => readFileSync(join(out, ...parts), "utf8");
  const flags = ["--instances", path, "--output-dir", out, "--sandbox", TEST_SANDBOX_TYPE];
  return { root, path, out, flags, text, read: (...parts) => parse(text(...parts)) };
}

export const getInstanceId = (body) => /task-(\w+)/.exec(JSON.stringify(body.messages))[1];
export const getStepIndex = (body) => body.messages.filter(({ role }) => role === "assistant").length;

/** Returns a model script that sends `getReplies(id)` for each instance and then submits. */
export const createInstanceScript = (getReplies) => (body) =>
  getReplies(getInstanceId(body))[getStepIndex(body)] ?? SUBMIT;
