import * as z from "zod";
import { agentSettingsSchema } from "../agent/settings.ts";
import { deploymentSchema } from "../sandbox/deployment.ts";

const flag = z.boolean().default(false);
const optionalText = z.coerce.string<string | number>().nullish();

const repo = z.strictObject({
  type: z.enum(["local", "github", "preexisting"]).optional(),
  /** A directory on this machine. */
  path: z.string().nullish(),
  /** A repository on GitHub or GitLab, to clone. Overrides `path`. */
  github_url: z.string().nullish(),
  /** A directory in the image, relative to its root: `testbed` is `/testbed`. */
  repo_name: z.string().nullish(),
});

const problemStatement = z.strictObject({
  type: z.enum(["text", "text_file", "github"]).optional(),
  /** An issue on GitHub or GitLab, or `#123` in a clone. Overrides `text` and `path`. */
  github_url: z.string().nullish(),
  text: z.string().nullish(),
  path: z.string().nullish(),
  id: z.coerce.string().nullish(),
  extra_fields: z.record(z.string(), z.unknown()).default({}),
});

const env = z.strictObject({
  deployment: deploymentSchema.prefault({}),
  repo: repo.prefault({}),
  post_startup_commands: z.array(z.string()).default([]),
  post_startup_command_timeout: z.number().positive().default(1800),
  setup_cache: z.boolean().default(true),
  /** Git pathspecs for the files that the setup result depends on. An empty list means the whole repository. */
  setup_inputs: z.array(z.string()).default([]),
  /** Variable names and repository-relative paths whose secrets reach the sandbox unmasked. */
  unmasked_secrets: z.array(z.string()).default([]),
});

/** Test and lint commands, run in the sandbox before and after the change. */
const checks = z.strictObject({
  test_command: z.string().nullish(),
  lint_command: z.string().nullish(),
  timeout: z.number().positive().default(900),
  /** How many times a submission that fails a check is returned to the agent. */
  max_returns: z.int().nonnegative().default(2),
});

/** Only `run-batch` and `grade` read `instances`, `num_workers` and `redo_existing`. */
const instances = z.strictObject({
  type: z.enum(["swe_bench", "file", "huggingface"]).optional(),
  /** A dataset name or file path. Overrides the next four keys, which are SWE-agent's equivalents. */
  source: optionalText,
  path: optionalText,
  path_override: optionalText,
  dataset_name: optionalText,
  subset: optionalText,
  split: optionalText,
  filter: optionalText,
  slice: optionalText,
  shuffle: flag,
  shard: optionalText,
  /** Grades each patch as soon as it is made. */
  evaluate: flag,
  /** The timeout in seconds for one instance's tests. */
  test_timeout: z.number().positive().default(1800),
});

/** Key names match SWE-agent's wherever it has an equivalent. */
export const configSchema = z.strictObject({
  agent: agentSettingsSchema,
  env: env.prefault({}),
  problem_statement: problemStatement.prefault({}),
  checks: checks.prefault({}),
  instances: instances.prefault({}),
  num_workers: z.int().min(1).max(10_000).default(1),
  redo_existing: flag,
  actions: z
    .strictObject({
      apply_patch_locally: flag,
      open_pr: flag,
      allow_workflow_changes: flag,
      allow_failing_checks: flag,
    })
    .prefault({}),
  output_dir: z.string().nullish(),
  env_var_path: z.string().nullish(),
  /** Additional files whose API keys are masked in the sandbox. Config files with a key are added automatically. */
  key_files: z.array(z.string()).default([]),
});

export type Config = z.output<typeof configSchema>;

type DeepPartial<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]?: DeepPartial<T[Key]> }
    : T;

/** Any part of a configuration. */
export type ConfigLayer = DeepPartial<z.input<typeof configSchema>>;
