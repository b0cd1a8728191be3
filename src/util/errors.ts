/** Invalid user input or configuration. The message names the cause and, if there is one, the fix. */
export class UsageError extends Error {
  override name = "UsageError";
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Returns undefined if `operation` throws. */
export function tryCall<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}
