import { quoteShell } from "../../sandbox/quote.ts";
import { UsageError } from "../../util/errors.ts";
import { getKey, type RawConfig, setKey, takeKey } from "./raw-config.ts";

// The exported functions rewrite SWE-agent keys in place, and return the unsupported keys that they removed.

const prefixKeys = (section: string, names: string) => names.split(" ").map((name) => `${section}.${name}`);

const UNSUPPORTED_KEYS = [
  ...["no_config_file", "progress_bar", "raise_exceptions", "random_delay_multiplier", "suffix"],
  ...["actions.pr_config", "env.name", "problem_statement.issue_images"],
  ...prefixKeys("env.repo", "clone_timeout reset"),
  ...prefixKeys("env.deployment", "python_standalone_dir remove_container remove_images runtime_timeout timeout"),
  ...prefixKeys("env.deployment", "install_pipx log_group"),
  ...prefixKeys("env.deployment", "execution_role_prefix task_definition_prefix security_group_prefix"),
  ...["model", "chooser.model", "chooser.preselector.model"].map((key) => `agent.retry_loop.${key}.custom_tokenizer`),
];

const UNSUPPORTED_AGENT_KEYS = [
  ...["action_sampler", "templates.disable_image_processing"],
  ...prefixKeys("model", "custom_tokenizer catch_eof cost_per_call"),
  ...prefixKeys("tools", "submit_command submit_command_end_name reset_commands"),
  ...prefixKeys("tools", "command_docs multi_line_command_endings"),
];

function removeKeys(config: RawConfig, keys: string[]): string[] {
  return keys.filter((key) => takeKey(config, key) !== undefined);
}

function replaceValue(config: RawConfig, key: string, oldValue: string, newValue: string): void {
  if (getKey(config, key) === oldValue) setKey(config, key, newValue);
}

export function translateRun(config: RawConfig): string[] {
  setKey(config, "env.deployment", takeKey(config, "instances.deployment"));
  setKey(config, "env.deployment.deployment_timeout", takeKey(config, "env.deployment.container_timeout"));
  replaceValue(config, "env.deployment.type", "local", "none");
  replaceValue(config, "env.deployment.type", "remote", "swerex");
  if (takeKey(config, "env.deployment.container_runtime") === "podman") setKey(config, "env.deployment.type", "podman");
  replaceValue(config, "problem_statement.type", "swe_bench_multimodal", "text");
  replaceValue(config, "problem_statement.type", "empty", "text");
  prependCheckoutCommand(config, takeKey(config, "env.repo.base_commit"));
  const isContainer = ["docker", "podman"].includes(String(getKey(config, "env.deployment.type")));
  return removeKeys(config, [...UNSUPPORTED_KEYS, ...(isContainer ? ["env.deployment.port"] : [])]);
}

/** Checks out `commit` in the sandbox's copy only. A shallow clone may have to fetch it. */
function prependCheckoutCommand(config: RawConfig, commit: unknown): void {
  if (!commit || commit === "HEAD") return;
  const name = quoteShell(String(commit));
  const fetch = `git fetch -q --depth 1 --end-of-options origin ${name} && git checkout -qf FETCH_HEAD`;
  const command = `{ git checkout -qf --detach ${name} || { ${fetch}; }; } && git clean -qfd`;
  setKey(config, "env.post_startup_commands", [command, getKey(config, "env.post_startup_commands") ?? []].flat());
}

export function translateAgent(agent: RawConfig): string[] {
  const name = getKey(agent, "model.name");
  if (name === "replay" || name === "instant_empty_submit") {
    throw new UsageError(`There is no model "${name}". To run with no model, use tsugi run-replay --traj_path FILE.`);
  }
  replaceValue(agent, "model.name", "human_thought", "human");
  const message = takeKey(agent, "tools.parse_function.error_message");
  setKey(agent, "tools.format_error_template", getKey(agent, "tools.format_error_template") || message);
  const processor = takeKey(agent, "history_processor");
  setKey(agent, "history_processors", processor && [processor]);
  const isShell = agent.type === "shell" && delete agent.type;
  return [...(isShell ? ["type (shell)"] : []), ...removeKeys(agent, UNSUPPORTED_AGENT_KEYS)];
}
