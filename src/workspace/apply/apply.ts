import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getErrorMessage } from "../../util/errors.ts";
import { findCheckout, readBranch } from "../checkout.ts";
import { decodePath } from "../git-output.ts";
import { planWrites } from "./merge.ts";
import { readPatchedFiles } from "./patched-files.ts";
import { RollbackError, writeAll } from "./transaction.ts";

export interface ApplyRequest {
  patch: Buffer;
  /** Creates the files as they were at the start. Without it, the patch's context must match the current files. */
  basePatch?: Buffer;
  /** The branch that was checked out at the start. On any other, nothing is applied. */
  branch?: string;
}

/**
 * Applies a patch to the user's files, merged with their edits since the start. Either every file changes or none does.
 * Returns the reason if none does, and throws a `RollbackError` only if restoring the files failed too.
 */
export function applyToCheckout(directory: string, { patch, basePatch, branch }: ApplyRequest): string | undefined {
  let workDirectory: string | undefined;
  try {
    const checkout = findCheckout(directory);
    const currentBranch = readBranch(checkout);
    if (branch && currentBranch !== branch) {
      return `The run started on the branch ${branch}, and the checkout is now on ${currentBranch ?? "a detached HEAD"}.`;
    }
    workDirectory = mkdtempSync(join(tmpdir(), "tsugi-apply-"));
    const files = readPatchedFiles(workDirectory, checkout.root, patch, basePatch);
    const { writes, conflicts } = planWrites(workDirectory, checkout.root, files);
    if (conflicts.length > 0) return `The patch conflicts with your files: ${conflicts.map(decodePath).join(", ")}.`;
    writeAll(checkout.root, writes);
    return undefined;
  } catch (error) {
    if (error instanceof RollbackError) throw error;
    return getErrorMessage(error);
  } finally {
    if (workDirectory) rmSync(workDirectory, { recursive: true, force: true });
  }
}
