import { UsageError } from "../util/errors.ts";
import type { Staging } from "./staging.ts";
import type { Forge, Pull } from "./types.ts";

const BRANCH_PREFIX = "tsugi/";
const MAX_SUFFIX = 20;

export interface Branch {
  name: string;
  /** The remote head commit. Undefined for a new branch. */
  head?: string;
  pull?: Pull;
  /** The branch has commits that must be preserved, so a new attempt is committed on top of `head`. */
  isFollowUp: boolean;
}

export function getBranchName(taskId: number | string): string {
  return typeof taskId === "number"
    ? `${BRANCH_PREFIX}issue-${taskId}`
    : `${BRANCH_PREFIX}task-${taskId.replace(/\W+/g, "-")}`;
}

export function parseIssueBranch(name: string): number | undefined {
  const number = name.match(/^tsugi\/issue-(\d+)(?:-\d+)?$/)?.[1];
  return number ? Number(number) : undefined;
}

/** Returns the first of `name`, `name-2`, ... that is absent, safe to overwrite, or has an open pull request. */
export async function chooseBranch(forge: Forge, staging: Staging, name: string): Promise<Branch> {
  for (let suffix = 1; suffix <= MAX_SUFFIX; suffix++) {
    const candidate = suffix === 1 ? name : `${name}-${suffix}`;
    const [head, pull] = await Promise.all([staging.fetch(candidate), forge.findOpenPull(candidate)]);
    const isReplaceable = !head || (await staging.isUntouchedAttempt(head));
    if (isReplaceable || pull) return { name: candidate, head, pull, isFollowUp: !isReplaceable };
  }
  throw new UsageError(`Branches ${name} to ${name}-${MAX_SUFFIX} are all in use. Delete the obsolete ones.`);
}
