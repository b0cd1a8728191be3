import { createHash } from "node:crypto";
import { posix, resolve } from "node:path";
import { UsageError } from "../util/errors.ts";
import { readUserText } from "../util/files.ts";
import { findLogicalRoot, findRepositoryRoot } from "../workspace/checkout.ts";
import type { RepositorySource } from "../workspace/workspace.ts";
import type { Config } from "./schema.ts";

const MAX_ISSUE_MEGABYTES = 1;

export function readProblemStatement(statement: Config["problem_statement"]): { id: string; problem: string } {
  const text = statement.path ? readUserText(statement.path, "issue file", MAX_ISSUE_MEGABYTES) : statement.text;
  const problem = text?.replace(/\r\n?/g, "\n").trim();
  if (!problem)
    throw new UsageError("There is no issue to work on. Pass --issue with its text or the file that holds it.");
  checkIssueSize(problem);
  const id = statement.id ?? createHash("sha256").update(problem).digest("hex").slice(0, 6);
  return { id, problem };
}

/** Throws a `UsageError` if `problem` is over the issue limit in UTF-8. */
export function checkIssueSize(problem: string): void {
  const byteCount = Buffer.byteLength(problem);
  if (byteCount > MAX_ISSUE_MEGABYTES * 2 ** 20)
    throw new UsageError(`The issue is over the limit of ${MAX_ISSUE_MEGABYTES} MB (${byteCount} bytes).`);
}

export function resolveRepositorySource({ path, repo_name }: Config["env"]["repo"]): RepositorySource {
  if (!path && repo_name) return { sandboxPath: posix.resolve("/", repo_name) };
  return { hostPath: findHostRepository(path) };
}

/** Returns the root of the repository that contains `path` (default: the current directory). */
export function findHostRepository(path: string | null | undefined): string {
  const hostPath = path ?? findRepositoryRoot(resolve("."));
  if (!hostPath)
    throw new UsageError(
      "This directory is in no git repository, or in one that ignores it or holds your home directory. Run tsugi in one, or pass --repo DIR.",
    );
  return findLogicalRoot(hostPath);
}
