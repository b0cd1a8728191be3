import * as z from "zod";
import { modelSettings } from "../model/settings.ts";
import { toolSettingsSchema } from "../tools/settings.ts";
import { historyProcessorSchema, regexSchema } from "./history/processors.ts";
import { PARSERS } from "./parsers/index.ts";
import { pipelineSchema, retryLoopSchema, templateSchema } from "./strategy-settings.ts";

const stringList = z.array(z.string());
const variablesSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

/** The presets supply the values. A missing or empty template renders as nothing. */
const templatesSchema = z.strictObject({
  system_template: templateSchema,
  instance_template: templateSchema,
  strategy_template: templateSchema,
  next_step_template: templateSchema,
  next_step_no_output_template: templateSchema,
  next_step_truncated_observation_template: templateSchema,
  max_observation_length: z.int().positive().default(100_000),
  command_cancelled_timeout_template: templateSchema,
  shell_check_error_template: templateSchema,
  demonstration_template: templateSchema,
  demonstrations: stringList.default([]),
  put_demos_in_history: z.boolean().default(false),
  scratch_template: templateSchema,
  project_notes_template: templateSchema,
  repeated_failure_template: templateSchema,
});

const filterSchema = z.strictObject({
  blocklist: stringList.default([]),
  blocklist_standalone: stringList.default([]),
  block_unless_regex: z.record(z.string(), regexSchema).default({}),
  blocklist_error_template: templateSchema,
});

const toolsSchema = z.strictObject({
  ...toolSettingsSchema.shape,
  parse_function: z.strictObject({ type: z.enum(Object.keys(PARSERS) as (keyof typeof PARSERS)[]) }),
  format_error_template: templateSchema,
  filter: filterSchema.prefault({}),
  /** Directories of tools that run in the sandbox, in SWE-agent's format. */
  bundles: z.array(z.strictObject({ path: z.string(), hidden_tools: stringList.default([]) })).default([]),
  install_timeout: z.number().positive().default(300),
  env_variables: variablesSchema.default({}),
  propagate_env_variables: stringList.default([]),
  total_execution_timeout: z.number().positive().default(1800),
  max_consecutive_execution_timeouts: z.int().positive().default(3),
});

/** The `agent` section of the configuration. */
export const agentSettingsSchema = z.strictObject({
  type: z.enum(["default", "retry", "codeact", "self-evolving", "rag", "agentless"]).default("default"),
  name: z.string().default("main"),
  max_requeries: z.int().positive().default(3),
  model: modelSettings.prefault({}),
  templates: templatesSchema,
  tools: toolsSchema,
  history_processors: z.array(historyProcessorSchema).default([]),
  compaction: z.boolean().default(true),
  /** Overrides of this section, assigned to attempts round-robin. */
  agent_configs: z.array(z.record(z.string(), z.unknown())).default([]),
  retry_loop: retryLoopSchema.prefault({}),
  pipeline: pipelineSchema.prefault({}),
});

export type AgentSettings = z.output<typeof agentSettingsSchema>;
