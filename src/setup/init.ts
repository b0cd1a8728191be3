import { lstatSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Document } from "yaml";
import type { Options } from "../config/options.ts";
import { REPOSITORY_CONFIG_FILE } from "../config/repository.ts";
import { resolveLocation } from "../forge/locate.ts";
import type { Server } from "../forge/types.ts";
import type { Env } from "../model/types.ts";
import { UsageError } from "../util/errors.ts";
import { writeAtomically } from "../util/files.ts";
import { getPackagePath } from "../util/package.ts";
import { detectProject } from "./detect-project.ts";

export const WORKFLOW_PATHS = { github: ".github/workflows/tsugi.yml", gitlab: ".gitlab/ci/tsugi.yml" };
const TEMPLATES = { github: "github-workflow.yml", gitlab: "gitlab-job.yml" };
const PLACEHOLDER_ACTION = "YOUR_ORG/tsugi@main";

export interface InitOptions extends Pick<Options, "image" | "setup" | "testCommand" | "lintCommand"> {
  /** The workflow's `uses:` value, as `OWNER/REPO@REF`. */
  action?: string;
  /** Overwrites existing files. */
  force?: boolean;
}

export interface InitResult {
  kind: Server["kind"];
  action: string;
  hasTests: boolean;
  files: { path: string; text: string; written: boolean }[];
}

/** Writes the repository config and the CI workflow. Commands that `options` omits are detected from `root`. */
export async function initRepository(root: string, options: InitOptions, env: Env): Promise<InitResult> {
  if (options.action && !/^[\w.-]+\/[\w./-]+@[\w./-]+$/.test(options.action)) {
    throw new UsageError(`Invalid --action "${options.action}": expected OWNER/REPO@REF.`);
  }
  const { project } = await resolveLocation({ directory: root, env });
  const kind = project?.server.kind ?? (pathExists(join(root, ".gitlab-ci.yml")) ? "gitlab" : "github");
  // Defaults to the project owner's fork: a third party's action could read the job's secrets.
  const action = options.action ?? (project ? `${project.path.split("/")[0]}/tsugi@main` : PLACEHOLDER_ACTION);
  const template = readFileSync(getPackagePath("examples/ci", TEMPLATES[kind]), "utf8");
  const { text: configText, hasTests } = buildRepositoryConfig(root, options);

  const contents = {
    [REPOSITORY_CONFIG_FILE]: configText,
    [WORKFLOW_PATHS[kind]]: template.replace(PLACEHOLDER_ACTION, action),
  };
  const files = Object.entries(contents).map(([path, text]) => {
    const written = options.force || !pathExists(join(root, path));
    if (written) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeAtomically(join(root, path), text);
    }
    return { path, text, written };
  });
  return { kind, action, hasTests, files };
}

function buildRepositoryConfig(root: string, { image, setup, testCommand, lintCommand }: InitOptions) {
  const detected = detectProject(root);
  const test = testCommand ?? detected?.test;
  const env = {
    deployment: image ? { image } : undefined,
    post_startup_commands: setup ? [setup] : (detected?.setup ?? []),
    setup_inputs: setup ? undefined : detected?.inputs,
  };
  const checks = { test_command: test ?? null, lint_command: lintCommand ?? detected?.lint };
  const document = new Document({ env, checks }, { version: "1.1" });
  document.commentBefore = [
    ` How Tsugi prepares and checks this repository${detected ? `, detected from ${detected.manifest}` : ""}.`,
    " Set-up runs with the network on, the checks without. `tsugi doctor` tries them.",
  ].join("\n");
  return { text: document.toString({ lineWidth: 0, directives: false }), hasTests: Boolean(test) };
}

const pathExists = (path: string) => lstatSync(path, { throwIfNoEntry: false }) !== undefined;
