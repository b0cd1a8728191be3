import { resolve } from "node:path";
import type { Deployment } from "../sandbox/deployment.ts";
import { UsageError } from "../util/errors.ts";
import { isFile, isStream } from "../util/files.ts";
import { mergeDeep } from "../util/merge.ts";
import { listAgents } from "./attempts.ts";
import { type ConfigSource, loadConfig } from "./load.ts";
import type { Config, ConfigLayer } from "./schema.ts";

/** The flags of `tsugi run`. Each is shorthand for a configuration key, and overrides `config`. */
export interface Options {
  /** A directory, or the URL of a repository to clone. Defaults to the current repository. */
  repo?: string;
  /** The issue's text, file path, GitHub or GitLab URL, or `#123` in a clone. */
  issue?: string;
  /** `PROVIDER/NAME`. The default depends on which API key is set. */
  model?: string;
  apiBase?: string;
  config?: ConfigSource | ConfigSource[];
  sandbox?: Deployment["type"];
  image?: string;
  /** A setup command, which runs first with network access. */
  setup?: string;
  /** Both commands run before and after the change, and a new failure is reported to the agent. */
  testCommand?: string;
  lintCommand?: string;
  network?: boolean;
  /** The number of parallel attempts. The best patch is kept. */
  attempts?: number;
  maxSteps?: number;
  /** In US dollars, or 0 for no limit. */
  costLimit?: number;
  outputDir?: string;
  /** Applies a submitted patch to `repo`. */
  apply?: boolean;
  /** Pushes a submitted patch and opens a draft pull request. */
  openPr?: boolean;
  /** Pushes the patch even if it changes CI workflows. */
  allowWorkflowChanges?: boolean;
  /** Applies or pushes it even if a check regressed, ran no test or has no result. */
  allowFailingChecks?: boolean;
  /** If false, the repository's `.tsugi.yaml` is ignored. */
  repoConfig?: boolean;
  /** Receives non-fatal warnings. Defaults to writing to standard error. */
  onWarning?(text: string): void;
}

export async function buildConfig(options: Options): Promise<Config> {
  const { model: name, apiBase, maxSteps, costLimit, sandbox, image, network, repo, setup, issue } = options;
  if (options.attempts === 0) throw new UsageError("--attempts must be 1 or more.");
  const model = { name, api_base: apiBase, per_instance_call_limit: maxSteps };
  const flags: ConfigLayer = {
    agent: {
      model: { ...model, per_instance_cost_limit: costLimit },
      retry_loop: { max_attempts: options.attempts, cost_limit: costLimit },
    },
    env: {
      deployment: { type: sandbox, image, network },
      repo: repo === undefined ? {} : parseRepoOption(repo),
      post_startup_commands: setup ? [setup] : undefined,
    },
    problem_statement: issue === undefined ? {} : parseIssueOption(issue, repo),
    checks: { test_command: options.testCommand, lint_command: options.lintCommand },
    actions: {
      apply_patch_locally: options.apply,
      open_pr: options.openPr,
      allow_workflow_changes: options.allowWorkflowChanges,
      allow_failing_checks: options.allowFailingChecks,
    },
    output_dir: options.outputDir,
  };
  const config = await loadConfig([...[options.config ?? []].flat(), flags], options);
  const agent_configs = config.agent.agent_configs.map((layer) => mergeDeep(layer, { model }) as typeof layer);
  const resolved = { ...config, agent: { ...config.agent, agent_configs } };
  // Validates every `agent_configs` entry up front.
  listAgents(resolved);
  return resolved;
}

const URL_PATTERN = /^https?:\/\/\S+$/i;
/** A single token with a slash or an extension, or a document file name after a directory or up to four words. */
const PATH_PATTERN = /^(?=\S+$).*(\/|\.\w+$)|^(\S*\/.*|(\S+ ){0,4}\S+)\.(md|txt|rst|markdown)$/i;

const parseRepoOption = (repo: string) =>
  URL_PATTERN.test(repo) ? { github_url: repo } : { path: resolve(repo), github_url: null };

function parseIssueOption(issue: string, repo = "."): ConfigLayer["problem_statement"] {
  const text = issue.trim();
  if (URL_PATTERN.test(text) || /^#\d+$/.test(text)) return { github_url: text };
  if (isFile(issue) || isStream(issue)) return { path: issue, text: null, github_url: null };
  const mentionsFile = text.includes(" ") && isFile(resolve(repo, text.slice(text.lastIndexOf(" ") + 1)));
  // A mistyped path would otherwise start a paid run with the path as its issue text.
  if (PATH_PATTERN.test(text) && !mentionsFile) {
    throw new UsageError(
      `There is no issue file ${issue}. If that is the issue's text, pass it as --problem_statement.text.`,
    );
  }
  return { text: issue, path: null, github_url: null };
}
