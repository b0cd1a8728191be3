import type { Command } from "commander";
import { resolveRun } from "../../run/resolve.ts";
import { runPlan } from "../../run/run.ts";
import { addModelFlags, addRunFlags } from "../flags.ts";
import { getProgressStream, type RunFlags, runWithProgress } from "../run-with-progress.ts";
import { printResumeCommand } from "../summary.ts";

export function define(command: Command): void {
  command
    .option("--repo <dir|url>", "the repository (default: the current one, or the issue's)")
    .option("--issue <text|file|url>", "what to fix; in a clone, '#123' names an issue on GitHub or GitLab")
    .option("--apply", "apply a submitted patch to the repository")
    .option("--open-pr", "push a submitted patch and open a draft pull request")
    .option("--allow-workflow-changes", "push it even if it changes what CI runs")
    .option("--allow-failing-checks", "apply or push it even if a check regressed or ran no test")
    .option("--no-repo-config", "ignore the repository's .tsugi.yaml")
    .option("--resume <dir>", "continue the run stored in this directory")
    .option("--trust-log", "resume it even if it was started by someone else, or on another machine");
  addRunFlags(addModelFlags(command)).action(async (flags: RunFlags & { resume?: string }) => {
    if (flags.print_config) return (await import("../print-config.ts")).printRunConfig(flags);
    const report = await runWithProgress(flags, async (options) => {
      const plan = await resolveRun(options);
      if (plan.config.agent.model.name !== "human") return runPlan(plan, options);
      return (await import("../human.ts")).runInteractively(getProgressStream(flags), plan, options);
    });
    if (!flags.json) printResumeCommand(report, process.stdout);
  });
}
