import * as z from "zod";
import { LANGUAGES } from "../syntax/languages.ts";

const enabledByDefault = z.boolean().default(true);
const positiveSeconds = z.number().positive();

/** The part of `agent.tools` that the tools themselves read. */
export const toolSettingsSchema = z.strictObject({
  /** The compact tools, or a list of windowed commands besides `bash`. */
  commands: z.union([z.literal("compact"), z.array(z.string())]).default([]),
  /** Removes entries from `commands`. It is a map, so that several config files merge. */
  withheld: z.record(z.string(), z.boolean()).default({}),
  enable_bash_tool: enabledByDefault,
  execution_timeout: positiveSeconds.default(120),
  /** The largest `timeout` argument of `bash`, which has that parameter only if this exceeds `execution_timeout`. */
  max_execution_timeout: positiveSeconds.default(1200),
  max_output_bytes: z.int().min(100).default(16_000),
  registry_variables: z
    .looseObject({
      WINDOW: z.coerce.number().int().positive().default(100),
      OVERLAP: z.coerce.number().int().nonnegative().default(2),
      LINT_COMMAND: z.string().nullish(),
    })
    .prefault({}),
  lint: z
    .strictObject({
      languages: z.array(z.enum(LANGUAGES)).default([...LANGUAGES]),
      /** The file extensions that `LINT_COMMAND` applies to. Empty means every file. */
      command_extensions: z.array(z.string()).default([]),
    })
    .prefault({}),
  /** Switches for Tsugi's additions to the commands of the SWE-agent paper. */
  assists: z
    .strictObject({
      force_edit: enabledByDefault,
      repair_indentation: enabledByDefault,
      moved_definitions: enabledByDefault,
      edit_path: enabledByDefault,
      create_content: enabledByDefault,
      brief_replies: enabledByDefault,
      search_lines: enabledByDefault,
      symbols: enabledByDefault,
      suggest_paths: enabledByDefault,
      saved_output: enabledByDefault,
      exit_codes: enabledByDefault,
      review_new_files: enabledByDefault,
      review_empty_patch: enabledByDefault,
      report_left_out: enabledByDefault,
    })
    .prefault({}),
});

export type ToolSettings = z.output<typeof toolSettingsSchema>;
