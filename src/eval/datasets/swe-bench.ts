import { statSync } from "node:fs";
import { posix, resolve } from "node:path";
import * as z from "zod";
import { SAFE_ID } from "../../run/files.ts";
import type { Instance, InstanceCode, TestSpec } from "../instance.ts";
import { inferClassicTests } from "./classic.ts";

const OFFICIAL_ROOT = "/testbed";

const instanceIdSchema = z
  .union([z.string(), z.number(), z.bigint()], "is missing")
  .transform(String)
  .refine((id) => SAFE_ID.test(id), 'must be usable as a file name: letters, digits, "_", "." and "-"');

/** Classic datasets store each list as a JSON string. */
const testIdsSchema = z.preprocess((ids, context) => {
  try {
    return typeof ids === "string" ? JSON.parse(ids) : ids;
  } catch {
    context.addIssue("must be a list of test ids");
  }
}, z.array(z.string()));

const optionalString = z.string().optional();

const rowSchema = z.object({
  instance_id: instanceIdSchema,
  problem_statement: z.string("must be a string").regex(/\S/, "is empty"),
  extra_fields: z.record(z.string(), z.unknown()).default({}),
  repo_path: optionalString,
  repo_name: optionalString,
  image_name: optionalString,
  image: optionalString,
  repo: optionalString,
  version: z.coerce.string().optional(),
  base_commit: optionalString,
  patch: optionalString,
  test_patch: optionalString,
  eval_script: optionalString,
  log_parser: optionalString,
  eval_type: z.enum(["pass_and_fail", "fail_only"]).optional(),
  FAIL_TO_PASS: testIdsSchema.optional(),
  PASS_TO_PASS: testIdsSchema.default([]),
});

export type SweBenchRow = z.infer<typeof rowSchema>;

/** Parses a SWE-bench row (current or classic) or a SWE-agent row. `repo_path` is relative to `directory`. */
export function parseSweBenchRow(columns: Record<string, unknown>, directory: string): Instance {
  const row = rowSchema.parse({ instance_id: columns.id, ...columns });
  const code = getInstanceCode(row, directory);
  return {
    id: row.instance_id,
    problem: row.problem_statement,
    extraFields: row.extra_fields,
    code,
    programs: [],
    testSpec: buildTestSpec(row, code),
    reference: row.patch,
  };
}

function getInstanceCode(row: SweBenchRow, directory: string): InstanceCode {
  const baseCommit = row.base_commit || undefined;
  const image = row.image_name || row.image || undefined;
  if (row.repo_path) {
    const path = resolve(directory, row.repo_path);
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
      throw new Error(`repo_path: ${path} is not a directory`);
    return { kind: "directory", path, image, baseCommit };
  }
  const root = row.repo_name ? posix.resolve("/", row.repo_name) : OFFICIAL_ROOT;
  if (image) return { kind: "image", image, root, baseCommit };
  if (row.repo && baseCommit) return { kind: "image", image: getOfficialImage(row.instance_id), root, baseCommit };
  throw new Error("image_name or repo_path is required");
}

/** Docker Hub rejects double underscores, so SWE-bench encodes them as `_1776_`. */
function getOfficialImage(id: string): string {
  return `swebench/sweb.eval.x86_64.${id.toLowerCase().replaceAll("__", "_1776_")}:latest`;
}

function buildTestSpec(row: SweBenchRow, code: InstanceCode): TestSpec | undefined {
  if (!row.FAIL_TO_PASS || row.FAIL_TO_PASS.length + row.PASS_TO_PASS.length === 0) return undefined;
  const classic = inferClassicTests(row);
  return {
    script: row.eval_script ?? classic?.script,
    parser: row.log_parser ?? classic?.parser ?? "(none given)",
    failToPass: row.FAIL_TO_PASS,
    passToPass: row.PASS_TO_PASS,
    failOnly: row.eval_type === "fail_only",
    network: code.kind === "image",
  };
}
