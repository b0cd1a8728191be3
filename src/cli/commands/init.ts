import type { Command } from "commander";
import { loadEnvironment } from "../../config/environment.ts";
import { findHostRepository } from "../../config/task.ts";
import { type InitOptions, type InitResult, initRepository, WORKFLOW_PATHS } from "../../setup/init.ts";
import { sanitizeTerminalText } from "../../util/terminal.ts";

export function define(command: Command): void {
  command
    .option("--repo <dir>", "the repository (default: the current one)")
    .option("--image <image>", "a container image to work in")
    .option("--setup <command>", "installs the dependencies (default: detected)")
    .option("--test-command <command>", "runs its tests (default: detected)")
    .option("--lint-command <command>", "lints it (default: detected)")
    .option("--action <owner/repo@ref>", "where the workflow finds Tsugi (default: tsugi@main in the same account)")
    .option("--force", "overwrite existing files")
    .action(async (flags: InitOptions & { repo?: string }) => {
      const result = await initRepository(findHostRepository(flags.repo), flags, loadEnvironment(undefined));
      const [configFile] = result.files;
      const lines = [
        ...result.files.map(({ path, written }) => (written ? `Wrote ${path}` : `Kept ${path}; --force replaces it`)),
        ...(configFile?.written ? ["", configFile.text.replace(/^(?=.)/gm, "  ")] : [""]),
        "Next:",
        ...listNextSteps(result).map((step, index) => `  ${index + 1}. ${step}`),
      ];
      process.stdout.write(`${sanitizeTerminalText(lines.join("\n"))}\n`);
    });
}

function listNextSteps({ kind, action, hasTests }: InitResult): string[] {
  const forgeSteps = {
    github: [
      `Make sure that ${action} is a copy of Tsugi that you trust, or name one with --action.`,
      "Add your model's API key as a repository secret, such as ANTHROPIC_API_KEY.",
      'Under Settings, Actions, General, turn on "Allow GitHub Actions to create and approve pull requests".',
    ],
    gitlab: [
      `Add "include: [${WORKFLOW_PATHS.gitlab}]" to .gitlab-ci.yml.`,
      "Build the runner image, and add the webhook and variables that the top of that file names.",
    ],
  };
  return [
    hasTests ? "Run tsugi doctor to try these commands." : "Set checks.test_command, then run tsugi doctor to try it.",
    ...forgeSteps[kind],
    "Commit and push both files, then label an issue agent-fix.",
  ];
}
