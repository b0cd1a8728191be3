import { toolSettingsSchema } from "../../tools/settings.ts";
import { getKey, type RawConfig } from "./raw-config.ts";

const MAX_OBSERVATION_LENGTH = 100_000;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** SWE-agent's tools read these from the environment if the registry lacks them. */
const TOOL_VARIABLES = ["WINDOW", "OVERLAP", "LINT_COMMAND", "USE_FILEMAP", "USE_LINTER"];

/** Returns SWE-agent's defaults, as a layer between the `default` preset and the user's configuration. */
export function getSweAgentDefaults(agent: RawConfig): RawConfig {
  const assists = Object.keys(toolSettingsSchema.parse({}).assists).map((name) => [name, false]);
  const observationLength = Number(getKey(agent, "templates.max_observation_length")) || MAX_OBSERVATION_LENGTH;
  const registryEntries = TOOL_VARIABLES.map((key) => [key, getKey(agent, `tools.env_variables.${key}`)]);
  return {
    model: { per_instance_call_limit: 0, temperature: 0 },
    templates: {
      next_step_template: "Observation: {{observation}}",
      scratch_template: "",
      project_notes_template: "",
      repeated_failure_template: "",
    },
    tools: {
      commands: [],
      execution_timeout: 30,
      max_execution_timeout: 1,
      // The templates truncate the output, so the capture limit must exceed theirs.
      max_output_bytes: Math.min(4 * Math.max(observationLength, MAX_OBSERVATION_LENGTH), MAX_OUTPUT_BYTES),
      registry_variables: Object.fromEntries(registryEntries),
      lint: { languages: ["python"], command_extensions: [".py"] },
      assists: Object.fromEntries(assists),
      filter: {
        blocklist: ["vim", "vi", "emacs", "nano", "nohup", "gdb", "less", "tail -f", "python -m venv", "make"],
        blocklist_standalone: ["python", "python3", "ipython", "bash", "sh", "/bin/bash", "/bin/sh", "su"],
        block_unless_regex: { radare2: String.raw`\s-c\s`, r2: String.raw`\s-c\s` },
      },
    },
    history_processors: [],
    compaction: false,
  };
}
